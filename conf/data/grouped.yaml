# Groups whose rows share a level and a hidden effect.
_target_: leakbench.data.generators.grouped
_split_: split=group
rows: 6000
cardinality: 300
effect: 0.5
groups: 600
hidden: 1.5
strength: 1.0
