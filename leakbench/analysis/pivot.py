"""Means by rows and columns, with the best marked, and those that cannot be told from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leakbench._utils.arrays import Array, Ints
from leakbench._utils.errors import UsageError
from leakbench.analysis.selection import Names, Selection
from leakbench.results import Runs
from leakbench.results.cells import as_number
from leakbench.results.runs import by_data, grouped
from leakbench.results.statistics import ALPHA

BEST, TIED = "best", "tied"
MAX_CELLS = 2_000_000


class Mean(NamedTuple):
    value: float
    margin: float
    """Half of its 95% interval."""
    mark: str


@dataclass(frozen=True)
class Pivot:
    row_keys: list[str]
    column_keys: list[str]
    rows: list[tuple[str, ...]]
    columns: list[tuple[str, ...]]
    """Each ends with its metric where there are several."""
    cells: dict[tuple[int, int], Mean]
    directions: dict[str, bool | None]
    """For each metric, whether higher is better."""
    seeds: tuple[int, int]
    """The fewest and the most behind a mean."""


def pivot(
    selection: Selection, rows: Names, columns: Names, metric: Names, best: str | None = None
) -> Pivot:
    """Any other key that varies joins the rows."""
    runs, metrics = selection.runs, selection.metrics(metric)
    row_keys, column_keys = selection.keys(rows), selection.keys(columns)
    if both := set(row_keys) & set(column_keys):
        raise UsageError(f"{both.pop()} cannot name both the rows and the columns.")
    others = selection.other_keys([*row_keys, *column_keys])
    if not column_keys and "encoder" in others and len(row_keys + others) > 1:
        column_keys = [others.pop(others.index("encoder"))]
    row_keys += others
    (row_names, row), (column_names, column) = (_ordered(runs, k) for k in (row_keys, column_keys))
    if len(row_names) * len(column_names) * len(metrics) > MAX_CELLS:
        raise UsageError(f"That table would have over {MAX_CELLS:,} cells. Narrow it with --where.")
    contest = by_data(runs.settings)

    cells, directions = dict[tuple[int, int], Mean](), {}
    for number, name in enumerate(metrics):
        directions[name] = selection.higher_is_better(name) if best is None else best == "highest"
        found, marks = runs.estimate(name), _marks(runs, name, contest, directions[name])
        places = zip(row.tolist(), (column * len(metrics) + number).tolist(), strict=True)
        means = map(Mean, found.mean.tolist(), found.margin().tolist(), marks.tolist())
        cells |= {
            at: mean for at, mean in zip(places, means, strict=True) if mean.value == mean.value
        }
    if len(metrics) > 1 or not column_keys:
        column_names = [(*names, name) for names in column_names for name in metrics]
    seeds = int(runs.counts.min()), int(runs.counts.max())
    return Pivot(row_keys, column_keys, row_names, column_names, cells, directions, seeds)


def _ordered(runs: Runs, keys: list[str]) -> tuple[list[tuple[str, ...]], Ints]:
    """Numbers by size, and names as they first appear."""
    names, group = grouped(runs.settings, keys)
    ranks = []
    for values in zip(*names, strict=True):
        distinct = list(dict.fromkeys(values))
        if all(as_number(text) is not None for text in distinct if text):
            distinct.sort(key=lambda text: float(text or "-inf"))
        rank = {text: i for i, text in enumerate(distinct)}
        ranks.append([rank[text] for text in values])
    order = np.lexsort(ranks[::-1]) if ranks else np.zeros(1, np.intp)
    return [names[i] for i in order], np.argsort(order)[group]


def _marks(runs: Runs, metric: str, contest: Ints, higher: bool | None) -> Array:
    """The best is picked after the fact, so the 5% is shared among all pairs in its contest."""
    marks, mean = np.full(len(runs.settings), "", object), runs.estimate(metric).mean
    if higher is None:
        return marks
    order = np.lexsort((-mean if higher else mean, contest))
    best = order[np.unique(contest[order], return_index=True)[1]][contest]
    rivals = np.bincount(contest, ~np.isnan(mean))[contest]
    p_value = runs.against(metric, best)[0].p_value() * rivals * (rivals - 1) / 2
    marks[(rivals > 1) & ~(p_value < ALPHA)] = TIED
    marks[(rivals > 1) & (mean == mean[best])] = BEST
    return marks
