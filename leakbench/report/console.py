"""Terminal output. All of it goes through `plain`, so a user's text is never read as markup."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: object) -> str:
    """Control characters spelled out, so that they cannot steer a terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))


def plain(text: object, style: str = "") -> Text:
    return Text(visible(text), style)


def say(text: object = "", style: str = "", *, stderr: bool = False) -> None:
    Console(stderr=stderr).print(plain(text, style), soft_wrap=True)


def show_table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    names: int = 1,
    sections: Sequence[str] = (),
) -> None:
    """The first `names` columns hold text, and the others numbers.

    `sections` gives each row a heading, which is shown above it wherever it changes.
    """
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(header):
        justify: Any = "left" if position < names else "right"
        table.add_column(plain(heading), overflow="fold", justify=justify)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    console = Console()
    if sections or not (console.is_terminal or console.is_jupyter):
        console.width = 10_000  # a file has no edge to wrap at, and sections need a line a row
    if title:
        say(title, "bold")
    if not any(sections):
        console.print(table, "")
        return
    with console.capture() as captured:
        console.print(table)
    heading, rule, *lines = captured.get().splitlines()
    print(heading, rule, sep="\n")
    for line, section, previous in zip(lines, sections, ["", *sections], strict=False):
        if section != previous:
            say(section, "bold")
        print(line)
    print()


def number(value: float, digits: int = 3, sign: str = "") -> str:
    if math.isnan(value):
        return ""
    if abs(value) >= 1e7 or 0 < abs(value) < 10.0**-digits / 2:
        return f"{value:{sign}.1e}" if abs(value) < 1 else f"{value:{sign}.{digits}e}"
    return f"{value:{sign}.{max(0, digits - max(0, len(str(int(abs(value)))) - 2))}f}"


def with_error(mean: float, stderr: float, digits: int = 3) -> str:
    text = number(mean, digits)
    if math.isnan(stderr):
        return text
    decimals = len(text.partition(".")[2])
    return f"{text} ±{stderr:.1e}" if "e" in text else f"{text} ±{stderr:.{decimals}f}"


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """On standard error. A log gets a line at each tenth of the way instead of a bar."""
    console = Console(stderr=True)
    if not console.is_terminal:
        tenths: set[int] = set()

        def log(done: int, total: int) -> None:
            if 10 * done // total not in tenths:
                tenths.add(10 * done // total)
                console.file.write(f"{done}/{total} trials\n")

        yield log
        return
    from rich import progress

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "trials",
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
