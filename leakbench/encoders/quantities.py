"""The columns that measure something: how to tell them from levels, and their values as floats."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Floats, Ints, ratio
from leakbench._utils.errors import UsageError
from leakbench.encoders.encoding import Fit
from leakbench.encoders.labels import Labels
from leakbench.encoders.levels import Levels
from leakbench.encoders.recipe import Recipe
from leakbench.encoders.schemes import TrainingRows
from leakbench.encoders.vocabulary import Vocabulary, comparable

NUMBERS = "numbers"
TIME_KINDS = ("dates", "dates with a time zone", "durations")
_DAY = np.timedelta64(1, "D")
_FEW_VALUES = 10
_SAMPLE = 20_000
_BINS = 8
_CLEAR_TREND = 40  # a chi-squared that noise reaches about once in a million columns
_MOSTLY_KEPT, _CLEARLY_MORE = 0.9, 1.2


@dataclass(frozen=True)
class Quantity:
    """A column that passes through as floats."""

    name: Any
    unit: Literal["numbers", "dates", "durations"]

    @classmethod
    def of(cls, name: Any, column: Any) -> "Quantity":
        """Text counts as dates, since only a time column's text is asked for."""
        kind = column.dtype.kind
        if kind == "O":
            kind = comparable(pd.Index(column[~pd.isna(column)][:1])).dtype.kind
        return cls(name, "numbers" if kind in "biuf" else "durations" if kind == "m" else "dates")

    def floats(self, column: Any) -> Floats:
        """Numbers as they are, dates as days since 1970, and durations in days. A gap is NaN."""
        if self.unit == "numbers" and column.dtype.kind in "biuf":
            return _numbers(column)
        codes, distinct = pd.factorize(column)
        values = comparable(pd.Index(distinct, tupleize_cols=False))
        floats = self._converted(values) if len(values) else np.empty(0)
        if (unread := np.isnan(floats)).any():
            raise UsageError(
                f"Column {self.name!r} held {self.unit} when fitted, but holds "
                f"{values[unread].tolist()[0]!r} now. Give it the same type both times."
            )
        return np.append(floats, np.nan)[codes]

    def _converted(self, values: pd.Index) -> Floats:
        """NaN for what is not of this unit."""
        kind = values.dtype.kind
        if self.unit == "dates" and kind in "MO":
            texts = values if kind == "M" else values.astype(str)
            dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
            return dates.tz_localize(None).to_numpy("datetime64[us]").view("m8[us]") / _DAY
        if self.unit == "durations" and kind == "m":
            return values.to_numpy() / _DAY
        if self.unit == "numbers" and kind in "iuf":
            return values.to_numpy(np.float64)
        return np.array(
            [v if self.unit == "numbers" and isinstance(v, Real) else np.nan for v in values]
        )


def is_plainly_a_quantity(column: Any) -> bool:
    """Whether its type or its first rows settle it, which spares hashing every value."""
    if column.dtype.kind != "f":
        return column.dtype.kind in "mM"
    first = pd.unique(_numbers(column[:1_000]))
    return len(first) > _FEW_VALUES + 1 and _has_fractions(first)


def is_quantity(known: Vocabulary, levels: Levels, labels: Labels) -> bool:
    """Dates and continuous numbers are. Whole numbers are ids, unless that would erase them."""
    if known.kind != NUMBERS:
        return known.kind in TIME_KINDS
    values = known.values.to_numpy(np.float64)
    if len(values) <= _FEW_VALUES:
        return 2 * len(values) > int(np.count_nonzero(levels.codes)) and _has_fractions(values)
    return _has_fractions(values) or hardly_repeats(levels) or _loses_trend(values, levels, labels)


def hardly_repeats(levels: Levels) -> bool:
    return levels.size - 1 > max(0.9 * np.count_nonzero(levels.codes), _FEW_VALUES)


def _numbers(column: Any) -> Floats:
    if isinstance(column, np.ndarray):
        return column.astype(np.float64, copy=False)
    return column.to_numpy(np.float64, na_value=np.nan)


def _has_fractions(values: Floats) -> bool:
    return bool((np.floor(values) < values).any())


def _loses_trend(values: Floats, levels: Levels, labels: Labels) -> bool:
    """Whether the label clearly follows the numbers' size, and an encoding loses much of that."""
    sample = slice(None, None, 1 + len(levels.codes) // _SAMPLE)
    numbers = np.append(values.min() - 1, values)  # for each code; gaps lie below all else
    sampled = np.ascontiguousarray(levels.codes[sample])
    x, outputs = numbers.take(sampled), range(labels.outputs)
    edges = np.sort(x)[len(x) * np.arange(1, _BINS) // _BINS]
    bins = (x > edges[:, None]).sum(axis=0)
    if not any(_may_lose_trend(bins, sampled, labels.output(i).values[sample]) for i in outputs):
        return False
    x = numbers[levels.codes]
    columns, rows = [levels, Levels(edges.searchsorted(x), _BINS)], TrainingRows(labels.y, seed=0)
    encoded = (
        Fit(Recipe(), columns, labels, rows).training_values().T.reshape(2, labels.outputs, -1)
    )
    by_levels, by_bins, by_line = (
        sum(_explained(guess[i], labels.output(i).values) for i in outputs)
        for guess in (*encoded, [x] * labels.outputs)
    )
    return by_levels < _MOSTLY_KEPT * max(by_bins, by_line)


def _may_lose_trend(bins: Ints, codes: Ints, y: Floats) -> bool:
    """A quick look, which spares most ids a trial encoding."""
    y = y - y.mean()
    by_bins = ratio(np.bincount(bins, y) ** 2, np.bincount(bins)).sum() / len(y)
    if by_bins * len(y) <= _CLEAR_TREND * np.mean(y * y):
        return False
    others = (np.bincount(codes, y).take(codes) - y) / (np.bincount(codes).take(codes) + 1)
    return _explained(others, y) < _CLEARLY_MORE * by_bins


def _explained(x: Floats, y: Floats) -> float:
    """The variance of y that a straight line in x explains."""
    return ratio(np.mean((x - x.mean()) * y) ** 2, x.var())
