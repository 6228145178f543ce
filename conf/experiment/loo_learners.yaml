# Is leave-one-out honest, whatever the learner?
sweep: >-
  data=noise data.cardinality=10,30,100,300,1000,3000 encoder=loo model=identity,lightgbm
  seed=range(0,16)
