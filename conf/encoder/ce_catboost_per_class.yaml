# category_encoders' CatBoostEncoder, with its wrapper where there are many classes.
_target_: leakbench.trial.steps.PerClass
_install_: category_encoders
_leaks_: false
encoder:
  _target_: category_encoders.CatBoostEncoder
