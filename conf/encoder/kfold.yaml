# The level's mean in the other folds, unsmoothed.
_target_: leakbench.encoders.recipe.Recipe
scheme: kfold
cv: 5
shrinkage: m_estimate
m: 0.0
prior: global
