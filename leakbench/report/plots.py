"""Draw a chart, or a ranking's differences. Call these within `style()`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator, NullLocator

from leakbench._utils.arrays import Array, Ints
from leakbench.analysis.leaderboard import Board
from leakbench.report.charts import MAX_DOT_ROWS, Chart
from leakbench.report.console import visible
from leakbench.report.figures import COLOURS, shortened
from leakbench.results import Standing
from leakbench.results.runs import grouped, label, values_of
from leakbench.results.theory import expected_train_auc

Published = Mapping[tuple[frozenset[tuple[str, str]], str], float]
"""By a setting's keys and a metric."""

_KEYS_LAST = ("published", "formula", "chance", "Bayes AUC")
_MAX_POINTS = 1_000
_PUBLISHED: dict[str, Any] = {"marker": "x", "color": "black", "linestyle": "", "zorder": 5}
_EXPECTED: dict[str, Any] = _PUBLISHED | {"marker": "_", "markersize": 16}


def draw_chart(chart: Chart, published: Published | None = None) -> Figure:
    return _Drawing(chart, published or {}).figure()


class _Drawing:
    def __init__(self, chart: Chart, published: Published) -> None:
        self._chart, self._runs, self._published = chart, chart.runs, published
        self._has_lines, self._legend = chart.has_lines, dict[str, Line2D]()
        settings = chart.runs.settings
        self._estimates = {metric: chart.runs.estimate(metric) for metric in chart.metrics}
        self._series, self._colour = self._labels(chart.hue)
        if self._has_lines:
            self._at = np.array([float(text or "nan") for (text,) in values_of(settings, chart.x)])
        else:
            self._rows, rows = self._labels(chart.x)
            self._at = 1.0 * rows

    def figure(self) -> Figure:
        panels, chart = self._panels(), self._chart
        across = len(panels) if len(panels) <= 3 else min(math.ceil(len(panels) ** 0.5), 4)
        down, dots = math.ceil(len(panels) / across), 1 + 0.4 * (len(self._series) - 1)
        height = 2.7 if self._has_lines else 0.8 + 0.36 * len(self._rows) * dots
        width = 5.2 if across == 1 else 1 + 2.9 * across
        figure = Figure(
            (width, 1.1 + 0.08 * len(self._series) + height * down), layout="constrained"
        )
        # Scores on different data do not belong on one scale.
        is_one_scale = "data" not in chart.facet and "data.path" not in chart.facet
        shared: dict[str, Any] = {
            "sharex": self._has_lines or is_one_scale,
            "sharey": not self._has_lines or is_one_scale,
        }
        grid = figure.subplots(down, across, squeeze=False, **shared).ravel()
        for axes, (name, places) in zip(grid, panels.items(), strict=False):
            self._panel(axes, places)
            axes.set_title(shortened(name, 34) if len(panels) > 1 else "", fontsize=10)
        for i, axes in enumerate(grid):
            axes.set_visible(i < len(panels))
            self._label_axes(axes, is_left=i % across == 0, is_bottom=i + across >= len(panels))
        heading = [chart.heading, *filter(None, [shortened(chart.subtitle, 54)])]
        figure.suptitle("\n".join(map(visible, heading)), fontsize=11)
        if self._legend:
            columns = (2 if max(map(len, self._legend)) > 18 else 3) + across - 1
            labels = sorted(self._legend, key=lambda name: name in _KEYS_LAST)
            handles = [self._legend[name] for name in labels]
            figure.legend(handles, labels, loc="outside lower center", ncols=columns)
        return figure

    def _labels(self, keys: list[str]) -> tuple[list[str], Ints]:
        values, group = grouped(self._runs.settings, keys)
        named = ({k: v for k, v in zip(keys, own, strict=True) if v} for own in values)
        return [label(setting, keys) if setting else "" for setting in named], group

    def _panels(self) -> dict[str, Ints]:
        """Settings that lack the panels' parameter are a reference in each."""
        names, group = self._labels(self._chart.facet)
        everywhere = group == names.index("") if "" in names else np.zeros(len(group), bool)
        panels = {n: np.flatnonzero((group == i) | everywhere) for i, n in enumerate(names) if n}
        return panels or {"": np.arange(len(group))}

    def _panel(self, axes: Axes, places: Ints) -> None:
        metrics = self._chart.metrics
        lanes = [(series, metric) for series in range(len(self._series)) for metric in metrics]
        for lane, (series, metric) in enumerate(lanes):
            own = places[self._colour[places] == series]
            look, found = self._look(series, metric), self._estimates[metric]
            mean, margin, colour = found.mean, found.margin(), look["color"]
            if self._has_lines:
                for i in own[np.isnan(self._at[own])]:
                    axes.axhline(mean[i], color=colour, linestyle=look["linestyle"])
                own = own[np.argsort(self._at[own])][: np.count_nonzero(~np.isnan(self._at[own]))]
                at, low, high = self._at[own], (mean - margin)[own], (mean + margin)[own]
                axes.fill_between(at, low, high, color=colour, alpha=0.15, lw=0)
                look["marker"] = "" if len(own) > 30 else "o"
                axes.plot(at, mean[own], **look)
            else:
                at = self._at[own] + (lane - (len(lanes) - 1) / 2) * 0.6 / len(lanes)
                axes.hlines(at, (mean - margin)[own], (mean + margin)[own], color=colour)
                axes.plot(mean[own], at, **look)
            self._details(axes, at, own, metric, colour)
        self._references(axes, places)

    def _look(self, series: int, metric: str) -> dict[str, Any]:
        """The first of two metrics is hollow and dashed. Without a hue, it has its own colour."""
        metrics, has_hue = self._chart.metrics, len(self._series) > 1
        is_hollow = len(metrics) > 1 and metric == metrics[0]
        colour = COLOURS[series if has_hue else is_hollow]
        line = ("--" if is_hollow else "-") if self._has_lines else ""
        look: dict[str, Any] = {"color": colour, "marker": "o", "linestyle": line, "zorder": 3}
        look["markerfacecolor"] = "white" if is_hollow else colour
        if has_hue:
            self._legend[shortened(self._series[series] or "default")] = Line2D(
                [], [], color=colour
            )
        if len(metrics) > 1 and series == len(self._series) - 1:
            grey: dict[str, Any] = {
                "color": "#555555",
                "markerfacecolor": "white" if is_hollow else "#555555",
            }
            side, _, name = metric.replace("valid_", "validation_").partition("_")
            is_one_measure = "," not in self._chart.measure
            self._legend[side if is_one_measure else visible(f"{side} {name}")] = Line2D(
                [], [], **look | (grey if has_hue else {})
            )
        return look

    def _details(self, axes: Axes, at: Array, places: Ints, metric: str, colour: str) -> None:
        """Each seed's score, the published figures, and what a formula expects."""
        runs, order = self._runs, 1 if self._has_lines else -1
        position = np.full(len(runs.settings), np.nan)
        position[places] = at
        trials = np.flatnonzero(~np.isnan(position[runs.setting]))
        trials = trials[:: 1 + len(trials) // _MAX_POINTS]
        points = (position[runs.setting[trials]], runs.values(metric)[trials])
        axes.plot(*points[::order], ".", color=colour, alpha=0.25, markersize=4, markeredgewidth=0)
        for i in places if len(places) <= 100 and self._chart.has_references else ():
            setting = runs.settings[i]
            published = self._published.get((frozenset(setting.items()), metric))
            expected = expected_train_auc(setting) if metric == "train_auc" else None
            for name, value, look in (
                ("published", published, _PUBLISHED),
                ("formula", expected, _EXPECTED),
            ):
                if value is not None:
                    (self._legend[name],) = axes.plot(*(position[i], value)[::order], **look)

    def _references(self, axes: Axes, places: Ints) -> None:
        rule, metrics = axes.axhline if self._has_lines else axes.axvline, self._chart.metrics
        if metrics[0].startswith("gap"):
            rule(0, color="#888888", linewidth=1)
        elif metrics[0].endswith("_auc") and self._chart.has_references:
            self._legend["chance"] = rule(0.5, color="#888888", linewidth=1)
        if "valid_auc" in metrics and self._chart.has_references:
            best = self._runs.estimate("valid_bayes_auc").mean[places]
            if np.ptp(best) < 0.002:  # false for NaN
                self._legend["Bayes AUC"] = rule(best.mean(), color="black", linestyle=":")

    def _label_axes(self, axes: Axes, is_left: bool, is_bottom: bool) -> None:
        measure = visible(self._chart.measure)
        axes.tick_params(labelbottom=is_bottom or not self._has_lines)
        if self._has_lines:
            _scale(axes, np.unique(self._at[~np.isnan(self._at)]).tolist())
            axes.set(xlabel=visible(self._chart.x[0]) * is_bottom, ylabel=measure * is_left)
        else:
            axes.set_yticks(
                range(len(self._rows)), [shortened(n or "default", 26) for n in self._rows]
            )
            axes.set(xlabel=measure * is_bottom, ylim=(len(self._rows) - 0.5, -0.5))
            axes.locator_params(axis="x", nbins=5)


def draw_differences(standings: list[Standing], measure: str) -> Figure:
    """A ranking's paired differences. The leaky encoders would dwarf the rest, and are left out."""
    safe = [standing for standing in standings if standing.verdict != "leaks"][:MAX_DOT_ROWS]
    figure = Figure((5.2, 1.4 + 0.36 * len(safe)), layout="constrained")
    axes, y = figure.add_subplot(), np.arange(len(safe))
    axes.axvline(0, color="#888888", linewidth=1)
    axes.hlines(y, [s.ci_low for s in safe], [s.ci_high for s in safe], color=COLOURS[0])
    axes.plot([s.difference for s in safe], y, "o", color=COLOURS[0])
    axes.set_yticks(y, [shortened(s.encoder) for s in safe])
    axes.set(xlabel=f"validation {measure} against the best", ylim=(len(safe), -1))
    axes.locator_params(axis="x", nbins=5)
    figure.suptitle(f"Safe encoders under {shortened(standings[0].learner)}", fontsize=11)
    return figure


def draw_board(board: Board) -> Figure:
    """Loss against time. The scale is linear within 5% of the baseline, and logarithmic beyond."""
    figure = Figure((6.4, 4.4), layout="constrained")
    axes = figure.add_subplot()
    axes.axhline(0, color="#888888", linewidth=1)
    for i, place in enumerate(board.places[:MAX_DOT_ROWS]):
        axes.errorbar(
            place.seconds,
            place.change,
            np.nan_to_num(place.margin),
            fmt="osD^vPX"[i % 7],
            color=COLOURS[i % len(COLOURS)],
            elinewidth=1,
            label=shortened(place.name),
        )
    axes.set(xscale="log", xlabel="mean seconds a trial", ylabel="change in loss, %")
    axes.set_yscale("symlog", linthresh=5, linscale=2)
    axes.yaxis.set_major_locator(FixedLocator([-50, -20, -10, -5, -2, 0, 2, 5, 10, 20, 50, 200]))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right center", frameon=False)
    figure.suptitle(
        shortened(board.learner) + f", against {shortened(board.baseline)}", fontsize=11
    )
    return figure


def _scale(axes: Axes, ticks: list[float]) -> None:
    """Logarithmic where the values crowd toward zero."""
    positive = [tick for tick in ticks if tick > 0]
    spread_out = len(positive) > 1 and positive[-1] >= 10 * positive[0] and ticks[0] >= 0
    if spread_out and np.median(ticks) < ticks[-1] / 3:
        if ticks[0]:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=positive[0])
    if len(ticks) <= 8:
        axes.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
