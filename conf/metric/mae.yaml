# The mean absolute error.
_target_: leakbench.trial.metrics.mae
_tasks_: [regression]
