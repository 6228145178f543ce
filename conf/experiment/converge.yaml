# What do the article's numbers converge to?
sweep: seed=range(0,200)
arms:
  naive on noise: data=noise data.cardinality=10,100,1000,3000 encoder=naive model=identity
  CatBoost on noise: data=noise data.cardinality=10,100,1000,3000 encoder=native model=catboost
  LightGBM on signal: data=signal encoder=drop,naive,kfold model=lightgbm
  CatBoost on signal: data=signal encoder=native model=catboost
