# K-fold, with the prior counted as m rows.
_target_: leakbench.encoders.recipe.Recipe
shrinkage: m_estimate
m: 1.0
