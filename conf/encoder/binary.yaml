# The level's number, a column a bit.
_target_: category_encoders.BinaryEncoder
_install_: category_encoders
_leaks_: false
