# The random split, with the training rows sorted by label.
_target_: leakbench.data.splits.sorted_by_label
test_size: 0.5
