# The Brier score: the squared error of the probabilities.
_target_: leakbench.trial.metrics.brier
_tasks_: [binary, multiclass]
