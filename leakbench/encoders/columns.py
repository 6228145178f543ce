"""Which columns of X are encoded, and how the output is put together around the others."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Floats
from leakbench.encoders import quantities
from leakbench.encoders.labels import Labels
from leakbench.encoders.levels import Levels
from leakbench.encoders.quantities import Quantity
from leakbench.encoders.vocabulary import Vocabulary


@dataclass(frozen=True)
class Roles:
    """Each of X's columns, by position, is in one of these."""

    encoded: dict[int, Vocabulary]
    quantities: dict[int, Quantity]
    others: list[int]
    """Text and categories that pass through as they are."""

    def floats(self, columns: Sequence[Any]) -> list[Floats]:
        return [quantity.floats(columns[i]) for i, quantity in self.quantities.items()]

    def assemble(self, encoded: Floats, columns: Sequence[Any], outputs: int, index: Any) -> Any:
        """Each column in its place, and the added ones last. Only a DataFrame can hold text."""
        if not self.quantities and not self.others:
            return encoded
        passed = dict(zip(self.quantities, self.floats(columns), strict=True))
        passed |= {i: columns[i] for i in self.others}
        values, parts = iter(encoded.T), list[Any]()
        for i in range(len(columns)):
            parts += [passed[i]] if i in passed else [next(values) for _ in range(outputs)]
        parts += values
        return pd.DataFrame(dict(enumerate(parts)), index) if self.others else np.array(parts).T


def assign_roles(
    names: Sequence[Any],
    columns: Sequence[Any],
    labels: Labels,
    encode: Collection[int],
    keep: Collection[int],
    time: int | None,
    each: Callable[..., list[Any]],
) -> tuple[Roles, list[Levels]]:
    """The roles, and the encoded columns' levels. What is in neither collection is decided here."""

    def role(i: int) -> tuple[Vocabulary, Levels] | bool:
        """The levels of a column to encode. For another, whether it becomes floats."""
        column, is_categorical = columns[i], isinstance(columns[i], pd.Categorical)
        if i not in encode and not is_categorical:
            is_number = i in keep and column.dtype.kind in "biuf"
            if is_number or i == time or quantities.is_plainly_a_quantity(column):
                return True
        known, levels = Vocabulary.learn(names[i], column)
        if i in keep:
            return not is_categorical and known.kind in (quantities.NUMBERS, *quantities.TIME_KINDS)
        is_open = i not in encode and not is_categorical
        return (
            True if is_open and quantities.is_quantity(known, levels, labels) else (known, levels)
        )

    found = dict(enumerate(each(role, range(len(columns)))))
    encoded = {i: pair for i, pair in found.items() if isinstance(pair, tuple)}
    roles = Roles(
        {i: known for i, (known, _) in encoded.items()},
        {i: Quantity.of(names[i], columns[i]) for i in found if found[i] is True},
        [i for i in found if found[i] is False],
    )
    return roles, [levels for _, levels in encoded.values()]


def is_erased(column: Any, known: Vocabulary, levels: Levels, table: Floats) -> bool:
    """Whether a column of numbers varied, and its encoding keeps nothing of that."""
    if known.kind != quantities.NUMBERS or isinstance(column, pd.Categorical) or levels.size < 3:
        return False
    return quantities.hardly_repeats(levels) or bool((table == table[:, -1:]).all())
