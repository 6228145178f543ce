"""One self-contained HTML page for a result folder."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from leakbench.data.files import read_cells
from leakbench.errors import UsageError
from leakbench.report.charts import choose_charts, title, with_gaps
from leakbench.report.console import number, visible, with_error
from leakbench.report.plots import Plotter, Published, draw_differences
from leakbench.results.cells import as_number, unguarded
from leakbench.results.folder import add_files, check_writable, free_name
from leakbench.results.reading import canonical, read_result
from leakbench.results.runs import Runs, describe, key_columns, varying

MAX_TABLE_ROWS = 500


def write_report(folder: Path) -> Path:
    """Write report.html, and each figure into figures/."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a result folder.")
    stored = read_result(folder)
    check_writable(folder)
    runs = with_gaps(stored.runs())
    published = _published_rows(folder, runs)
    plotter = Plotter(runs, _published_values(published))

    figures: list[tuple[str, bytes]] = []
    body = [f"<h1>leakbench report</h1><p><code>{_text(stored.manifest.get('command', ''))}</code>"]
    body.append(
        f"<p>{len(runs):,} trials. Markers are means over seeds, bands and bars are 95% "
        "intervals, and faint dots are single seeds."
    )
    body += _gaps(folder, stored.manifest.get("skipped", {}))
    body += _ranking(folder, stored.manifest.get("ranking", []), figures)
    experiments: dict[str, list[int]] = {}
    for i, setting in enumerate(runs.settings):
        experiments.setdefault(setting.get("experiment", ""), []).append(i)
    for experiment, places in experiments.items():
        body.append(f"<h2>{_text(experiment)}</h2>" if experiment != "custom" else "")
        body += _charts(runs, places, plotter, figures)
        body += _summary(runs, places)
        body += _verdicts(runs, [row for row in published if row["place"] in places])
    versions = stored.manifest.get("versions", {})
    body.append(f"<footer>{_text(', '.join(f'{k} {v}' for k, v in versions.items()))}</footer>")

    template = files("leakbench.report").joinpath("page.html").read_text("utf-8")
    named: dict[str, str | bytes] = {}
    for slug, png in figures:
        named[free_name(folder, f"figures/{slug}.png", named)] = png
    add_files(folder, named | {"report.html": template.replace("$body", "\n".join(body))})
    return folder / "report.html"


def _charts(
    runs: Runs, places: list[int], plotter: Plotter, figures: list[tuple[str, bytes]]
) -> list[str]:
    charts, notes = choose_charts(runs, places)
    tags = []
    for chart in charts:
        about = f"{chart.heading} {chart.subtitle}"
        tags.append(_image(chart.slug, about, plotter.draw(chart), figures))
    return ['<div class="figures">', *tags, "</div>", *(f"<p>{_text(note)}" for note in notes)]


def _image(
    slug: str, about: str, images: tuple[bytes, bytes], figures: list[tuple[str, bytes]]
) -> str:
    """The tag for the SVG. The PNG goes into `figures`."""
    figures.append((slug, images[1]))
    source = f"data:image/svg+xml;base64,{base64.b64encode(images[0]).decode()}"
    return f'<img alt="{_text(about)}" src="{source}">'


def _ranking(folder: Path, notes: list[str], figures: list[tuple[str, bytes]]) -> list[str]:
    if not (folder / "ranking.csv").is_file():
        return []
    places = read_cells(folder / "ranking.csv", "verdict").frame.map(unguarded)
    measures = list(places.columns[2:-1])
    places[measures] = places[measures].replace("", "nan").astype(float)
    rows = places.map(lambda cell: cell if isinstance(cell, str) else number(cell, 4))
    body = ["<h2>Ranking</h2>", *(f"<p>{_text(note)}" for note in notes)]
    body += [_table(list(places), rows.to_numpy().tolist(), 2), '<div class="figures">']
    for learner, own in places.groupby("learner", sort=False):
        images = draw_differences(own, learner, title(measures[1].removeprefix("valid_")))
        body.append(_image("ranking", f"Differences under {learner}", images, figures))
    body.append("</div>")
    if (folder / "pipeline.py").is_file():
        body.append(f"<pre>{_text((folder / 'pipeline.py').read_text('utf-8'))}</pre>")
    return body


def _summary(runs: Runs, places: list[int]) -> list[str]:
    settings = [runs.settings[i] for i in places]
    keys = varying(settings)
    shared = [
        key
        for key in key_columns(settings)[1:]
        if all(setting.get(key) == settings[0].get(key) for setting in settings)
    ]
    found = {metric: runs.estimate(metric) for metric in runs.metrics}
    found = {metric: e for metric, e in found.items() if not pd.isna(e.mean[places]).all()}
    rows = (
        [runs.settings[i].get(key, "") for key in keys]
        + [str(runs.counts[i])]
        + [with_error(e.mean[i], e.stderr[i]) for e in found.values()]
        for i in places[:MAX_TABLE_ROWS]
    )
    more = " summary.csv has the rest." if len(places) > MAX_TABLE_ROWS else ""
    caption = f"Mean ± standard error, with {describe(settings[0], shared)}.{more}"
    return [f"<p>{_text(caption)}", _table([*keys, "n", *found], rows, len(keys))]


def _published_rows(folder: Path, runs: Runs) -> list[dict[str, Any]]:
    """The rows of published.csv whose setting was run, each with its `place`."""
    if not (folder / "published.csv").is_file():
        return []
    frame = read_cells(folder / "published.csv", "verdict").frame
    keys = list(frame.columns[: frame.columns.get_loc("metric")])
    frame[keys] = frame[keys].apply(canonical)
    place = {frozenset(setting.items()): i for i, setting in enumerate(runs.settings)}
    rows = [
        row | {"place": place.get(frozenset((key, row[key]) for key in keys if row[key]))}
        for row in frame.to_dict("records")
    ]
    return [row for row in rows if row["place"] is not None and row["reproduced"]]


def _published_values(rows: list[dict[str, Any]]) -> Published:
    values = {(row["place"], row["metric"]): as_number(row["published"]) for row in rows}
    return {key: value for key, value in values.items() if value is not None}


def _verdicts(runs: Runs, rows: list[dict[str, Any]]) -> list[str]:
    if not rows:
        return []
    keys = varying([runs.settings[row["place"]] for row in rows])
    cells = (
        [row[key] for key in (*keys, "metric", "published")]
        + [number(float(row["reproduced"]), 4), row["verdict"]]
        for row in rows
    )
    header = [*keys, "metric", "published", "reproduced", "verdict"]
    return ["<h3>Published figures</h3>", _table(header, cells, len(keys) + 1)]


def _gaps(folder: Path, skipped: dict[str, str]) -> list[str]:
    """What the sweep asked for and the result lacks."""
    notes = [f"Skipped {pair}: {reason}." for pair, reason in skipped.items()]
    if (folder / "failures.csv").is_file():
        causes = read_cells(folder / "failures.csv", "cause").frame["cause"]
        notes.append(f"{len(causes):,} trials failed, such as with: {unguarded(causes[0])}")
    return [f'<p class="note">{_text(note)}' for note in notes]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], names: int) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        kinds = (f'<{tag} class="name">' if i < names else f"<{tag}>" for i in range(len(cells)))
        return "<tr>" + "".join(kind + _text(cell) for kind, cell in zip(kinds, cells, strict=True))

    lines = "\n".join([line("th", header), *(line("td", row) for row in rows)])
    return f'<div class="scroll" tabindex="0"><table>{lines}</table></div>'


def _text(text: object) -> str:
    return escape(visible(text))
