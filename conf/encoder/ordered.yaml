# The level's smoothed mean over earlier rows, in a random order.
_target_: leakbench.encoders.recipe.Recipe
scheme: ordered
shrinkage: m_estimate
m: 1.0
