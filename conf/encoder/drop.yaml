# Numeric columns only.
_target_: leakbench.features.Drop
