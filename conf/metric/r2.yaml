# The share of the variance that is explained.
_target_: leakbench.trial.metrics.r2
_tasks_: [regression]
