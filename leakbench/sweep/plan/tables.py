"""The tables that no seed changes. Each is read once, and not before it is needed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from leakbench._utils.arrays import Task
from leakbench._utils.errors import UsageError
from leakbench._utils.tracebacks import cause_of
from leakbench.data.dataset import Dataset
from leakbench.trial import Component
from leakbench.trial.trial import draw


class Tables:
    def __init__(self) -> None:
        self._read: dict[str, Dataset] = {}

    def get(self, data: Component) -> Dataset | None:
        """None for a generator, which draws a table for each seed."""
        if data.identity not in self._read:
            with _blaming(data):
                if data.takes_seed():
                    return None
                self._read[data.identity] = draw(data, 0)
        return self._read[data.identity]

    def task(self, data: Component, seed: int) -> Task:
        if (table := self.get(data)) is not None:
            return table.task
        with _blaming(data):
            return "binary" if data.is_builtin else draw(data, seed).task


@contextmanager
def _blaming(data: Component) -> Iterator[None]:
    """A user's own generator may print or raise anything."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"data={data.name}: {cause_of(error)}") from error
