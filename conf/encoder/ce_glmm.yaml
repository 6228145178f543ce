# category_encoders' GLMMEncoder, as it comes.
_target_: category_encoders.GLMMEncoder
_install_: category_encoders
_leaks_: true
