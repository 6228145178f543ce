# Chooses the settings of one_hot.yaml, on seeds that it does not use.
sweep: >-
  data=effects data.strength=1 data.cardinality=4,30,250,2000
  model.learning_rate=0.2 seed=range(100,103)
arms:
  logistic: encoder=onehot,ordinal,binary,auto model=logistic model.C=0.01,0.03,0.1,0.3,1,3,10
  LightGBM, 2 leaves: >-
    encoder=onehot,ordinal,binary,auto,native model=lightgbm model.min_child_samples=2,20
    model.num_leaves=2 model.n_estimators=10,30,120,500,2000
  LightGBM, 8 leaves: >-
    encoder=onehot,ordinal,binary,auto,native model=lightgbm model.min_child_samples=2,20
    model.num_leaves=8 model.n_estimators=10,30,120,500
  LightGBM, rare levels allowed: >-
    encoder=native model=lightgbm model.min_child_samples=2,20
    model.num_leaves=2,8 model.n_estimators=10,30,120,500
    model.min_data_per_group=5 model.cat_smooth=1 model.min_data_in_bin=1
  XGBoost: >-
    encoder=native model=xgboost
    model.max_depth=1,3 model.n_estimators=30,120,500 model.max_cat_threshold=8,64
  CatBoost: >-
    encoder=native model=catboost
    model.depth=1,3 model.iterations=30,120,500 model.l2_leaf_reg=3,30
