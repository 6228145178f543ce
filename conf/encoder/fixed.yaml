# K-fold, with one blend of level and prior for all.
_target_: leakbench.encoders.recipe.Recipe
shrinkage: fixed
blend: 0.5
