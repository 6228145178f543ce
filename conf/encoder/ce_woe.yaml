# category_encoders' WOEEncoder, as it comes.
_target_: category_encoders.WOEEncoder
_install_: category_encoders
_leaks_: true
