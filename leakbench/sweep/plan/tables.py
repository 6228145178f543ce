"""Each data config's table, read once and not before it is needed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace

from leakbench._utils.arrays import Task
from leakbench._utils.errors import UsageError
from leakbench._utils.seeding import global_generators_kept
from leakbench._utils.tracebacks import cause_of
from leakbench.data.dataset import Dataset
from leakbench.trial import Component
from leakbench.trial.trial import draw

FRAME = "frame"
"""The data option that stands for a caller's DataFrame."""


class Tables:
    def __init__(self, frame: object = None) -> None:
        self._frame = frame
        self._read: dict[str, Dataset] = {}
        self._tasks: dict[str, Task] = {}

    def get(self, data: Component) -> Dataset | None:
        """None for a generator, which draws a table for each seed."""
        if data.identity not in self._read:
            with _blaming(data):
                if data.takes_seed():
                    return None
                given = {"frame": self._frame} if data.name == FRAME and data.is_builtin else {}
                self._read[data.identity] = draw(replace(data, params=data.params | given), 0)
        return self._read[data.identity]

    def sample(self, data: Component, seed: int) -> Dataset:
        if (table := self.get(data)) is not None:
            return table
        with _blaming(data):
            return draw(data, seed)

    def task(self, data: Component, seed: int) -> Task:
        if data.is_builtin and data.takes_seed():
            return "binary"
        if data.identity not in self._tasks:
            self._tasks[data.identity] = self.sample(data, seed).task
        return self._tasks[data.identity]


@contextmanager
def _blaming(data: Component) -> Iterator[None]:
    """A user's own generator may print or raise anything."""
    try:
        with redirect_stdout(sys.stderr), global_generators_kept():
            yield
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"data={data.name}: {cause_of(error)}") from error
