# Average precision, for rare positives.
_target_: leakbench.trial.metrics.average_precision
_tasks_: [binary, multiclass]
