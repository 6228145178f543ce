# When does one-hot encoding win? Each contender has its best setting from one_hot_grid.yaml.
sweep: data=effects data.strength=1 seed=range(0,16)
arms:
  untuned: >-
    encoder=onehot,auto model=lightgbm data.cardinality=4,30,250,2000
    model.n_estimators=100 model.learning_rate=0.1
  onehot + logistic, 4 levels: encoder=onehot model=logistic data.cardinality=4 model.C=10
  onehot + logistic, 30 to 2000 levels: >-
    encoder=onehot model=logistic data.cardinality=30,250,2000 model.C=1
  auto + logistic, 4 levels: encoder=auto model=logistic data.cardinality=4 model.C=10
  auto + logistic, 30 levels: encoder=auto model=logistic data.cardinality=30 model.C=0.3
  auto + logistic, 250 levels: encoder=auto model=logistic data.cardinality=250 model.C=0.1
  auto + logistic, 2000 levels: encoder=auto model=logistic data.cardinality=2000 model.C=0.03
  ordinal + logistic, 4 levels: encoder=ordinal model=logistic data.cardinality=4 model.C=10
  ordinal + logistic, 30 levels: encoder=ordinal model=logistic data.cardinality=30 model.C=0.1
  ordinal + logistic, 250 and 2000 levels: >-
    encoder=ordinal model=logistic data.cardinality=250,2000 model.C=0.03
  binary + logistic, 4 levels: encoder=binary model=logistic data.cardinality=4 model.C=10
  binary + logistic, 30 levels: encoder=binary model=logistic data.cardinality=30 model.C=0.1
  binary + logistic, 250 and 2000 levels: >-
    encoder=binary model=logistic data.cardinality=250,2000 model.C=0.03
  onehot + lightgbm, 4 levels: >-
    encoder=onehot model=lightgbm data.cardinality=4 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=120 model.num_leaves=2
  onehot + lightgbm, 30 to 2000 levels: >-
    encoder=onehot model=lightgbm data.cardinality=30,250,2000 model.learning_rate=0.2
    model.min_child_samples=2 model.n_estimators=500 model.num_leaves=2
  auto + lightgbm, 4 and 250 levels: >-
    encoder=auto model=lightgbm data.cardinality=4,250 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=120 model.num_leaves=2
  auto + lightgbm, 30 levels: >-
    encoder=auto model=lightgbm data.cardinality=30 model.learning_rate=0.2
    model.min_child_samples=2 model.n_estimators=120 model.num_leaves=2
  auto + lightgbm, 2000 levels: >-
    encoder=auto model=lightgbm data.cardinality=2000 model.learning_rate=0.2
    model.min_child_samples=2 model.n_estimators=30 model.num_leaves=2
  ordinal + lightgbm, 4 levels: >-
    encoder=ordinal model=lightgbm data.cardinality=4 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=120 model.num_leaves=2
  ordinal + lightgbm, 30 levels: >-
    encoder=ordinal model=lightgbm data.cardinality=30 model.learning_rate=0.2
    model.min_child_samples=2 model.n_estimators=2000 model.num_leaves=2
  ordinal + lightgbm, 250 levels: >-
    encoder=ordinal model=lightgbm data.cardinality=250 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=120 model.num_leaves=8
  ordinal + lightgbm, 2000 levels: >-
    encoder=ordinal model=lightgbm data.cardinality=2000 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=30 model.num_leaves=2
  binary + lightgbm, 4 levels: >-
    encoder=binary model=lightgbm data.cardinality=4 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=120 model.num_leaves=2
  binary + lightgbm, 30 and 250 levels: >-
    encoder=binary model=lightgbm data.cardinality=30,250 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=30 model.num_leaves=8
  binary + lightgbm, 2000 levels: >-
    encoder=binary model=lightgbm data.cardinality=2000 model.learning_rate=0.2
    model.min_child_samples=2 model.n_estimators=120 model.num_leaves=2
  native + lightgbm, 4 levels: >-
    encoder=native model=lightgbm data.cardinality=4 model.learning_rate=0.2
    model.min_child_samples=20 model.n_estimators=120 model.num_leaves=2
  native + lightgbm, 30 levels: >-
    encoder=native model=lightgbm data.cardinality=30 model.learning_rate=0.2
    model.min_child_samples=2 model.n_estimators=120 model.num_leaves=2
  native + lightgbm, 250 levels: >-
    encoder=native model=lightgbm data.cardinality=250 model.learning_rate=0.2 model.cat_smooth=1
    model.min_child_samples=2 model.min_data_in_bin=1 model.min_data_per_group=5
    model.n_estimators=30 model.num_leaves=2
  native + lightgbm, 2000 levels: >-
    encoder=native model=lightgbm data.cardinality=2000 model.learning_rate=0.2 model.cat_smooth=1
    model.min_child_samples=20 model.min_data_in_bin=1 model.min_data_per_group=5
    model.n_estimators=30 model.num_leaves=2
  native + xgboost, 4 to 2000 levels: >-
    encoder=native model=xgboost data.cardinality=4,30,250,2000 model.learning_rate=0.2
    model.max_cat_threshold=8 model.max_depth=1 model.n_estimators=120
  native + catboost, 4 levels: >-
    encoder=native model=catboost data.cardinality=4 model.learning_rate=0.2 model.depth=1
    model.iterations=120 model.l2_leaf_reg=3
  native + catboost, 30 and 250 levels: >-
    encoder=native model=catboost data.cardinality=30,250 model.learning_rate=0.2 model.depth=3
    model.iterations=120 model.l2_leaf_reg=30
  native + catboost, 2000 levels: >-
    encoder=native model=catboost data.cardinality=2000 model.learning_rate=0.2 model.depth=1
    model.iterations=120 model.l2_leaf_reg=30
