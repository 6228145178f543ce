# The model gets the raw column.
_target_: leakbench.trial.features.Native
