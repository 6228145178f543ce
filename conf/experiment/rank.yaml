# What `leakbench rank` runs on a file.
sweep: >-
  data=file data.calendar=true
  encoder=auto,rich,kfold,ordered,naive,loo,native,onehot,ordinal,count,drop,constant
  model=lightgbm model.n_estimators=100 model.learning_rate=0.1 seed=range(0,8)
