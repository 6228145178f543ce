# A number that predicts the label, beside a category that does not.
_target_: leakbench.data.generators.signal
rows: 6000
cardinality: 3000
strength: 1.5
