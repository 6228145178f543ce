# The flight-delay example: a grid search without categories, then a native fit.
sweep: data=flights model=catboost model.random_seed=0
arms:
  grid: >-
    data.categories=false encoder=drop split=tuning seed=0,1,2 model.depth=4,7,10
    model.learning_rate=0.03,0.1,0.15 model.l2_leaf_reg=1,4,9 model.iterations=300,500
  final: >-
    encoder=native seed=10 model.one_hot_max_size=31 model.depth=4
    model.learning_rate=0.15 model.l2_leaf_reg=9 model.iterations=500
published:
  title: "Flight delays: the grid's best point, the article's best point, and the final fit"
  layout: best
  digits: 4
  at: model.depth=4 model.learning_rate=0.15 model.l2_leaf_reg=9 model.iterations=500
  judged_on: kaggle-2015
  for_reference: the figures are for Kaggle's 2015 flights.csv, which data.path can name
  figures:
    grid: {valid_auc: 0.7088}
    final: {train_auc: 0.7818, valid_auc: 0.7153}
