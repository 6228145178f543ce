"""What goes on which axis, by a user's choice or for a report. Drawing is `plots`' job."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leakbench._utils.errors import UsageError
from leakbench.analysis.selection import Names, Selection
from leakbench.results import Keys, Runs
from leakbench.results.cells import as_number
from leakbench.results.runs import describe, describes_data, grouped, varying

MAX_SERIES = 10
MAX_DOT_ROWS = 40
MAX_PANELS = 24
MAX_CHARTS = 12
_TITLES = {"auc": "AUC", "logloss": "log loss", "rmse": "RMSE", "r2": "R2", "mae": "MAE"}
_TITLES |= {"brier": "Brier score", "internal_auc": "internal AUC", "level_rmse": "level RMSE"}


@dataclass(frozen=True)
class Chart:
    runs: Runs
    x: list[str]
    """One numeric key gives lines. Any others give a row of dots for each of their values."""
    hue: list[str]
    facet: list[str]
    metrics: Sequence[str] = ()
    subtitle: str = ""
    """The values that are fixed here, and that differ in a neighbouring chart."""
    has_references: bool = False
    """Whether to draw chance, the Bayes AUC, published figures and formulas."""

    @property
    def has_lines(self) -> bool:
        return len(self.x) == 1 and _is_numeric(self.runs.settings, self.x[0])

    @property
    def measure(self) -> str:
        return ", ".join(dict.fromkeys(title(metric.partition("_")[2]) for metric in self.metrics))

    @property
    def heading(self) -> str:
        sides = list(dict.fromkeys(metric.partition("_")[0] for metric in self.metrics))
        if sides == ["gap"]:
            return f"Train minus validation {self.measure}"
        return f"{' and '.join(sides).replace('valid', 'validation').capitalize()} {self.measure}"

    @property
    def slug(self) -> str:
        words = " ".join(
            [self.runs.settings[0].get("experiment", ""), self.subtitle, *self.metrics]
        )
        return re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")[:100]

    def of(self, metrics: Sequence[str]) -> "Chart":
        """With these metrics, and only the settings that have one."""
        kept = np.flatnonzero(np.any([self.runs.has(metric) for metric in metrics], axis=0))
        return replace(self, runs=self.runs.only(kept.tolist()), metrics=metrics)

    def excess(self) -> Iterator[tuple[list[str], int, str]]:
        """Each role that has more values than can be read: its keys, its limit, and its name."""
        roles = [(self.hue, MAX_SERIES, "colours"), (self.facet, MAX_PANELS, "panels")]
        for keys, most, noun in (
            roles if self.has_lines else [*roles, (self.x, MAX_DOT_ROWS, "rows")]
        ):
            if len(grouped(self.runs.settings, keys)[0]) > most:
                yield keys, most, noun


def title(metric: str) -> str:
    return _TITLES.get(metric, metric.replace("_", " "))


def chosen_chart(selection: Selection, x: Names, hue: Names, facet: Names, metric: Names) -> Chart:
    """A key that varies and is not named gets the colours if they are free, or else panels."""
    named = [selection.keys(names) for names in (x, hue, facet)]
    used = [key for keys in named for key in keys]
    if len(set(used)) < len(used):
        raise UsageError("--x, --hue and --facet must name different keys.")
    chart = _arranged(selection.runs, selection.other_keys(used), *named)
    chart = chart.of(selection.metrics(metric)[: None if metric else 1])
    if len(chart.metrics) > 2:
        raise UsageError("A plot shows one metric or two, such as train_auc,valid_auc.")
    for keys, most, noun in chart.excess():
        raise UsageError(
            f"{', '.join(keys)} would need over {most} {noun}. Narrow it with --where."
        )
    return chart


def report_charts(runs: Runs, headline: Sequence[str]) -> tuple[list[Chart], list[str]]:
    """The charts for one experiment, and a note on whatever they leave out."""
    charts, notes, whole = [], [], [runs]
    names, group = grouped(runs.settings, ["data"])
    # Scores on different data do not belong on one scale.
    if len(names) > 1 and len(varying(runs.settings)) > 1:
        whole = [runs.only(np.flatnonzero(group == i).tolist()) for i in range(len(names))]
    if len(whole) > MAX_CHARTS:
        notes.append(f"Only the first {MAX_CHARTS} of {len(whole):,} data sets are drawn.")
    for part in whole[:MAX_CHARTS]:
        chart = _arranged(_with_overfit(part), varying(part.settings), [], [], [])
        for keys, most, noun in list(chart.excess()):
            notes.append(f"Only the first {most} {noun} are drawn. `leakbench plot` draws others.")
            kept = np.flatnonzero(grouped(chart.runs.settings, keys)[1] < most)
            chart = replace(chart, runs=chart.runs.only(kept.tolist()))
        subtitle = describe(part.settings[0], ["data"] * (len(whole) > 1))
        charts += [
            replace(chart.of(m), subtitle=subtitle, has_references=True)
            for m in _metric_sets(chart, headline)
        ]
    return charts, notes


def _arranged(runs: Runs, rest: list[str], x: list[str], hue: list[str], facet: list[str]) -> Chart:
    """Give the keys in `rest` the roles that are still free."""
    x = x or _swept_number(runs.settings, rest)
    rest = [key for key in rest if key not in x]
    if not x:
        x = [key for key in rest if not describes_data(key)] or rest or ["encoder", "model"]
    elif not hue:
        hue = [key for key in rest if "." not in key and not describes_data(key)]
        hue = hue if len(grouped(runs.settings, hue)[0]) <= MAX_SERIES else hue[:1]
    if len(grouped(runs.settings, hue)[0]) > MAX_SERIES and set(hue) <= set(rest):
        hue = []
    return Chart(runs, x, hue, facet + [key for key in rest if key not in x + hue])


def _swept_number(settings: Sequence[Keys], keys: list[str]) -> list[str]:
    """The numeric key with the most values, if most settings have it."""
    counts = {}
    for key in keys:
        given = [setting[key] for setting in settings if key in setting]
        if _is_numeric(settings, key) and len(set(given)) > 1 and 2 * len(given) >= len(settings):
            counts[key] = len(set(given))
    return sorted(counts, key=lambda key: -counts[key])[:1]


def _is_numeric(settings: Sequence[Keys], key: str) -> bool:
    values = {setting[key] for setting in settings if key in setting}
    return "." in key and all(as_number(value) is not None for value in values)


def _with_overfit(runs: Runs) -> Runs:
    names = (name for name in ("auc", "rmse") if f"train_{name}" in runs.scores)
    gaps = {f"gap_{n}": runs.values(f"train_{n}") - runs.values(f"valid_{n}") for n in names}
    return replace(runs, scores=runs.scores | gaps)


def _metric_sets(chart: Chart, headline: Sequence[str]) -> Iterator[tuple[str, ...]]:
    known = [name for name, values in chart.runs.scores.items() if np.isfinite(values).any()]
    is_crowded = len(grouped(chart.runs.settings, chart.hue)[0]) > 3
    for name in dict.fromkeys(metric.partition("_")[2] for metric in headline):
        sides = tuple(metric for metric in (f"train_{name}", f"valid_{name}") if metric in known)
        yield from [(side,) for side in sides] if is_crowded else [sides] if sides else []
    extras = ("gap_auc", "gap_rmse", "valid_logloss", "train_internal_auc", "valid_level_rmse")
    yield from ((metric,) for metric in extras if metric in known and metric not in headline)
