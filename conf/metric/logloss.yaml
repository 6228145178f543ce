# Log loss.
_target_: leakbench.trial.metrics.logloss
_tasks_: [binary, multiclass]
