"""CatBoost's coarse view of its own statistics, for an encoder outside it."""

import numpy as np

from leakbench._utils.arrays import Floats


def cut(shares: Floats, borders: int) -> Floats:
    """The number of evenly spaced borders in (0, 1) that lie below each value."""
    return np.digitize(shares, np.linspace(0, 1, borders + 2)[1:-1]).astype(np.float64)
