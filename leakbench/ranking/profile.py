"""What a table holds."""

from collections.abc import Iterator

import numpy as np

from leakbench._utils.arrays import Ints
from leakbench.data.dataset import Dataset


def describe_task(data: Dataset) -> str:
    if data.task == "binary":
        return f"Binary target: the positive class is {data.classes[1]!r} ({data.y.mean():.1%})."
    if data.task == "multiclass":
        rarest = np.bincount(data.y).min()
        return f"Multiclass target: {len(data.classes)} classes, the rarest with {rarest:,} rows."
    return f"Regression target, from {data.y.min():,.6g} to {data.y.max():,.6g}."


def profile_columns(
    data: Dataset, train: Ints, valid: Ints
) -> Iterator[tuple[str, int, float, float]]:
    """Each category's levels, the share with one row, and that of validation rows in a new one."""
    for name, (codes, size, _) in data.categorical.items():
        counts = np.bincount(codes)
        unseen = np.bincount(codes[train], minlength=size)[codes[valid]] == 0
        yield name, int(np.count_nonzero(counts)), np.mean(counts[counts > 0] == 1), unseen.mean()
