# K-fold, shrunk by the variances within and between levels.
_target_: leakbench.encoders.recipe.Recipe
shrinkage: pooled
