# A category, and a label that is a fair coin.
_target_: leakbench.data.generators.noise
rows: 6000
cardinality: 3000
