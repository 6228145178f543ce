# category_encoders' TargetEncoder, as it comes.
_target_: category_encoders.TargetEncoder
_install_: category_encoders
_leaks_: true
