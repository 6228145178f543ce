"""A sweep's progress, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from leakbench.report.console import plain
from leakbench.sweep.execute.execution import Progress


@contextmanager
def progress_bar(unit: str = "trials") -> Iterator[Progress]:
    """A log gets a line at each tenth of the way instead of a bar."""
    console, tenths = Console(stderr=True), set[int]()

    def log(done: int, total: int) -> None:
        if console.is_jupyter:  # rich's own bar would need ipywidgets
            bar = ("█" * (30 * done // total)).ljust(30, "·")
            print(f"\r{bar} {done}/{total} {unit}", end="\n" * (done == total), file=sys.stderr)
        elif 10 * done // total not in tenths:
            tenths.add(10 * done // total)
            console.file.write(f"{done}/{total} {unit}\n")

    def note(text: str) -> None:
        console.print(plain(text, "yellow"), soft_wrap=not console.is_terminal)

    if console.is_jupyter or not console.is_terminal:
        yield Progress(log, note)
        return
    from rich import progress as bars

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), unit, bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield Progress(lambda done, total: bar.update(task, completed=done, total=total), note)
