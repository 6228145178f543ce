# Encoders against scikit-learn's over many tables: data=folder data.path=FOLDER data.target=y.
sweep: >-
  data=ames,insteval,lending_club,movielens data.rows=15000 seed=range(0,5)
  model.n_estimators=500 model.learning_rate=0.1 model.stop_early=0.15
arms:
  encoded: >-
    model=lightgbm,logistic
    encoder=sklearn,auto,rich,ce_catboost_per_class,onehot,ordinal,count,naive,loo
  native: encoder=native model=lightgbm,xgboost,catboost
baseline: sklearn
