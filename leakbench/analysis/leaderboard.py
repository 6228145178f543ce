"""Each contender's loss against one encoder's, over many tables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leakbench._utils.arrays import TINY, Floats, Ints
from leakbench.results import Result, Runs
from leakbench.results.runs import by_data, describes_data, grouped, label, varying
from leakbench.results.statistics import Estimate, estimate


class Place(NamedTuple):
    """Changes are in percent of the baseline's log loss, or RMSE for a regression."""

    name: str
    change: float
    margin: float
    """Half the width of the 95% interval over tables."""
    mean_rank: float
    seconds: float
    by_table: Estimate
    """Paired by split. NaN for a table on which it has no score."""


class Board(NamedTuple):
    learner: str
    baseline: str
    tables: list[str]
    places: list[Place]
    """The lowest loss first."""


def boards(result: Result) -> list[Board]:
    """One for each learner that the baseline ran under. Any other learner joins the first."""
    baseline, runs = result.manifest.get("baseline"), result.scores
    if not any(setting["encoder"] == baseline for setting in runs.settings):
        return []
    keys, table = varying(runs.settings), by_data(runs.settings)
    of_model = ["model", *(key for key in keys if key.startswith("model."))]
    rivals = [key for key in keys if not describes_data(key) and key not in of_model]
    of_data = [key for key in keys if describes_data(key)] or ["data"]
    tables = [label(runs.settings[i], of_data) for i in np.unique(table, return_index=True)[1]]
    learners, learner = grouped(runs.settings, of_model)
    bases = {
        (learner[i], table[i]): i for i, s in enumerate(runs.settings) if s["encoder"] == baseline
    }
    hosts = list(dict.fromkeys(own for own, _ in bases))
    host = np.where(np.isin(learner, hosts), learner, hosts[0])
    base = np.array([bases.get(pair, -1) for pair in zip(host, table, strict=True)])
    changes, seconds = _changes(runs, base), result.times.estimate("seconds").mean
    names = np.array(
        [
            label(setting, rivals or ["encoder"]) + f" {setting['model']}" * int(own != board)
            for setting, own, board in zip(runs.settings, learner, host, strict=True)
        ]
    )
    found = []
    for board in hosts:
        own = np.flatnonzero(host == board)
        contenders, contender = np.unique(names[own], return_inverse=True)
        grid = np.full((4, len(contenders), len(tables)), np.nan)
        grid[:, contender, table[own]] = np.array([*changes, seconds])[:, own]
        title = label(dict(zip(of_model, learners[board], strict=True)), of_model)
        if places := _places(contenders.tolist(), grid):
            found.append(Board(title, str(baseline), tables, places))
    return found


def _changes(runs: Runs, base: Ints) -> Estimate:
    """For each setting, in percent of its base's mean loss."""
    rmse = runs.values("valid_rmse")
    loss = np.where(np.isnan(rmse), runs.values("valid_logloss"), rmse)
    runs = replace(runs, scores=runs.scores | {"loss": loss})
    change, _ = runs.against("loss", np.maximum(base, 0))
    scale = np.where(base < 0, np.nan, 100 / (runs.estimate("loss").mean[base] + TINY))
    return Estimate(change.mean * scale, change.stderr * scale, change.freedom)


def _places(names: list[str], grid: Floats) -> list[Place]:
    """`grid` holds a change's three parts and the seconds, each as contenders x tables."""
    from scipy.stats import rankdata

    def over_tables(values: Floats) -> Estimate:
        return estimate(values.ravel(), np.arange(len(names)).repeat(values.shape[1]), len(names))

    change, seconds = over_tables(grid[0]), over_tables(grid[3]).mean
    # A table on which a contender has no score counts as its last place.
    ranks = rankdata(np.nan_to_num(grid[0], nan=np.inf).round(6), axis=0).mean(axis=1)
    columns = zip(names, change.mean, change.margin(), ranks, seconds, strict=True)
    places = [Place(*row, Estimate(*grid[:3, i])) for i, row in enumerate(columns)]
    return sorted((p for p in places if not np.isnan(p.change)), key=lambda p: p.change)
