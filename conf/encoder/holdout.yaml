# Statistics from half of the rows, and the model from the other half.
_target_: leakbench.encoders.recipe.Recipe
scheme: holdout
shrinkage: m_estimate
m: 1.0
