"""The tables on one-hot encoding in docs/findings.md."""

from functools import partial

import pandas as pd

from leakbench.results.runs import Keys, Runs
from scripts.doc_tables.cells import Cells, Tables, matches, percent, pivot, read

_UNTUNED = "model.learning_rate=0.1"
_BOOSTERS = "model.learning_rate=0.2"
_CELL = ["encoder", "model", "data.cardinality"]
_table = partial(pivot, "findings/one_hot", "encoder model", "data.cardinality")


def _best_of_grid() -> list[Keys]:
    """For each contender and number of levels, the setting with the lowest mean log loss."""
    grid = read("findings/one_hot_grid")
    table = pd.DataFrame(grid.settings).assign(loss=grid.estimate("valid_logloss").mean)
    best = table.groupby(_CELL)["loss"].idxmin()
    return [grid.settings[i] | {"experiment": "one_hot"} for i in best]


def _tuned(cells: Cells, where: str) -> str:
    """Refuses a result whose settings are not the grid's choice."""
    chosen = [s for s in read("findings/one_hot").settings if not matches(s, _UNTUNED)]
    if missing := [setting for setting in _best_of_grid() if setting not in chosen]:
        raise ValueError(f"one_hot.yaml lacks the best of one_hot_grid.yaml: {missing[0]}")
    return _table(cells, where)


def _against(base: str) -> Cells:
    return percent(base, "data.cardinality", digits=2)


def _trees(runs: Runs, i: int) -> dict[str, str]:
    return {"": runs.settings[i]["model.n_estimators"]}


TABLES: Tables = {
    "one hot logistic": partial(
        _tuned, _against("encoder=onehot model=logistic"), "model=logistic"
    ),
    "one hot boosters": partial(
        _tuned, _against(f"encoder=onehot model=lightgbm {_BOOSTERS}"), _BOOSTERS
    ),
    "one hot trees": partial(_tuned, _trees, f"encoder=onehot,auto {_BOOSTERS}"),
    "one hot untuned": partial(_table, _against(f"encoder=onehot {_UNTUNED}"), _UNTUNED),
}
