# AUC and log loss, with accuracy for many classes; RMSE and R2 for a regression.
_target_: leakbench.trial.metrics.usual
