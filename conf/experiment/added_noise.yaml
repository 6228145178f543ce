# Can noise mend a leaky scheme?
sweep: >-
  data=effects data.zipf=1 data.strength=1 encoder=naive,loo,kfold encoder.m=5
  encoder.noise=0,0.01,0.03,0.1,0.3 model=lightgbm model.n_estimators=100 seed=range(0,16)
