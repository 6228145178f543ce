# K-fold, with a blend that grows with the level's count.
_target_: leakbench.encoders.recipe.Recipe
shrinkage: sigmoid
midpoint: 20.0
width: 10.0
