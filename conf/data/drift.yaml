# Level effects that wander over time.
_target_: leakbench.data.generators.drift
_split_: split=time
rows: 6000
cardinality: 100
effect: 1.0
periods: 40
change: 0.1
strength: 1.0
