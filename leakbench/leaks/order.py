"""Whether the order of a table's rows gives their labels away."""

import numpy as np

from leakbench._utils.arrays import Array
from leakbench.encoders import Levels


def is_sorted_by_label(y: Array, is_regression: bool) -> bool:
    """Whether neighbouring rows differ a tenth as much as random rows would, or less."""
    if is_regression:
        ranks = Levels.ranked(y).codes
        return bool(np.mean(np.diff(ranks) ** 2.0) < 0.1 * 2 * ranks.var())
    shares = np.bincount(y) / len(y)
    changes = np.count_nonzero(np.diff(y))
    in_blocks = changes < np.count_nonzero(shares)
    return bool(in_blocks or changes < 0.1 * (len(y) - 1) * (1 - shares @ shares))
