# What do random folds cost where level effects drift?
sweep: >-
  data=drift data.change=0,0.1,0.3 split=time,random encoder=auto,random_folds,drop
  model=logistic,lightgbm model.n_estimators=100 seed=range(0,32)
