# CatBoost, which also reports train_internal_auc.
defaults: [catboost, _self_]
custom_metric: "AUC:hints=skip_train~false"
metric_period: 100000
