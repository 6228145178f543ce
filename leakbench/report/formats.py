"""One table of text for the terminal, Markdown, LaTeX or a page. Users' text stays text in each."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from leakbench.report.console import plain, say, show_table, visible

MAX_ROWS_SHOWN, MAX_COLUMNS_SHOWN = 400, 40


class Marked(str):
    """A cell that is the `best` of its kind, or `tied` with it."""

    mark: str


def marked(text: str, mark: str) -> str:
    if not mark:
        return text
    cell = Marked(text)
    cell.mark = mark
    return cell


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int
    """How many columns name a row. The others hold numbers."""
    notes: Sequence[str] = ()
    """In these, {best} and {tied} stand for the format's own marks."""

    def notes_for(self, form: str) -> list[str]:
        best, tied = _MARKS[form]
        return [note.replace("{best}", best).replace("{tied}", tied) for note in self.notes]

    def shortened(self) -> "Grid":
        """To what a person would read."""
        width, notes = self.names + MAX_COLUMNS_SHOWN, list(self.notes)
        if len(self.rows) > MAX_ROWS_SHOWN or len(self.header) > width:
            notes.append(
                f"Of {len(self.rows):,} rows by {len(self.header):,}, --format csv shows all."
            )
        rows = [row[:width] for row in self.rows[:MAX_ROWS_SHOWN]]
        return Grid(self.header[:width], rows, self.names, notes)


_MARKS = {
    "table": ("*", "~"),
    "markdown": ("Bold", "italics"),
    "latex": ("Bold", "underlining"),
    "html": ("Bold", "underlining"),
}


def show_grid(grid: Grid, form: str) -> None:
    if form != "table":
        print(_markdown(grid) if form == "markdown" else _latex(grid))
        return
    grid = grid.shortened()
    signs = {"best": "* ", "tied": "~ ", "": ""}

    def cell(text: str) -> Text | str:
        mark = getattr(text, "mark", "")
        return plain(signs[mark] + text, "bold" * (mark == "best")) if text else ""

    rows = [[*row[: grid.names], *map(cell, row[grid.names :])] for row in grid.rows]
    show_table("", grid.header, rows, grid.names)
    for note in grid.notes_for(form):
        say(note)


def markdown_text(text: str) -> str:
    """Underscores within a word mean nothing in Markdown, and stay as they are."""
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", visible(text)).replace("\n", " ")


def _markdown(grid: Grid) -> str:
    def line(row: Sequence[str], names: int) -> str:
        stars = ({"best": "**", "tied": "*"}.get(getattr(c, "mark", ""), "") for c in row)
        texts = (
            markdown_text(cell) if i < names or not _NUMERIC(cell) else cell
            for i, cell in enumerate(row)
        )
        return f"| {' | '.join(s + text + s for s, text in zip(stars, texts, strict=True))} |"

    rule = "|---" * grid.names + "|--:" * (len(grid.header) - grid.names) + "|"
    lines = [line(grid.header, len(grid.header)), rule, *(line(r, grid.names) for r in grid.rows)]
    return "\n".join([*lines, "", *(f"- {markdown_text(n)}" for n in grid.notes_for("markdown"))])


_NUMERIC = re.compile(r"[-+\d.e ±]*").fullmatch
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*-!?'"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {"`": r"\textasciigrave{}", '"': r"\texttt{\char34}", "\n": " "}
_LATEX_TABLE = str.maketrans(_LATEX)


def _latex(grid: Grid) -> str:
    """A plain `tabular`, which needs no package. Its notes are comments, for your caption."""

    def cell(text: str, is_name: bool) -> str:
        code = visible(text).translate(_LATEX_TABLE)
        code = code.replace("{-}", "$-$") if not is_name and _NUMERIC(text) else code
        command = {"best": "textbf", "tied": "underline"}.get(getattr(text, "mark", ""))
        return f"\\{command}{{{code}}}" if command else code

    def line(row: Sequence[str], names: int) -> str:
        return " & ".join(cell(text, i < names) for i, text in enumerate(row)) + r" \\"

    columns = "l" * grid.names + "r" * (len(grid.header) - grid.names)
    lines = [
        f"% {' '.join(visible(note).split()).replace('^', '')}" for note in grid.notes_for("latex")
    ]
    lines += [f"\\begin{{tabular}}{{{columns}}}", r"\hline", line(grid.header, len(grid.header))]
    lines += [r"\hline", *(line(row, grid.names) for row in grid.rows), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])
