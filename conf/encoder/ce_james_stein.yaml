# category_encoders' JamesSteinEncoder, as it comes.
_target_: category_encoders.JamesSteinEncoder
_install_: category_encoders
_leaks_: true
