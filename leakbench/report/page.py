"""One self-contained HTML page for a result."""

import base64
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.figure import Figure

from leakbench.analysis.leaderboard import Board, boards
from leakbench.analysis.pivot import pivot
from leakbench.analysis.selection import select
from leakbench.report.charts import report_charts, title
from leakbench.report.console import number, visible
from leakbench.report.figures import saved, style
from leakbench.report.formats import Grid
from leakbench.report.leaderboard import board_grid, board_title
from leakbench.report.plots import Published, draw_board, draw_chart, draw_differences
from leakbench.report.summary import published_grid, summary_grid, tally
from leakbench.report.tables import pivot_grid
from leakbench.results import Result, Runs, Verdict
from leakbench.results.folder import add_files, check_writable, free_name
from leakbench.results.runs import describe, grouped, key_columns, varying

MAX_TABLE_ROWS = 500
_MOST_LEADING = 200  # settings; past that, one table is no answer


class Image(NamedTuple):
    slug: str
    about: str
    inches: float
    png: bytes
    source: str

    @classmethod
    def of(cls, slug: str, about: str, figure: Figure) -> "Image":
        png, svg = saved(figure, "png"), base64.b64encode(saved(figure, "svg")).decode()
        return cls(slug, about, figure.get_figwidth(), png, f"data:image/svg+xml;base64,{svg}")


class _Section(NamedTuple):
    name: str
    images: list[Image]
    notes: list[str]
    summary: Grid


def render(template: str, **values: object) -> str:
    templates = Environment(
        loader=PackageLoader("leakbench.report"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
    )
    templates.globals["verdicts"] = list(Verdict)
    return templates.get_template(template).render(values)


def write_report(result: Result) -> Path:
    """Write report.html into the result's folder, and each figure into figures/."""
    check_writable(result.folder)
    runs, ranking, standings = result.scores, result.ranking, boards(result)
    published = {(frozenset(f.keys.items()), f.metric): f.published for f in result.figures}
    names, group = grouped(runs.settings, ["experiment"])
    parts = (runs.only(np.flatnonzero(group == i).tolist()) for i in range(len(names)))
    with style():
        sections = [_section(part, result.headline, published) for part in parts]
        differences = (
            [
                Image.of(
                    "ranking",
                    f"Differences under {name}",
                    draw_differences(own, title(ranking.loss)),
                )
                for name, own in ranking.by_learner().items()
            ]
            if ranking
            else [
                Image.of("leaderboard", board_title(board), draw_board(board))
                for board in standings
            ]
        )

    files: dict[str, str | bytes] = {}
    for image in (*differences, *(image for section in sections for image in section.images)):
        files[free_name(result.folder, f"figures/{image.slug}.png", files)] = image.png
    answer = ranking.notes if ranking else [tally(result.figures)] if result.figures else []
    files["report.html"] = render(
        "report.html",
        result=result,
        answer=answer,
        leading=list(_leading(result, standings)),
        differences=differences,
        sections=sections,
    )
    add_files(result.folder, files)
    return result.folder / "report.html"


def _leading(result: Result, standings: list[Board]) -> Iterator[tuple[str, Grid]]:
    """The tables that answer what the sweep asked, each with its title."""
    if result.ranking:
        header, rows = result.ranking.sheet()
        texts = [[c if isinstance(c, str) else number(c, 4) for c in row] for row in rows]
        yield "", Grid(header, texts, 2)
    elif standings:
        yield from ((board_title(board), board_grid(board)) for board in standings)
    elif result.tables:
        for table in result.tables.values():
            yield table.title, published_grid(table, MAX_TABLE_ROWS)
    elif figures := [f for f in result.figures if not math.isnan(f.reproduced)]:
        # A result of format 1 holds its figures, but not their layout.
        keys = varying([figure.keys for figure in figures])
        texts = [
            [f.keys.get(key, "") for key in keys]
            + [f.metric, f.printed(f.published), number(f.reproduced, 4), f.verdict]
            for f in figures
        ]
        yield (
            "",
            Grid([*keys, "metric", "published", "reproduced", "verdict"], texts, len(keys) + 1),
        )
    elif 0 < len(result.scores.settings) <= _MOST_LEADING:
        selection = select([result])
        metrics = selection.metrics(None)
        side = "Validation" if metrics[0].startswith("valid_") else "Train"
        names = " and ".join(title(metric.partition("_")[2]) for metric in metrics)
        yield f"{side} {names}", pivot_grid(pivot(selection, None, None, metrics))


def _section(runs: Runs, headline: list[str], published: Published) -> _Section:
    charts, notes = report_charts(runs, headline)
    images = [
        Image.of(c.slug, f"{c.heading} {c.subtitle}", draw_chart(c, published)) for c in charts
    ]
    first, keys = runs.settings[0], key_columns(runs.settings)[1:]
    shared = [k for k in keys if all(s.get(k) == first.get(k) for s in runs.settings)]
    notes.append(f"With {describe(first, shared)}:")
    summary = summary_grid(runs, runs.metrics, MAX_TABLE_ROWS)
    return _Section(first.get("experiment", ""), images, notes, summary)
