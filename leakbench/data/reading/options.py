"""What a user may say about how to read a table, and the columns that it names."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from leakbench._utils.bounds import MAX_ROWS, Between
from leakbench._utils.errors import UsageError
from leakbench.data.reading.headers import find_column

Names = str | list[Any] | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """docs/files.md explains each option."""

    target: str
    categorical: Names = None
    numeric: Names = None
    drop: Names = None
    task: Literal["auto", "binary", "multiclass", "regression"] = "auto"
    above: Annotated[float | None, Between(or_none=True)] = None
    group: str | None = None
    time: str | None = None
    together: Names = None
    copies_together: bool = False
    calendar: bool = False
    decimal: Literal[".", ",", None] = None
    dates: Literal["dmy", "mdy", None] = None
    encoding: str | None = None
    sheet: str | None = None
    rows: Annotated[int | None, Between(4, MAX_ROWS, whole=True, or_none=True)] = None
    every_column: bool = False


class NamedColumns:
    """The columns that the options name, as the table spells them."""

    def __init__(self, options: ReadOptions, columns: Collection[str], target: str) -> None:
        self._columns = columns
        self.target = find_column(options.target or target, columns)
        self.numeric, self.dropped = self._names(options.numeric), self._names(options.drop)
        self.categorical = self._names(options.categorical)
        self.together = self._names(options.together)
        self.group, self.time = (
            None if name is None else find_column(name, columns)
            for name in (options.group, options.time)
        )
        roles = [[self.target], self.numeric, self.categorical, self.dropped]
        named = [name for names in roles for name in set(names)]
        named += [self.target] * (self.target in (self.group, self.time, *self.together))
        for name in (name for name in named if named.count(name) > 1):
            raise UsageError(f"The column {name!r} is given two roles.")
        if self.group and self.time:
            raise UsageError("Split by group or by time, not both.")

    def _names(self, given: Names) -> list[str]:
        if not isinstance(given, list | tuple):
            given = [given] if given in self._columns else str(given or "").split(",")
        return [find_column(name, self._columns) for name in given if name != ""]
