# leakbench.TargetEncoder at its defaults.
_target_: leakbench.encoders.recipe.Recipe
