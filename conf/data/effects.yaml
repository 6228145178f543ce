# Levels that carry real effects, with uniform or Zipf frequencies.
_target_: leakbench.data.generators.effects
rows: 6000
cardinality: 1000
effect: 1.0
zipf: 0.0
positives: 0.5
strength: 0.0
