"""From cells of text to features and labels, with a note on every decision."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Array, Floats, Ints, Task
from leakbench._utils.bounds import MAX_ROWS, Between
from leakbench._utils.errors import UsageError
from leakbench.data.dataset import Dataset
from leakbench.data.frames import MISSING, as_categories, from_frame
from leakbench.data.reading import ids
from leakbench.data.reading.columns import TextColumn, usual_mark
from leakbench.data.reading.files import Cells
from leakbench.data.reading.headers import find_column
from leakbench.encoders.targets import read_target

MAX_CLASSES_IN_A_FILE = 100
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "合計", "合计", "总计")
Names = str | list[Any] | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. docs/files.md explains each option."""

    target: str
    categorical: Names = None
    numeric: Names = None
    drop: Names = None
    task: Literal["auto", "binary", "multiclass", "regression"] = "auto"
    above: Annotated[float | None, Between(or_none=True)] = None
    group: str | None = None
    time: str | None = None
    decimal: Literal[".", ",", None] = None
    dates: Literal["dmy", "mdy", None] = None
    rows: Annotated[int | None, Between(4, MAX_ROWS, whole=True, or_none=True)] = None
    every_column: bool = False


@dataclass(frozen=True, repr=False)
class Table:
    X: pd.DataFrame
    """Float columns, then `category` columns."""
    y: pd.Series
    """Each row's place in `classes`, or a regression's values."""
    task: Task
    classes: tuple[Any, ...]
    groups: Ints | None
    time: Ints | None
    """Each row's rank in time."""
    notes: list[str]
    columns: list[str]
    """The file's column names, in its order."""

    def as_read(self) -> tuple[pd.DataFrame, pd.Series]:
        """X and y as pandas would give them: in the file's order, with plain text and labels."""
        X = self.X[[name for name in self.columns if name in self.X]]
        texts = {
            n: v.astype("str").mask(v == MISSING) for n, v in X.select_dtypes("category").items()
        }
        X = pd.DataFrame(dict(X.items()) | texts)
        return X, self.y.map(dict(enumerate(self.classes))) if self.classes else self.y

    def dataset(self) -> Dataset:
        data = from_frame(self.X, self.y, self.task)
        notes = tuple(self.notes)
        return replace(data, classes=self.classes, groups=self.groups, time=self.time, notes=notes)


def interpret(cells: Cells, reading: ReadOptions) -> Table:
    return _Interpreter(cells, reading).table()


class _Interpreter:
    def __init__(self, cells: Cells, reading: ReadOptions) -> None:
        self._frame, self._reading, self._notes = cells.frame, reading, list[str]()
        self._target = find_column(reading.target or cells.target, cells.frame.columns)
        self._numeric, self._dropped = self._names(reading.numeric), self._names(reading.drop)
        self._categorical = self._names(reading.categorical)
        self._group, self._time = (
            None if name is None else find_column(name, cells.frame.columns)
            for name in (reading.group, reading.time)
        )
        self._refuse_contradictions()
        self._declared = set(cells.categorical) - set(self._numeric)
        self._texts, self._floats = cells.texts, cells.floats
        self._dayfirst = reading.dates and reading.dates == "dmy"
        if not cells.encoding.startswith(("utf", "ascii")):
            self._notes.append(
                f"Read the text as {cells.encoding}. If it looks wrong, save it as UTF-8."
            )
        first = self._frame.iloc[:, 0]
        if (
            first.iloc[-1].casefold().rstrip(":") in _TOTALS
            and (first == first.iloc[-1]).sum() == 1
        ):
            self._notes.append(f"Left out the last row, {first.iloc[-1]!r}.")
            self._frame = self._frame.iloc[:-1]
        if reading.rows and reading.rows < len(self._frame):
            self._frame = self._frame.sample(reading.rows, random_state=0).sort_index()
        self._columns = self._text_columns()
        self._mark = reading.decimal or usual_mark(list(self._columns.values()), cells.separator)

    def table(self) -> Table:
        labels = self._labels()
        if (unlabelled := pd.isna(labels)).any():
            self._notes.append(f"Left out {unlabelled.sum():,} rows without a label.")
            self._frame, labels = self._frame[~unlabelled], labels[~unlabelled]
            self._columns = self._text_columns()
        # pandas stores whole numbers with gaps as floats, so then the type says nothing.
        is_measured = self._target in self._floats and not unlabelled.any()
        y, task, classes = self._task(labels, is_measured)
        groups = pd.factorize(self._frame[self._group], sort=True)[0] if self._group else None
        y, time = pd.Series(y, name=self._target), self._time_ranks()
        return Table(
            self._features(), y, task, classes, groups, time, self._notes, list(self._frame)
        )

    def _text_columns(self) -> dict[str, TextColumn]:
        needed = (n for n in self._frame if n not in self._dropped or n == self._time)
        return {name: TextColumn(self._frame[name]) for name in needed}

    def _names(self, given: Names) -> list[str]:
        if not isinstance(given, list | tuple):
            given = [given] if given in self._frame else str(given or "").split(",")
        return [find_column(name, self._frame.columns) for name in given if name != ""]

    def _refuse_contradictions(self) -> None:
        roles = [[self._target], self._numeric, self._categorical, self._dropped]
        named = [name for names in roles for name in set(names)]
        if self._target in (self._group, self._time):
            named.append(self._target)
        for name in (name for name in named if named.count(name) > 1):
            raise UsageError(f"The column {name!r} is given two roles.")
        if self._group and self._time:
            raise UsageError("Split by group or by time, not both.")

    def _labels(self) -> Array:
        column, above = self._columns[self._target], self._reading.above
        if column.marks and not (column.has_padded_digits() and self._reading.task == "auto"):
            values = column.numbers(self._mark)
            return values if above is None else np.where(np.isnan(values), np.nan, values > above)
        stray = column.stray_text()
        if stray or above is not None or self._reading.task == "regression":
            example = stray or column.texts.max()
            raise UsageError(f"The target {self._target!r} holds {example!r}, which is no number.")
        spelling = _class_names(column.texts.value_counts().index)
        for text, name in spelling.items():
            if name is not None and name != text:
                self._notes.append(f"Read the label {text!r} as {name!r}.")
        return column.texts.map(spelling).to_numpy(object)

    def _task(self, labels: Array, is_measured: bool) -> tuple[Array, Task, tuple[Any, ...]]:
        distinct = pd.unique(labels)
        if len(distinct) < 2:
            found = f"only one class, {distinct.tolist()[0]!r}" if len(distinct) else "no labels"
            raise UsageError(f"The target {self._target!r} has {found}.")
        is_whole = labels.dtype.kind == "f" and (distinct % 1 == 0).all()
        stays_float = is_measured and len(distinct) > 2 and self._reading.task == "auto"
        if is_whole and abs(distinct).max() < 2**53 and not stays_float:
            labels = labels.astype(np.int64)
        y, task, classes = read_target(labels, self._reading.task)
        if len(classes) > min(MAX_CLASSES_IN_A_FILE, max(2, len(y) / 2)):
            raise UsageError(
                f"The target {self._target!r} has {len(classes):,} classes in {len(y):,} rows. The "
                f"limit is {MAX_CLASSES_IN_A_FILE}, with two rows each on average."
            )
        if labels.dtype == object:  # whatever their case, "no" sorts before "Yes"
            order = np.argsort([name.casefold() for name in classes], kind="stable")
            y, classes = order.argsort()[y], classes[order]
        return y, task, tuple(classes.tolist())

    def _time_ranks(self) -> Ints | None:
        if self._time is None:
            return None
        column = self._columns[self._time]
        values = column.numbers(self._mark) if column.marks else column.days(self._dayfirst)
        if values is None and column.given.str.fullmatch(r"\d{4}-(\d\d|Q\d|W\d\d)").all():
            return pd.factorize(column.texts, sort=True)[0]  # such periods sort as text
        if values is None or np.isnan(values).any():
            raise UsageError(
                f"The time column {self._time!r} needs a number or a date in each row."
            )
        return pd.factorize(values, sort=True)[0]

    def _features(self) -> pd.DataFrame:
        numbers: dict[str, Floats] = {}
        levels: dict[str, Any] = {}
        for name, column in self._columns.items():
            if name != self._target and name not in self._dropped:
                values = self._as_numbers(column)
                if values is None:
                    levels[name] = column.texts.where(column.texts != "")
                else:
                    numbers[name] = values
        proposed = self._proposed_ids(numbers, only_numbers=not levels)
        for name in proposed:
            levels[name] = _spelled(numbers.pop(name))
        X = pd.DataFrame(
            numbers | {name: as_categories(levels[name]) for name in self._frame if name in levels},
            index=pd.RangeIndex(len(self._frame)),
        )
        if not self._reading.every_column:
            X = self._without_useless(X)
        gaps = X.select_dtypes("number").isna().sum()
        self._note("Read as ids, not quantities", [name for name in proposed if name in X])
        self._note("Gaps in numeric columns", [f"{k} ({n:,})" for k, n in gaps.items() if n])
        return X

    def _as_numbers(self, column: TextColumn) -> Floats | None:
        name = column.name
        if name in self._categorical or name in self._declared:
            return None
        if column.marks and (name in self._numeric or not self._holds_codes(column)):
            return column.numbers(self._mark)
        if (days := column.days(self._dayfirst)) is not None:
            self._notes.append(f"Read {name} as dates, and count them in days.")
            return days
        stray = column.stray_text()
        if name in self._numeric or (stray and column.looks_measured()):
            self._notes.append(f"Read {name} as numbers, and any text in it as a gap.")
            return column.numbers(self._mark)
        if stray:
            self._notes.append(
                f"Read {name} as categories, as it holds {stray!r} among its numbers. "
                "With --numeric, such values are gaps."
            )
        return None

    def _holds_codes(self, column: TextColumn) -> bool:
        is_declared = column.name in self._texts and column.given.str.isdigit().all()
        return is_declared or column.has_padded_digits()

    def _proposed_ids(self, numbers: dict[str, Floats], only_numbers: bool) -> list[str]:
        known = {
            name: values[~np.isnan(values)]
            for name, values in numbers.items()
            if name not in (*self._numeric, self._time) and self._columns[name].marks
        }
        whole = {name: values for name, values in known.items() if (values % 1 == 0).all()}
        named = {n for n in whole if ids.is_named_like_an_id(n) or n == self._group}
        possible = {name for name, values in whole.items() if ids.may_be_an_id(name, values)}
        possible.difference_update(self._floats)
        likely = named | {n for n in possible if ids.is_spread_like_ids(whole[n])}
        nothing_else = len(whole) == len(known) or not likely
        if only_numbers and nothing_else:
            likely |= possible
        return [name for name in known if name in likely]

    def _without_useless(self, X: pd.DataFrame) -> pd.DataFrame:
        chosen = (*self._categorical, *self._numeric, self._time)
        distinct = X[[name for name in X if name not in chosen]].nunique(dropna=False)
        constant = list(distinct.index[distinct == 1])
        row_names = [
            name
            for name in distinct.index[distinct == len(X)]
            if X[name].dtype == "category"
            or (self._columns[name].marks and (X[name].diff()[1:] == 1).all())
            or name.startswith(("(column 1)", "Unnamed: 0"))
        ]
        self._note("Left out, as they never change", constant)
        self._note("Left out, as they only name the row", row_names)
        return X.drop(columns=constant + row_names)

    def _note(self, what: str, names: list[str]) -> None:
        if names:
            more = f" and {len(names) - 20} more" if len(names) > 20 else ""
            self._notes.append(f"{what}: {', '.join(names[:20])}{more}.")


def _class_names(texts: pd.Index) -> dict[str, str | None]:
    """Spellings that differ only in case or a final full stop are one class. None is no label."""
    gaps = {"", "?", "n/a", "#n/a", "nan", "null"}
    codes = (re.fullmatch(r"(?!TRUE|FALSE|YES|NO$)[A-Z]{2,5}", text) for text in texts if text)
    if not all(codes):
        gaps.add("na")  # but beside EU and APAC, NA is a class
    first: dict[str, str] = {}
    return {
        text: None if text.lower() in gaps else first.setdefault(text.rstrip(".").casefold(), text)
        for text in texts
    }


def _spelled(values: Floats) -> pd.Series:
    """Numbers as level names: 7 and 7.0 are both "7"."""
    codes, distinct = pd.factorize(values)
    return pd.Series(
        pd.Categorical.from_codes(
            codes, [f"{v:.17g}" if v % 1 == 0 else repr(v) for v in distinct.tolist()]
        )
    )
