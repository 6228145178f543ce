"""A categorical column as integer codes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leakbench._utils.arrays import Array, Ints


class Levels(NamedTuple):
    """Each row's level, from 0 up to `size`. A level may have no rows."""

    codes: Ints
    size: int

    @classmethod
    def ranked(cls, values: Array) -> "Levels":
        """Number the distinct values in ascending order."""
        distinct, codes = np.unique(values, return_inverse=True)
        return cls(codes, len(distinct))

    @classmethod
    def by_appearance(cls, values: Array) -> "Levels":
        """Number the distinct values as they first appear, which no renaming changes."""
        _, first, codes = np.unique(values, return_index=True, return_inverse=True)
        return cls(first.argsort().argsort()[codes], len(first))


class Combination:
    """The joint levels of several columns, as far as the training rows show them."""

    def __init__(self, columns: Sequence[Levels]) -> None:
        # Joining one column at a time keeps the codes below rows x levels, so none overflows.
        self._steps: list[tuple[int, Ints]] = []
        codes = columns[0].codes
        for column in columns[1:]:
            seen, codes = np.unique(codes * column.size + column.codes, return_inverse=True)
            self._steps.append((column.size, seen))
        self.size = len(self._steps[-1][1])

    def lookup(self, columns: Sequence[Ints]) -> Ints:
        """Joint codes for the columns' codes. Here and there, -1 stands for unseen."""
        codes = columns[0]
        for column, (size, seen) in zip(columns[1:], self._steps, strict=True):
            pair = codes * size + column
            place = np.minimum(np.searchsorted(seen, pair), len(seen) - 1)
            codes = np.where((seen[place] == pair) & (codes >= 0) & (column >= 0), place, -1)
        return codes
