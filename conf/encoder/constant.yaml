# No feature at all: the prediction is the mean label.
_target_: leakbench.trial.features.Constant
