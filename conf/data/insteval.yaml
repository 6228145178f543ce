# Lecture ratings at ETH Zurich (lme4): is the rating over 3?
defaults: [rdataset, _self_]
package: lme4
item: InstEval
target: y
above: 3.0
categorical: [s, d, dept]
rows: 30000
