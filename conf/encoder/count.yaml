# How many training rows have the level.
_target_: category_encoders.CountEncoder
_install_: category_encoders
handle_unknown: 0
_leaks_: false
