# The share of rows whose likeliest class is right.
_target_: leakbench.trial.metrics.accuracy
_tasks_: [binary, multiclass]
