# The defaults, but with random folds even where the table has groups or time.
_target_: leakbench.encoders.recipe.Recipe
_random_folds_: true
