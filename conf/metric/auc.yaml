# The area under the ROC curve.
_target_: leakbench.trial.metrics.auc
_tasks_: [binary, multiclass]
