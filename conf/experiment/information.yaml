# Do ordered statistics keep real information?
sweep: >-
  data=effects data.effect=0.5,1,2 data.zipf=0,1 data.positives=0.5,0.05
  encoder=naive,ordered,native model=catboost seed=range(0,8)
