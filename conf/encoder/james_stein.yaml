# K-fold, shrunk by each level's own variance.
_target_: leakbench.encoders.recipe.Recipe
shrinkage: james_stein
