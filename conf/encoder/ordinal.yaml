# The level's rank by name.
_target_: sklearn.preprocessing.OrdinalEncoder
handle_unknown: use_encoded_value
unknown_value: -1
_leaks_: false
