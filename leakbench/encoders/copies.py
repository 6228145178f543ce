"""Rows that are copies of each other, as oversampling makes them. No label is read."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from leakbench._utils.arrays import Floats, Mask
from leakbench.encoders.levels import Levels, joined

_BY_CHANCE = 0.1  # twins that a row may expect, below which a twin is taken for a copy


def still_equal(same: Levels, column: Levels) -> tuple[Levels, Mask]:
    """Split sets of equal rows by one more column: the sets that remain, and their rows."""
    same, _ = joined(same, column)
    has_twin = (np.bincount(same.codes) > 1).take(same.codes)
    return Levels(same.codes[has_twin], same.size), has_twin


def copies(columns: Sequence[Levels], numbers: Sequence[Floats]) -> Levels | None:
    """Each row with its copies as a group, or None if there are none.

    Equal rows are no copies where the columns have so few values that rows must repeat.
    """
    rows = len(columns[0].codes)
    suspects, same = np.arange(rows), Levels(np.zeros(rows, np.intp), 1)
    expected = np.full(rows, float(rows))
    finest_first = sorted(columns, key=lambda column: -column.size)
    for codes, size in chain(finest_first, map(Levels.ranked, numbers)):
        own = codes.take(suspects)
        expected *= (np.bincount(codes) / rows).take(own)
        same, has_twin = still_equal(same, Levels(own, size))
        suspects, expected = suspects[has_twin], expected[has_twin]
        if not len(suspects):
            return None
    if not (is_copy := expected < _BY_CHANCE).any():
        return None
    group = np.arange(rows)
    group[suspects[is_copy]] = rows + same.codes[is_copy]
    # A group is numbered by its first row, so that renaming a level moves no row to another fold.
    return Levels.by_appearance(group)
