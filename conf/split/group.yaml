# A random share of the groups validates.
_target_: leakbench.data.splits.by_group
test_size: 0.2
