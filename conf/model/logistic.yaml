# Logistic regression on standardised numbers; ridge for a regression.
_target_: sklearn.linear_model.LogisticRegression
_regressor_: sklearn.linear_model.Ridge
_standardize_: true
max_iter: 1000
