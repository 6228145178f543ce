# The article's toy table: twelve rows, encoded with and without their own label.
sweep: data=toy model=identity seed=0
arms:
  naive: encoder=naive
  loo: encoder=loo
published:
  title: "Toy: the AUC of the encoded value"
  layout: values
  digits: 2
  any_seed: true
  figures:
    naive: {train_auc: 0.80}
    loo: {train_auc: 0.50}
