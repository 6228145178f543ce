# scikit-learn's TargetEncoder, as it comes.
_target_: sklearn.preprocessing.TargetEncoder
_leaks_: false
