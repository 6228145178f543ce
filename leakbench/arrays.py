"""Array types, and the small numeric tools that all layers share."""

import random
import threading
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Task = Literal["binary", "multiclass", "regression"]
TINY = float(np.finfo(np.float64).tiny)
"""Added to a divisor, it turns 0 / 0 into 0 and changes nothing else."""


def ratio(top: Any, bottom: Any, otherwise: Any = 0.0) -> Any:
    """top / bottom, or `otherwise` where both are zero.

    No epsilon is added: equal means must stay exactly equal, as AUC counts ties.
    """
    empty = bottom == 0
    return (top + empty * otherwise) / (bottom + empty)


_per_thread = threading.local()


def legacy_random(seed: int | None) -> np.random.RandomState:
    """Draws like `RandomState(seed)` until the next call. Reseeding is ten times as fast."""
    if not hasattr(_per_thread, "random"):
        _per_thread.random = np.random.RandomState()
    _per_thread.random.seed(seed)
    return _per_thread.random


def seed_global_generators(seed: int) -> None:
    """Makes a user's code repeatable even where it takes no seed."""
    random.seed(seed)
    np.random.seed(seed)
