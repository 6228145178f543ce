# XGBoost.
_target_: xgboost.XGBClassifier
_regressor_: xgboost.XGBRegressor
_install_: xgboost
n_estimators: 100
learning_rate: 0.1
