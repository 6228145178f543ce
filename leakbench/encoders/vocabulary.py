"""From a column's values to level codes. Code 0 is the level of all missing values."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.errors import InvalidIndexError

from leakbench.arrays import Ints
from leakbench.encoders.levels import Levels
from leakbench.errors import UsageError

_FEW_ROWS = 16
_KINDS = {
    "string": "text",
    "bytes": "bytes",
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "numbers"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "dates"),
}


@dataclass(frozen=True)
class Vocabulary:
    name: str
    values: pd.Index
    """The value of each level from code 1 on."""

    @classmethod
    def learn(cls, name: str, column: Any) -> tuple["Vocabulary", Levels]:
        codes, values = _factorize(column)
        return cls(name, values), Levels(codes, len(values) + 1)

    def lookup(self, column: Any) -> Ints:
        """Each row's code, or -1 for a level that the training rows did not have."""
        if len(column) <= _FEW_ROWS and _kind(self.values) in ("text", "numbers"):
            # Serving: a few known values are found in microseconds. All else goes the long way.
            with suppress(KeyError, InvalidIndexError):
                places = [self.values.get_loc(column[i]) for i in range(len(column))]
                return np.array(places, np.intp) + 1
        codes, values = _factorize(column)
        if values is self.values:
            return codes
        if len(values) > len(codes):  # a few rows of a categorical with many levels
            used, codes = np.unique(np.append(codes, 0), return_inverse=True)
            codes, values = codes[:-1], values.take(used[1:] - 1)
        self._check_kind(values)
        places = self.values.get_indexer(values)
        if np.dtype("O") in (values.dtype, self.values.dtype) and (places < 0).any():
            self._check_spelling(values[places < 0])
        return np.concatenate([[0], places + (places >= 0)]).take(codes)

    def _check_kind(self, values: pd.Index) -> None:
        """7 and "7" never match, so every row would silently get the prior."""
        ours, theirs = _kind(self.values), _kind(values)
        if ours and theirs and ours != theirs:
            raise UsageError(
                f"Column {self.name!r} held {ours} when fitted, but holds {theirs} now, such as "
                f"{values[:1].tolist()[0]!r}. Give it the same type both times."
            )

    def _check_spelling(self, unseen: pd.Index) -> None:
        """The same, for columns that mix types."""
        twins = unseen[unseen.astype(str).isin(self.values.astype(str))]
        if len(twins):
            raise UsageError(
                f"Column {self.name!r} holds {twins[:1].tolist()[0]!r}, which had another type "
                "when fitted. Give it the same type both times."
            )


def _kind(values: pd.Index) -> str | None:
    if getattr(values, "tz", None):
        return "dates with a time zone"
    return _KINDS.get(values.inferred_type) if len(values) else None


def _factorize(column: Any) -> tuple[Ints, pd.Index]:
    """Hashing is the dear part, so categoricals and compact integers go without."""
    if isinstance(column, pd.Categorical):
        return np.add(column.codes, 1, dtype=np.intp), _comparable(column.categories)
    if isinstance(column, np.ndarray) and column.dtype.kind in "ib" and len(column):
        low, high = int(column.min()), int(column.max())
        if high - low <= 4 * len(column):
            offsets = np.subtract(column, low, dtype=np.intp)
            is_present = np.zeros(high - low + 1, bool)
            is_present[offsets] = True
            present = np.flatnonzero(is_present)
            code = np.empty(len(is_present), np.min_scalar_type(len(present)))
            code[present] = np.arange(1, len(present) + 1)
            offsets[:] = code.take(offsets)
            return offsets, pd.Index(present + low)
    codes, values = pd.factorize(column)
    codes += 1
    return codes, _comparable(pd.Index(values, tupleize_cols=False))


def _comparable(values: pd.Index) -> pd.Index:
    """In a form in which equal values match, whichever container they came in."""
    if values.dtype == object:
        values = values.infer_objects()
    if values.inferred_type == "date":
        return pd.DatetimeIndex(values)
    return values.astype(np.int64) if values.inferred_type == "boolean" else values
