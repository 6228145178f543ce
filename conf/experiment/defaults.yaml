# TargetEncoder's defaults against scikit-learn's, and against other choices.
sweep: >-
  data=effects,insteval,movielens,flights,lending_club data.zipf=0,1 data.strength=1
  model=logistic,lightgbm model.n_estimators=100 model.learning_rate=0.1 seed=range(0,10)
arms:
  scikit-learn: encoder=sklearn
  default: encoder=auto
  ten folds: encoder=auto encoder.cv=10
  ordered: encoder=auto encoder.scheme=ordered
  m-estimate: encoder=m_estimate
