# Train on every row.
_target_: leakbench.data.splits.none
