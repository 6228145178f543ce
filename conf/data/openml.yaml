# A table from OpenML, downloaded once: data.id=N.
_target_: leakbench.data.sources.OpenML
_split_: split.test_size=0.2
