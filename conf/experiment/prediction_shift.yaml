# Does ordered boosting remove prediction shift?
sweep: >-
  data=signal data.rows=100,400,1600,6400 encoder=drop
  model=catboost model.boosting_type=Plain,Ordered model.learning_rate=0.03 seed=range(0,24)
