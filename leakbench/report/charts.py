"""Choose the plots for a sweep. Drawing them is `plots`' job."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leakbench.results.cells import as_number
from leakbench.results.runs import Keys, Runs, describe, label, varying

MAX_SERIES = 10
MAX_DOT_ROWS = 40
MAX_PANELS = 12
_TITLES = {"auc": "AUC", "logloss": "log loss", "rmse": "RMSE", "r2": "R2"}


@dataclass(frozen=True)
class Chart:
    experiment: str
    subtitle: str
    """The values that are fixed here, and that differ in a neighbouring chart."""
    x: str | None
    """The swept parameter. Without one, each series is a row of dots."""
    series: dict[str, list[int]]
    """The settings behind each label."""
    metrics: tuple[str, ...] = ()

    @property
    def measure(self) -> str:
        return title(self.metrics[0].partition("_")[2])

    @property
    def heading(self) -> str:
        sides = [metric.partition("_")[0] for metric in self.metrics]
        if sides == ["gap"]:
            return f"Gap in {self.measure}, train minus validation"
        return f"{' and '.join(sides).replace('valid', 'validation').capitalize()} {self.measure}"

    @property
    def slug(self) -> str:
        words = " ".join([self.experiment, self.subtitle, *self.metrics])
        return re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")[:100]


def title(metric: str) -> str:
    return _TITLES.get(
        metric, metric.replace("_", " ").replace("auc", "AUC").replace("rmse", "RMSE")
    )


def with_overfit(runs: Runs) -> Runs:
    names = (name for name in ("auc", "rmse") if f"train_{name}" in runs.scores)
    gaps = {f"gap_{n}": runs.values(f"train_{n}") - runs.values(f"valid_{n}") for n in names}
    return replace(runs, scores=runs.scores | gaps)


def choose_charts(runs: Runs, places: list[int]) -> tuple[list[Chart], list[str]]:
    """The charts for one experiment's settings, and a note on whatever they leave out."""
    panels = list(_panels(runs, places))
    notes = []
    if len(panels) > MAX_PANELS:
        notes.append(
            f"Only the first {MAX_PANELS} of {len(panels):,} groups of settings are drawn."
        )
    charts = []
    for panel in panels[:MAX_PANELS]:
        if panel.x is None and len(panel.series) > MAX_DOT_ROWS:
            notes.append(f"Only the first {MAX_DOT_ROWS} of {len(panel.series):,} are drawn.")
            panel = replace(panel, series=dict(list(panel.series.items())[:MAX_DOT_ROWS]))
        charts += [replace(panel, metrics=metrics) for metrics in _metric_sets(runs, panel)]
    return charts, notes


def _panels(runs: Runs, places: list[int]) -> Iterator[Chart]:
    settings = [runs.settings[i] for i in places]
    keys = varying(settings)
    x = _swept_number(settings, keys)
    rest = [key for key in keys if key != x]
    # Scores on different data do not belong on one scale, so those get a panel each.
    apart = [key for key in rest if key.startswith(("data", "split"))]
    if apart == rest:
        apart = [key for key in apart if x and key == "data"]
    while x and len(_groups(runs, places, [k for k in rest if k not in apart])) > MAX_SERIES:
        apart.append([key for key in rest if key not in apart][-1])
    for members in _groups(runs, places, apart).values():
        first = runs.settings[members[0]]
        named = [key for key in rest if key not in apart] or ["encoder", "model"]
        series = _groups(runs, members, named)
        labelled = {label(runs.settings[own[0]], named): own for own in series.values()}
        own_x = x if x and any(x in runs.settings[i] for i in members) else None
        yield Chart(first.get("experiment", ""), describe(first, apart), own_x, labelled)


def _swept_number(settings: Sequence[Keys], keys: list[str]) -> str | None:
    """The numeric key with the most values, if most settings have it."""
    counts = {}
    for key in keys:
        given = [setting[key] for setting in settings if key in setting]
        numeric = "." in key and all(as_number(value) is not None for value in set(given))
        if numeric and len(set(given)) > 1 and 2 * len(given) >= len(settings):
            counts[key] = len(set(given))
    return max(counts, key=lambda key: counts[key], default=None)


def _groups(runs: Runs, places: list[int], keys: list[str]) -> dict[tuple[str, ...], list[int]]:
    groups: dict[tuple[str, ...], list[int]] = {}
    for i in places:
        groups.setdefault(tuple(runs.settings[i].get(key, "") for key in keys), []).append(i)
    return groups


def _metric_sets(runs: Runs, panel: Chart) -> Iterator[tuple[str, ...]]:
    own = np.isin(runs.setting, [i for members in panel.series.values() for i in members])
    known = [name for name, values in runs.scores.items() if np.isfinite(values[own]).any()]
    for name in ("auc", "rmse"):
        sides = tuple(metric for metric in (f"train_{name}", f"valid_{name}") if metric in known)
        is_crowded = panel.x and len(panel.series) > 3
        yield from [(side,) for side in sides] if is_crowded else [sides] if sides else []
    extras = ("gap_auc", "gap_rmse", "valid_logloss", "train_internal_auc", "valid_level_rmse")
    yield from ((metric,) for metric in extras if metric in known)
