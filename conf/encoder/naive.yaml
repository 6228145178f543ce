# The level's mean label, the row's own included. Leaks.
_target_: leakbench.encoders.recipe.Recipe
scheme: naive
shrinkage: m_estimate
m: 0.0
