# Must rows be shuffled, and do more permutations help?
sweep: >-
  data=effects data.cardinality=100 data.strength=1 split=random,sorted
  model=lightgbm model.n_estimators=100 seed=range(0,16)
arms:
  ordered: encoder=ordered encoder.permutations=1,4,16,256
  never shuffles: encoder=ce_catboost
