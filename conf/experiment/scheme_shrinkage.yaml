# Which matters more, the scheme or the shrinkage?
sweep: >-
  data=effects data.zipf=1 data.strength=1 encoder=auto
  encoder.scheme=naive,loo,holdout,kfold,ordered
  encoder.shrinkage=m_estimate,james_stein,pooled,fixed,sigmoid
  model=lightgbm model.n_estimators=100 seed=range(0,16)
