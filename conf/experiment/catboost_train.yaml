# What does CatBoost's train AUC measure?
sweep: >-
  data=noise data.cardinality=10,100,1000,3000 encoder=native model=catboost_traced
  seed=range(0,24)
