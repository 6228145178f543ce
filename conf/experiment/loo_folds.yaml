# At how many folds does K-fold turn into leave-one-out?
sweep: >-
  data=signal data.cardinality=10,100 encoder=kfold encoder.cv=2,5,10,20,100,500,3000
  model=lightgbm seed=range(0,16)
