# category_encoders' LeaveOneOutEncoder, as it comes.
_target_: category_encoders.LeaveOneOutEncoder
_install_: category_encoders
_leaks_: true
