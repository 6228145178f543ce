# The score is the encoded value, or the mean where there are several.
_target_: leakbench.trial.models.Identity
