# CatBoost, as in the article.
_target_: catboost.CatBoostClassifier
_regressor_: catboost.CatBoostRegressor
iterations: 300
