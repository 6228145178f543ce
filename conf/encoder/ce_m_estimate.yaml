# category_encoders' MEstimateEncoder, as it comes.
_target_: category_encoders.MEstimateEncoder
_install_: category_encoders
_leaks_: true
