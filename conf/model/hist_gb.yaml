# scikit-learn's histogram gradient boosting.
_target_: sklearn.ensemble.HistGradientBoostingClassifier
_regressor_: sklearn.ensemble.HistGradientBoostingRegressor
max_iter: 100
learning_rate: 0.1
