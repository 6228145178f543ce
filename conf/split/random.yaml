# A random share of the rows validates.
_target_: leakbench.data.splits.random
test_size: 0.5
