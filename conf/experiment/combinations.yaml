# Do feature combinations matter?
sweep: data=pair data.cardinality=6,20,50 model=catboost seed=range(0,8)
arms:
  native: encoder=native model.max_ctr_complexity=1,2
  encoded: encoder=auto,joint
