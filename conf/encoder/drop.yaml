# Numeric columns only.
_target_: leakbench.trial.features.Drop
