# Two columns that predict the label only together.
_target_: leakbench.data.generators.pair
rows: 6000
cardinality: 10
effect: 1.5
