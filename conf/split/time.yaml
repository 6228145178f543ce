# Rolling origins: each seed validates on one later window.
_target_: leakbench.data.splits.by_time
origins: 8
