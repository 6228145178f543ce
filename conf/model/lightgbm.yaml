# LightGBM, as in the article's second table.
_target_: lightgbm.LGBMClassifier
_regressor_: lightgbm.LGBMRegressor
n_estimators: 300
learning_rate: 0.05
