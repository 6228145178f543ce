# Can smoothing mend a leaky scheme?
sweep: >-
  data=effects data.zipf=1 data.strength=1 encoder=naive,loo,kfold encoder.m=0,1,5,20,100
  model=lightgbm model.n_estimators=100 seed=range(0,16)
