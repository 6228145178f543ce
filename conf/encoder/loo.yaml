# The mean of the level's other rows. Leaks to trees.
_target_: leakbench.encoders.recipe.Recipe
scheme: loo
shrinkage: m_estimate
m: 0.0
