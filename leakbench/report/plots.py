"""Draw a chart, as SVG for the page and as PNG for anywhere else."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from leakbench._utils.arrays import Array
from leakbench.report.charts import MAX_DOT_ROWS, Chart
from leakbench.report.console import visible
from leakbench.results import Runs, Standing
from leakbench.results.theory import expected_train_auc

Published = dict[tuple[int | None, str], float]
"""By setting and metric."""

# Okabe and Ito's colours, which stay apart for the colour-blind, and three more.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"]
COLOURS += ["#56B4E9", "#332288", "#882255", "#999933", "#555555"]
_CJK_FONTS = ["Noto Sans CJK JP", "Hiragino Sans", "PingFang SC", "Yu Gothic", "Microsoft YaHei"]
_MAX_POINTS = 1_000


@contextmanager
def style() -> Iterator[None]:
    fonts = ["DejaVu Sans", *(font for font in _CJK_FONTS if font in get_font_names())]
    settings: Any = {
        "font.family": [*fonts, "sans-serif"],
        "text.parse_math": False,  # a $ in a user's text is a dollar
        "svg.fonttype": "none",  # the browser has fonts for every script
        "svg.hashsalt": "leakbench",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.color": "#ececec",
        "axes.axisbelow": True,
        "axes.titlesize": 11,
        "legend.frameon": False,
        "legend.fontsize": 9,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def images(figure: Figure) -> tuple[bytes, bytes]:
    svg, png = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    figure.set_layout_engine("none")  # laid out once
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue(), png.getvalue()


class Plotter:
    def __init__(self, runs: Runs, published: Published) -> None:
        self._runs, self._published = runs, published
        self._estimate = cache(runs.estimate)
        self._interval = cache(lambda metric: self._estimate(metric).interval())

    def draw(self, chart: Chart) -> tuple[bytes, bytes]:
        with style():
            rows = len(chart.series)
            height = 3.7 + 0.11 * rows if chart.x else 1.9 + 0.36 * rows
            figure = Figure((5.2, height), layout="constrained")
            axes = figure.add_subplot()
            handles = self._lines(axes, chart) if chart.x else self._dots(axes, chart)
            handles += self._references(axes, chart)
            subtitle = textwrap.wrap(visible(chart.subtitle), 54, max_lines=2)
            figure.suptitle("\n".join([chart.heading, *subtitle]), fontsize=11)
            if handles:
                labels = [str(handle.get_label()) for handle in handles]
                columns = 2 if max(map(len, labels)) > 18 else 3
                figure.legend(handles, labels, loc="outside lower center", ncols=columns)
            return images(figure)

    def _lines(self, axes: Axes, chart: Chart) -> list[Line2D]:
        key, settings = chart.x or "", self._runs.settings
        handles, ticks = [], set()
        for colour, (name, members) in zip(COLOURS, chart.series.items(), strict=False):
            handles.append(Line2D([], [], color=colour, label=_shortened(name)))
            swept = sorted((float(settings[i][key]), i) for i in members if key in settings[i])
            ticks |= {x for x, _ in swept}
            for metric in chart.metrics:
                look = _look(metric, chart, colour)
                mean, (low, high) = self._estimate(metric).mean, self._interval(metric)
                for i in (i for i in members if key not in settings[i]):
                    axes.axhline(mean[i], color=colour, linestyle=look["linestyle"])
                x, places = np.array([x for x, _ in swept]), [i for _, i in swept]
                if len(places) > 30:
                    look["marker"] = ""
                axes.fill_between(x, low[places], high[places], color=colour, alpha=0.15, lw=0)
                axes.plot(x, mean[places], **look)
                self._details(axes, x, places, metric, colour, across=False)
        _scale(axes, sorted(ticks))
        axes.set(xlabel=visible(key), ylabel=chart.measure)
        return handles + _side_handles(chart)

    def _dots(self, axes: Axes, chart: Chart) -> list[Line2D]:
        places = [members[0] for members in chart.series.values()]
        handles = []
        for number, metric in enumerate(chart.metrics):
            colour = COLOURS[metric.startswith("train")]
            look: dict[str, Any] = _look(metric, chart, colour) | {"linestyle": ""}
            y = np.arange(len(places)) + 0.3 * (number - (len(chart.metrics) - 1) / 2)
            low, high = self._interval(metric)
            axes.hlines(y, low[places], high[places], color=colour)
            side = "train" if metric.startswith("train") else "validation"
            handles += axes.plot(self._estimate(metric).mean[places], y, label=side, **look)
            self._details(axes, y, places, metric, colour, across=True)
        axes.set_yticks(range(len(places)), [_shortened(name, 26) for name in chart.series])
        axes.set(xlabel=chart.measure, ylim=(len(places) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=6)
        return handles if len(handles) > 1 else []

    def _details(
        self, axes: Axes, at: Array, places: list[int], metric: str, colour: str, across: bool
    ) -> None:
        """Each seed's score, and the published figures."""
        runs, order = self._runs, -1 if across else 1
        position = np.full(len(runs.settings), np.nan)
        position[places] = at
        trials = np.flatnonzero(np.isin(runs.setting, places))
        trials = trials[:: 1 + len(trials) // _MAX_POINTS]
        points = (position[runs.setting[trials]], runs.values(metric)[trials])
        axes.plot(*points[::order], ".", color=colour, alpha=0.25, markersize=4, markeredgewidth=0)
        for i in (i for i in places if (i, metric) in self._published):
            axes.plot(*(position[i], self._published[i, metric])[::order], **_PUBLISHED)
        for i, value in self._expected(places, metric).items():
            axes.plot(*(position[i], value)[::order], **_EXPECTED)

    def _expected(self, places: list[int], metric: str) -> dict[int, float]:
        if metric != "train_auc" or len(places) > 100:
            return {}
        found = {i: expected_train_auc(self._runs.settings[i]) for i in places}
        return {i: value for i, value in found.items() if value is not None}

    def _references(self, axes: Axes, chart: Chart) -> list[Line2D]:
        rule = axes.axhline if chart.x else axes.axvline
        places = [i for members in chart.series.values() for i in members]
        handles = []
        if chart.metrics[0].startswith("gap"):
            rule(0, color="#888888", linewidth=1)
        elif chart.metrics[0].endswith("auc"):
            handles.append(rule(0.5, color="#888888", linewidth=1, label="chance"))
        if "valid_auc" in chart.metrics:
            best = self._estimate("valid_bayes_auc").mean[places]
            if np.ptp(best) < 0.002:  # false for NaN
                handles.append(rule(best.mean(), color="black", linestyle=":", label="Bayes AUC"))
        if any((i, metric) in self._published for i in places for metric in chart.metrics):
            handles.append(Line2D([], [], label="published", **_PUBLISHED))
        if any(self._expected(places, metric) for metric in chart.metrics):
            handles.append(Line2D([], [], label="formula", **_EXPECTED))
        return handles


def draw_differences(standings: list[Standing], measure: str) -> tuple[bytes, bytes]:
    """A ranking's paired differences. The leaky encoders would dwarf the rest, and are left out."""
    safe = [standing for standing in standings if standing.verdict != "leaks"][:MAX_DOT_ROWS]
    with style():
        figure = Figure((5.2, 1.4 + 0.36 * len(safe)), layout="constrained")
        axes, y = figure.add_subplot(), np.arange(len(safe))
        axes.axvline(0, color="#888888", linewidth=1)
        axes.hlines(y, [s.ci_low for s in safe], [s.ci_high for s in safe], color=COLOURS[0])
        axes.plot([s.difference for s in safe], y, "o", color=COLOURS[0])
        axes.set_yticks(y, [_shortened(s.encoder) for s in safe])
        axes.set(xlabel=f"validation {measure} above the best", ylim=(len(safe), -1))
        axes.locator_params(axis="x", nbins=5)
        figure.suptitle(f"Safe encoders under {_shortened(standings[0].learner)}", fontsize=11)
        return images(figure)


_PUBLISHED: dict[str, Any] = {"marker": "x", "color": "black", "linestyle": "", "zorder": 5}


_EXPECTED: dict[str, Any] = _PUBLISHED | {"marker": "_", "markersize": 16}


def _look(metric: str, chart: Chart, colour: str) -> dict[str, Any]:
    hollow = metric.startswith("train") and len(chart.metrics) > 1
    return {
        "color": colour,
        "marker": "o",
        "linestyle": "--" if hollow else "-",
        "markerfacecolor": "white" if hollow else colour,
        "zorder": 3,
    }


def _side_handles(chart: Chart) -> list[Line2D]:
    if len(chart.metrics) == 1:
        return []
    names = zip(chart.metrics, ("train", "validation"), strict=True)
    return [Line2D([], [], label=name, **_look(metric, chart, "#555555")) for metric, name in names]


def _scale(axes: Axes, ticks: list[float]) -> None:
    """Logarithmic where the values crowd toward zero."""
    positive = [tick for tick in ticks if tick > 0]
    spread_out = len(positive) > 1 and positive[-1] >= 10 * positive[0] and ticks[0] >= 0
    if spread_out and np.median(ticks) < ticks[-1] / 3:
        if ticks[0]:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=positive[0])
    if len(ticks) <= 10:
        axes.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())


def _shortened(text: str, width: int = 28) -> str:
    return textwrap.fill(visible(text), width, max_lines=2, placeholder="…")
