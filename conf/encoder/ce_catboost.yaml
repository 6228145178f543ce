# category_encoders' CatBoostEncoder, as it comes.
_target_: category_encoders.CatBoostEncoder
_install_: category_encoders
_leaks_: false
