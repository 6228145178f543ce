# The defaults, on each column and on each pair of columns.
_target_: leakbench.encoders.recipe.Recipe
joint: pairs
