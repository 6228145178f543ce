# Where is the real ceiling?
sweep: >-
  data=signal encoder=drop,naive,loo,kfold,ordered,auto,native
  model=lightgbm,catboost,logistic seed=range(0,16)
