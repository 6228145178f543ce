"""What a column of text holds: numbers, dates, or neither."""

from functools import cached_property

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Floats, Mask
from leakbench._utils.errors import UsageError
from leakbench.data.reading.dates import to_days
from leakbench.data.reading.numbers import MARKS, Mark, is_number, to_floats

_GAPS = ["", "?", "-", "--", ".", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "nat", "null"]
_GAPS += ["none", "<na>", "inf", "-inf", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"]


class TextColumn:
    """All questions are put to the distinct values, which are mostly few."""

    def __init__(self, texts: pd.Series) -> None:
        self.name, self.texts = str(texts.name), texts
        self._codes, distinct = pd.factorize(texts)
        self._distinct = pd.Series(distinct, name=self.name)
        if self._distinct.str.contains("[\uff10-\uff19]").any():  # full-width digits
            self._distinct = self._distinct.str.normalize("NFKC")
        # These are gaps among numbers or dates. Among names, NA is a name.
        self._is_given: Mask = ~self._distinct.str.lower().isin(_GAPS).to_numpy()
        self.given = self._distinct[self._is_given]

    @cached_property
    def marks(self) -> list[Mark]:
        """The decimal marks under which every value is a number."""
        samples = (self.given.head(100), self.given)
        return [m for m in MARKS if len(self.given) and all(is_number(s, m).all() for s in samples)]

    def has_padded_digits(self) -> bool:
        """0007, or more digits than a float keeps."""
        return bool(self.given.str.fullmatch(r"0\d+|\d{16,}").any())

    def stray_text(self) -> str | None:
        """A value that is no number, in a column that is almost all numbers."""
        numeric = is_number(self.given, ".") | is_number(self.given, ",")
        if len(numeric) < 20 or not 0.9 <= numeric.mean() < 1:
            return None
        return self.given[~numeric].iloc[0]

    def looks_measured(self) -> bool:
        """Whether its numbers have decimals, or none repeats."""
        return (
            len(self._distinct) == len(self.texts)
            or self.given.str.contains(r"\d[.,]\d").mean() > 0.5
        )

    def numbers(self, usual: Mark | None) -> Floats:
        """NaN for all that is no number. `usual` is the file's decimal mark, where known."""
        mark = self.marks[0] if len(self.marks) == 1 else usual
        if mark is None:
            mark, unclear = ".", self.given[self.given.str.contains(r"\d[.,]\d")]
            if len(unclear) and self.marks:
                raise UsageError(
                    f"In {self.name!r}, {unclear.iloc[0]} may have a decimal mark or a thousands "
                    "separator. Name the decimal mark with --decimal . or --decimal ,"
                )
        numeric = self._is_given & (bool(self.marks) or is_number(self._distinct, mark))
        values = np.full(len(self._distinct), np.nan)
        values[numeric] = to_floats(self._distinct[numeric], mark)
        return np.where(np.isfinite(values), values, np.nan)[self._codes]

    def days(self, dayfirst: bool | None) -> Floats | None:
        days = to_days(self.given, dayfirst) if len(self.given) else None
        return None if days is None else days.reindex(self._distinct.index).to_numpy()[self._codes]


def usual_mark(columns: list[TextColumn], separator: str) -> Mark | None:
    """The file's decimal mark, which settles a value such as 1,234."""
    shown = {column.marks[0] for column in columns if len(column.marks) == 1}
    if len(shown) == 1:
        return shown.pop()
    # Where a comma is the decimal mark, spreadsheets separate cells with something else.
    has_commas = any(c.marks and c.given.str.contains(",", regex=False).any() for c in columns)
    return "." if separator != ";" and not has_commas else None
