# Each table in a folder: data.path=FOLDER data.target=COLUMN.
_target_: leakbench.data.sources.File
_split_: split.test_size=0.2
