"""A comparison as a terminal table, Markdown or CSV."""

import re
import sys
from typing import Any

import pandas as pd

from leakbench.report.console import number, say, show_table, visible
from leakbench.report.sweep import short_names
from leakbench.results.cells import csv_text
from leakbench.results.compare import Comparison
from leakbench.results.runs import Keys, describe, varying

MAX_ROWS = 400
_MAX_LISTED = 20


def show_comparison(comparison: Comparison, form: str) -> None:
    notes = [*comparison.notes, *_one_sided(comparison)]
    if form == "csv":
        table = comparison.table
        sys.stdout.write(
            csv_text(list(table), zip(*(table[c].tolist() for c in table), strict=True))
        )
        for line in (*notes, comparison.verdict):
            say(line, stderr=True)
        return

    shown = comparison.differences
    if len(shown) > MAX_ROWS:
        notes.append(f"{len(shown) - MAX_ROWS:,} rows are left out; --format csv has them all.")
        shown = shown.sort_values("differs", ascending=False, kind="stable").head(MAX_ROWS)
    settings = _keys(comparison.settings, shown["setting"])
    keys = varying(settings)
    header = ["metric", "A", "B", "B - A", "95% interval", ""]
    rows = [
        [*(setting.get(key, "") for key in keys), *_cells(row)]
        for setting, row in zip(settings, shown.itertuples(), strict=True)
    ]
    if form == "markdown":
        lines = [f"| {' | '.join(map(_markdown, row))} |" for row in [[*keys, *header], *rows]]
        lines.insert(1, "|---" * (len(keys) + len(header)) + "|")
        ending = [f"- {_markdown(note)}" for note in notes]
        print("\n".join([*lines, "", *ending, "", _markdown(comparison.verdict)]))
        return

    show_table("", [*short_names(keys), *header], rows, len(keys))
    for note in notes:
        say(note)
    say(comparison.verdict, "bold green" if comparison.same else "bold red")


def _cells(row: Any) -> list[str]:
    interval = f"{number(row.ci_low, 4, '+')} to {number(row.ci_high, 4, '+')}"
    return [
        row.metric,
        number(row.a, 4),
        number(row.b, 4),
        number(row.difference, 4, "+"),
        "" if pd.isna(row.ci_low) else interval,
        "differs" if row.differs else "",
    ]


def _one_sided(comparison: Comparison) -> list[str]:
    sides = {"A": comparison.only_a, "B": comparison.only_b}
    listed = {side: _keys(comparison.settings, rows[:_MAX_LISTED]) for side, rows in sides.items()}
    shared = _keys(comparison.settings, comparison.differences["setting"].head(MAX_ROWS))
    keys = varying(shared + listed["A"] + listed["B"])
    lines = []
    for side, rows in sides.items():
        lines += [f"Only in {side}: {describe(setting, keys)}" for setting in listed[side]]
        if len(rows) > _MAX_LISTED:
            lines.append(f"Only in {side}: {len(rows) - _MAX_LISTED:,} more settings")
    return lines


def _keys(settings: pd.DataFrame, rows: Any) -> list[Keys]:
    records = settings.iloc[rows].to_dict("records")
    return [{key: value for key, value in record.items() if value} for record in records]


def _markdown(text: str) -> str:
    """Underscores within a word mean nothing in Markdown, and stay as they are."""
    return re.sub(r"[\\`*\[\]<|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text)).replace(
        "\n", " "
    )
