# What `leakbench rank` runs on a file.
sweep: >-
  data=file encoder=auto,kfold,ordered,naive,loo,native,drop,ordinal,count
  model=lightgbm model.n_estimators=100 model.learning_rate=0.1 seed=range(0,8)
