"""Seeded random numbers."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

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


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """What is seeded or drawn within leaves the caller's own random numbers as they were."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
