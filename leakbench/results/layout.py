"""An experiment's means, arranged like the table in which they were published."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from leakbench.results.cells import csv_text
from leakbench.results.published import Figure
from leakbench.results.runs import Runs, varying


class Cell(NamedTuple):
    mean: float
    stderr: float
    figure: Figure | None


@dataclass(frozen=True)
class PublishedTable:
    title: str
    digits: int
    labels: list[str]
    """The headings of the columns that name a row."""
    rows: dict[tuple[str, ...], dict[str, Cell]]
    values: dict[str, list[Any]] = field(default_factory=dict)
    """The data's own rows with their encoded values, where the source printed those."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for cells in self.rows.values() for name in cells))

    def to_csv(self) -> str:
        if self.values:
            return csv_text(list(self.values), zip(*self.values.values(), strict=True))
        columns = self.columns
        return csv_text(
            [*self.labels, *(name.replace(" ", "_") for name in columns)],
            (
                [*label, *(cells[name].mean if name in cells else math.nan for name in columns)]
                for label, cells in self.rows.items()
            ),
        )


def arrange(
    config: dict[str, Any], arms: dict[int, str], runs: Runs, figures: Sequence[Figure]
) -> PublishedTable:
    """`arms` names the arm of each of the experiment's settings.

    The layout `settings` has a row a setting and columns for each arm. Any other has a row an arm.
    """
    by_setting = config.get("layout") == "settings"
    keys = _row_keys(arms, runs, figures)
    estimates = {figure.metric: runs.estimate(figure.metric) for figure in figures}
    published = {(figure.setting, figure.metric): figure for figure in figures}
    rows: dict[tuple[str, ...], dict[str, Cell]] = {}
    for setting, arm in arms.items():
        label = tuple(runs.settings[setting].get(key, "") for key in keys)
        cells = rows.setdefault(label if by_setting else (arm, *label), {})
        for metric, found in estimates.items():
            name = f"{arm} {metric.removesuffix('_auc')}" if by_setting else metric
            figure = published.get((setting, metric))
            cells[name] = Cell(float(found.mean[setting]), float(found.stderr[setting]), figure)
    labels = [key.removeprefix("data.") for key in keys]
    title, digits = config.get("title", ""), config.get("digits", 3)
    return PublishedTable(title, digits, labels if by_setting else ["method", *labels], rows)


def _row_keys(arms: dict[int, str], runs: Runs, figures: Sequence[Figure]) -> list[str]:
    """What varies within an arm, here or in the published table."""
    groups: dict[Any, list[dict[str, str]]] = {}
    for setting, arm in arms.items():
        groups.setdefault(arm, []).append(runs.settings[setting])
    data = [{k: v for k, v in f.keys.items() if k.startswith("data")} for f in figures]
    return list(dict.fromkeys(key for group in (data, *groups.values()) for key in varying(group)))
