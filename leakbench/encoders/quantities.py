"""The columns that measure something: how to tell them from levels, and their values as floats."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from leakbench.arrays import Floats, ratio
from leakbench.encoders.evidence import Evidence
from leakbench.encoders.labels import Labels
from leakbench.encoders.levels import Levels
from leakbench.encoders.views import AllRows
from leakbench.encoders.vocabulary import Vocabulary, comparable
from leakbench.errors import UsageError

NUMBERS = "numbers"
TIME_KINDS = ("dates", "dates with a time zone", "durations")
_DAY = np.timedelta64(1, "D")
_FEW_VALUES = 10
_SAMPLE = 2_000
_BINS = 8
_CLEAR_TREND = 6  # an F ratio that noise reaches about once in a million columns
_MOSTLY_KEPT = 0.8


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
    first = pd.unique(_numbers(column[:_SAMPLE]))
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
    """Whether a few stretches of the range clearly tell more of the label than the levels do."""
    sample = levels.codes[:: 1 + len(levels.codes) // _SAMPLE]
    sample = np.sort(values[sample[sample > 0] - 1]) if sample.any() else np.sort(values)
    edges = sample[len(sample) * np.arange(1, _BINS) // _BINS]
    # Gaps get a bin of their own, as they get a level of their own.
    bins = Levels(np.append(_BINS, edges.searchsorted(values)).take(levels.codes), _BINS + 1)
    by_bins, f_ratio = _explained(bins, labels)
    return f_ratio > _CLEAR_TREND and _explained(levels, labels)[0] < _MOSTLY_KEPT * by_bins


def _explained(levels: Levels, labels: Labels) -> tuple[float, float]:
    """How much of the labels' variance an out-of-fold encoding can explain, and the F ratio."""
    view, explained, f_ratio = AllRows(levels), 0.0, 0.0
    weights = view.sums(labels.weights)
    others = np.maximum(weights.seen - 1, 0)
    for index in range(labels.outputs):
        evidence = Evidence(view, weights, labels.output(index), prior=0.0, neutral=0.0)
        within, between = evidence.variance_components()
        trust = ratio(others * between, others * between + within)
        explained += between * np.average(trust, weights=weights.seen)
        rows_a_level = len(levels.codes) / levels.size
        f_ratio = max(f_ratio, 1 + rows_a_level * between / within if within else np.inf)
    return explained, f_ratio
