# A column a level.
_target_: sklearn.preprocessing.OneHotEncoder
handle_unknown: ignore
_leaks_: false
