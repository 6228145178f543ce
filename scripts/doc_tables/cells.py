"""Lay a result's settings out as a Markdown table of means or of paired differences."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from leakbench._utils.arrays import Floats
from leakbench.results.loading import load_scores
from leakbench.results.runs import Keys, Runs, label
from leakbench.results.statistics import Estimate, estimate

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"
Tables = dict[str, Callable[[], str]]
"""What writes each table, by the name that it has in the docs."""
Cells = Callable[[Runs, int], dict[str, str]]
"""What to show of one setting, by column."""


def markdown(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def with_margin(found: Estimate, i: int, form: str = ".3f") -> str:
    margin = found.interval()[1][i] - found.mean[i]
    return f"{found.mean[i]:{form}} ±{margin:{form.lstrip('+')}}"


def means(**metrics: str) -> Cells:
    return lambda runs, i: {name: with_margin(runs.estimate(m), i) for name, m in metrics.items()}


def paired(metric: str, base: str, same: str = "", name: str = "", digits: int = 3) -> Cells:
    """The mean difference by seed from a baseline, and in the baseline's own cell its mean.

    The baseline has the key=value pairs of `base`, and this setting's values for the keys `same`.
    """

    def cells(runs: Runs, i: int) -> dict[str, str]:
        j = _baseline(runs, i, base, same)
        if i == j:
            return {name: f"{runs.estimate(metric).mean[j]:.{digits}f}"}
        return {name: change(changes_by_seed(runs, metric, i, j), runs.overlap[i], digits)}

    return cells


def percent(base: str, same: str, digits: int = 1) -> Cells:
    """As `paired`, for the validation log loss and in percent of the baseline's."""

    def cells(runs: Runs, i: int) -> dict[str, str]:
        j = _baseline(runs, i, base, same)
        loss = runs.estimate("valid_logloss").mean[j]
        if i == j:
            return {"": f"{loss:.3f}"}
        changes = 100 * changes_by_seed(runs, "valid_logloss", i, j) / loss
        return {"": change(changes, runs.overlap[i], digits) + "%"}

    return cells


def beside(*parts: Cells) -> Cells:
    return lambda runs, i: {k: text for part in parts for k, text in part(runs, i).items()}


def only(where: str, cells: Cells) -> Cells:
    return lambda runs, i: cells(runs, i) if matches(runs.settings[i], where) else {}


def matches(setting: Keys, where: str) -> bool:
    """Whether it has each key=value, or one of key=a,b."""
    pairs = (pair.split("=") for pair in where.split())
    return all(
        setting.get(key, "").removesuffix(".0") in values.split(",") for key, values in pairs
    )


def read(folder: str) -> Runs:
    return load_scores(RESULTS / folder).scores


def pivot(folder: str, rows: str, columns: str, cells: Cells, where: str = "") -> str:
    """`rows` and `columns` name keys, and `where` holds key=value pairs, all split at spaces."""
    runs, table = read(folder), dict[str, dict[str, str]]()
    for i, setting in enumerate(runs.settings):
        if matches(setting, where):
            for name, text in cells(runs, i).items():
                column = f"{label(setting, columns.split()) if columns else ''} {name}".strip()
                table.setdefault(label(setting, rows.split()), {})[column] = text
    header = list(dict.fromkeys(column for row in table.values() for column in row))
    return markdown(["", *header], ([k, *(v.get(c, "") for c in header)] for k, v in table.items()))


def _baseline(runs: Runs, i: int, base: str, same: str) -> int:
    own = runs.settings[i]
    (found,) = (
        j
        for j, other in enumerate(runs.settings)
        if matches(other, base) and all(other.get(key) == own.get(key) for key in same.split())
    )
    return found


def changes_by_seed(runs: Runs, metric: str, setting: int, base: int) -> Floats:
    return runs.paired_changes(metric, np.full(len(runs.settings), base))[runs.setting == setting]


def change(changes: Floats, overlap: float, digits: int) -> str:
    """The mean of differences by seed, with its interval."""
    found = estimate(changes, np.zeros(len(changes), np.intp), 1, overlap)
    return with_margin(found, 0, f"+.{digits}f")
