# When does one-hot encoding win?
sweep: >-
  data=effects data.strength=1 data.cardinality=4,30,250,2000
  model.n_estimators=100 model.learning_rate=0.05 seed=range(0,12)
arms:
  encoded: encoder=onehot,ordinal,binary,auto model=lightgbm,logistic
  native: encoder=native model=lightgbm,xgboost,catboost
