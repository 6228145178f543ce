# The root of the mean squared error.
_target_: leakbench.trial.metrics.rmse
_tasks_: [regression]
