# A grid search's folds within a random split's training rows.
_target_: leakbench.data.splits.tuning_fold
test_size: 0.25
folds: 3
outer_seed: 10
