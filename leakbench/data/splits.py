"""Each split gives the positions of the training rows and of the validation rows."""

import math

import numpy as np

from leakbench.arrays import Ints, legacy_random
from leakbench.data.dataset import Dataset
from leakbench.errors import UsageError
from leakbench.limits import Share

Split = tuple[Ints, Ints]


def none(data: Dataset) -> Split:
    """Train on every row."""
    return np.arange(len(data)), np.arange(0)


def random(data: Dataset, test_size: Share, seed: int) -> Split:
    """The rows of scikit-learn's `train_test_split`, in its order."""
    order = legacy_random(seed).permutation(len(data))
    valid = len(data) - training_size(len(data), test_size)
    return order[valid:], order[:valid]


def training_size(total: int, test_size: float) -> int:
    size = total - math.ceil(total * test_size)
    if size < 1:
        raise UsageError(f"split.test_size={test_size} leaves none of {total} to train on.")
    return size
