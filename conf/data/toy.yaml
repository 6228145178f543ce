# The article's twelve rows.
_target_: leakbench.data.generators.toy
_split_: split=none
