"""One self-contained HTML page for a result."""

import base64
import math
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from leakbench.report.charts import choose_charts, title, with_overfit
from leakbench.report.console import number, visible
from leakbench.report.plots import Plotter, draw_differences
from leakbench.report.summary import summary_sheet
from leakbench.results import Figure, Result, Sheet
from leakbench.results.folder import add_files, check_writable, free_name
from leakbench.results.runs import Runs, describe, key_columns, varying

MAX_TABLE_ROWS = 500


class _Image(NamedTuple):
    slug: str
    about: str
    svg: bytes
    png: bytes

    @property
    def source(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


class _Section(NamedTuple):
    name: str
    images: list[_Image]
    notes: list[str]
    summary: tuple[Sheet, int]
    verdicts: tuple[Sheet, int]
    """A table, and how many of its columns name a row."""


def write_report(result: Result) -> Path:
    """Write report.html into the result's folder, and each figure into figures/."""
    check_writable(result.folder)
    runs = with_overfit(result.scores)
    published = [f for f in result.figures if not math.isnan(f.reproduced)]
    plotter = Plotter(runs, {(f.setting, f.metric): f.published for f in published})
    names = dict.fromkeys(setting.get("experiment", "") for setting in runs.settings)
    sections = [_section(name, runs, plotter, published) for name in names]
    standings, differences = None, []
    if ranking := result.ranking:
        header, rows = ranking.sheet()
        standings = Sheet(
            header, [[c if isinstance(c, str) else number(c, 4) for c in r] for r in rows]
        )
        differences = [
            _Image(
                "ranking", f"Differences under {name}", *draw_differences(own, title(ranking.loss))
            )
            for name, own in ranking.by_learner().items()
        ]

    files: dict[str, str | bytes] = {}
    for image in (*differences, *(image for section in sections for image in section.images)):
        files[free_name(result.folder, f"figures/{image.slug}.png", files)] = image.png
    templates = Environment(
        loader=PackageLoader("leakbench.report", "."),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
    )
    files["report.html"] = templates.get_template("page.html").render(
        result=result, sections=sections, ranking=standings, differences=differences
    )
    add_files(result.folder, files)
    return result.folder / "report.html"


def _section(name: str, runs: Runs, plotter: Plotter, published: list[Figure]) -> _Section:
    places = [i for i, keys in enumerate(runs.settings) if keys.get("experiment", "") == name]
    charts, notes = choose_charts(runs, places)
    images = [_Image(c.slug, f"{c.heading} {c.subtitle}", *plotter.draw(c)) for c in charts]
    settings = [runs.settings[i] for i in places]
    shared = [k for k in key_columns(settings)[1:] if len({s.get(k) for s in settings}) == 1]
    more = " summary.csv has the rest." if len(places) > MAX_TABLE_ROWS else ""
    notes.append(f"Mean ± standard error, with {describe(settings[0], shared)}.{more}")
    summary = summary_sheet(runs, places, runs.metrics, MAX_TABLE_ROWS)
    return _Section(
        name, images, notes, summary, _verdicts([f for f in published if f.setting in places])
    )


def _verdicts(figures: list[Figure]) -> tuple[Sheet, int]:
    keys = varying([figure.keys for figure in figures])
    rows = [
        [f.keys.get(key, "") for key in keys]
        + [f.metric, f.printed(f.published), number(f.reproduced, 4), f.verdict]
        for f in figures
    ]
    return Sheet([*keys, "metric", "published", "reproduced", "verdict"], rows), len(keys) + 1
