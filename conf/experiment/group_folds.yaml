# What do random folds cost where a group's rows share a hidden effect?
sweep: >-
  data=grouped data.hidden=0,1,2 split=group,random encoder=auto,random_folds,drop
  model=logistic,lightgbm model.n_estimators=100 seed=range(0,32)
