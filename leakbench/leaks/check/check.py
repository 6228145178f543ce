"""Run every test on a table, or on the two sides of a split."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from leakbench._utils.arrays import Mask
from leakbench.data.dataset import Dataset
from leakbench.data.reading.table import Table
from leakbench.data.sources import read_table
from leakbench.leaks.check import giveaways, repeats
from leakbench.leaks.check.encodings import encodings
from leakbench.leaks.check.findings import MIN_RARER, MIN_ROWS, Pattern, TableFinding, TableReport
from leakbench.leaks.check.sample import Feature, Sample
from leakbench.leaks.order import likeness_of_neighbours

_FOR_BOTH = ("decimal", "dates", "encoding")


def check(data: Any, other: Any = None, *, target: str, **reading: Any) -> TableReport:
    """Find the leaks that are already in a DataFrame or a file.

    `other` is the second side of a split. The keywords are those of `read_table`.
    """
    reading.setdefault("every_column", True)
    table = read_table(data, target, **reading)
    if other is None:
        return replace(check_dataset(table.dataset(), table.layout.target), notes=table.notes)
    shared = {name: reading[name] for name in _FOR_BOTH if name in reading}
    report = _check_split(table, read_table(other, like=table, **shared))
    return replace(report, notes=[*table.notes, *report.notes])


def check_dataset(data: Dataset, target: str) -> TableReport:
    sample = Sample(data, target)
    return _report(
        data,
        _of_columns(sample, None),
        repeats.copied_rows(sample, None),
        _of_order(data, target),
    )


def _check_split(first: Table, second: Table) -> TableReport:
    """An encoding may have been fitted on the first side or on both, so both are tried."""
    target, data = first.layout.target, first.dataset()
    alone = Sample(data, target)
    columns = {
        name: union_categoricals([values, second.X[name]])
        if values.dtype == "category"
        else np.concatenate([values, second.X[name]])
        for name, values in first.X.items()
    }
    X, has_labels = pd.DataFrame(columns), second.y is not None and not second.y.isna().any()
    y = pd.concat([first.y, second.y]) if has_labels else np.resize(first.y, len(X))
    both = Sample(replace(first, X=X, y=y).dataset(), target)
    is_second = both.order >= len(data)
    within = [f for f in _of_columns(alone, None) if f.kind != Pattern.SHARED_LABEL]
    if has_labels:
        across = [*_of_columns(both, is_second), *repeats.copied_rows(both, is_second)]
    else:
        across = list(repeats.ids_without_labels(alone, both, is_second))
    across += repeats.more_twins_across(alone, both, is_second)
    notes = [] if has_labels else ["The second file lacks labels, so only its rows were compared."]
    return replace(_report(data, within, across, _of_order(data, target)), notes=notes)


def _of_columns(sample: Sample, second: Mask | None) -> list[TableFinding]:
    """A column that one test has proved to leak is not put to the next."""
    tests = (giveaways.by_order, giveaways.by_equality, giveaways.by_gaps, giveaways.by_sum)
    found: list[TableFinding] = []

    def rest() -> list[Feature]:
        settled = {finding.column for finding in found if finding.severity == "leak"}
        return [column for column in sample.columns if column.name not in settled]

    for test in tests:
        found += test(sample, rest())
    found += encodings(sample, rest())
    found += repeats.shared_labels(sample, rest(), second)
    return found


def _of_order(data: Dataset, target: str) -> Iterator[TableFinding]:
    is_regression = data.task == "regression"
    likeness = likeness_of_neighbours(data.y, is_regression)
    if likeness > 0.5 + 2 / np.sqrt(len(data)) and data.time is None:
        evidence = f"Neighbouring rows differ in their label {1 - likeness:.1%} as much as others."
        # A series in time moves slowly too, but it goes up and down.
        steps = np.sign(np.diff(data.y))
        turns = min(np.sum(steps > 0), np.sum(steps < 0))
        is_sorted = turns <= (len(data) / 100 if is_regression else 2 * len(data.classes))
        yield TableFinding.of(Pattern.ORDER, bool(is_sorted and likeness > 0.95), target, evidence)


def _report(data: Dataset, *findings: Iterable[TableFinding]) -> TableReport:
    """Leaks come first, and each column has one finding."""
    ordered = sorted((f for some in findings for f in some), key=lambda f: f.severity != "leak")
    first: dict[object, TableFinding] = {}
    for finding in ordered:
        is_of_rows = finding.kind in (Pattern.COPIED_ROWS, Pattern.ORDER)
        first.setdefault((finding.column, is_of_rows and finding.kind), finding)
    rarer = len(data) - int(np.unique(data.y, return_counts=True)[1].max())
    return TableReport(
        list(first.values()), len(data), [], len(data) < MIN_ROWS or rarer < MIN_RARER
    )
