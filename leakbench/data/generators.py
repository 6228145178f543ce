"""Synthetic tables. The order of the draws is part of the article's protocol."""

from typing import Annotated

import numpy as np

from leakbench.arrays import Floats, Ints, legacy_random
from leakbench.data.dataset import Column, Dataset
from leakbench.limits import Between, Cardinality, Rows


def toy() -> Dataset:
    """The article's twelve rows."""
    levels = Column(np.repeat(np.arange(4), 3), 4, np.array(list("ABCD"), dtype=object))
    return Dataset(np.array([1, 1, 0, 0, 1, 0, 1, 0, 0, 1, 1, 1]), {"cat": levels})


def noise(rows: Rows, cardinality: Cardinality, seed: int) -> Dataset:
    """A category, and a label that is a fair coin."""
    random = legacy_random(seed)
    levels = _column(random.randint(0, cardinality, rows), cardinality)
    return Dataset(random.randint(0, 2, rows), {"cat": levels})


def signal(
    rows: Rows, cardinality: Cardinality, strength: Annotated[float, Between()], seed: int
) -> Dataset:
    """A number x that predicts the label, beside a category that does not."""
    random = legacy_random(seed)
    x = random.randn(rows)
    chance = _sigmoid(strength * x)
    y = _coin(random, chance)
    levels = _column(random.randint(0, cardinality, rows), cardinality)
    return Dataset(y, {"cat": levels}, {"x": x}, truth={"bayes": chance})


def _column(codes: Ints, cardinality: int) -> Column:
    if cardinality <= len(codes):
        return Column(codes, cardinality)
    # Most levels were never drawn, and would only take up room.
    drawn, codes = np.unique(codes, return_inverse=True)
    return Column(codes, len(drawn), drawn.astype(str).astype(object))


def _sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logit, -700)))


def _coin(random: np.random.RandomState, chance: Floats) -> Ints:
    return (random.rand(len(chance)) < chance).astype(np.intp)
