"""Synthetic tables. The order of the draws is part of the article's protocol."""

from typing import Annotated

import numpy as np

from leakbench._utils.arrays import Floats, Ints
from leakbench._utils.bounds import MAX_ROWS, Between, Cardinality, Rows, Share
from leakbench._utils.seeding import legacy_random
from leakbench.data.dataset import Category, Dataset


def toy() -> Dataset:
    """The article's twelve rows."""
    levels = Category(np.repeat(np.arange(4), 3), 4, np.array(list("ABCD"), dtype=object))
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


def effects(
    rows: Rows,
    cardinality: Annotated[int, Between(1, MAX_ROWS, whole=True)],
    effect: Annotated[float, Between(0)],
    zipf: Annotated[float, Between(0, 10)],
    positives: Share,
    strength: Annotated[float, Between()],
    seed: int,
) -> Dataset:
    """Each level shifts the log odds by a normal draw with standard deviation `effect`.

    Level k's frequency follows 1 / k^zipf. With a `strength`, a number x adds to the log odds.
    """
    random = legacy_random(seed)
    shares = 1 / np.arange(1.0, cardinality + 1) ** zipf
    # Shuffled, so that a level's name says nothing of its frequency.
    codes = random.choice(cardinality, rows, p=random.permutation(shares / shares.sum()))
    x, shift = random.randn(rows), effect * random.randn(cardinality)[codes]
    shift += _intercept(shift + strength * x, positives)
    chance = _sigmoid(shift + strength * x)
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)  # to average over x
    level_mean = sum(
        w * _sigmoid(shift + strength * z) for z, w in zip(nodes, weights, strict=True)
    )
    return Dataset(
        _coin(random, chance),
        {"cat": _column(codes, cardinality)},
        {"x": x} if strength else {},
        truth={"bayes": chance, "level_mean": np.asarray(level_mean) / weights.sum()},
    )


def pair(
    rows: Rows,
    cardinality: Annotated[int, Between(2, 5_000, whole=True)],
    effect: Annotated[float, Between(0)],
    seed: int,
) -> Dataset:
    """Two columns whose combination shifts the log odds, while neither says anything alone."""
    random = legacy_random(seed)
    # Mirroring gives each row and column of the table as many shifts up as equal ones down.
    quarter = effect * random.randn(*[(cardinality + 1) // 2] * 2)
    side = np.sign(np.arange(cardinality) - (cardinality - 1) / 2)
    mirrored = np.minimum(np.arange(cardinality), np.arange(cardinality)[::-1])
    a, b = random.randint(0, cardinality, (2, rows))
    chance = _sigmoid(quarter[mirrored[a], mirrored[b]] * side[a] * side[b])
    columns = {"a": _column(a, cardinality), "b": _column(b, cardinality)}
    return Dataset(_coin(random, chance), columns, truth={"bayes": chance})


def drift(
    rows: Rows,
    cardinality: Annotated[int, Between(1, 1_000_000, whole=True)],
    effect: Annotated[float, Between(0)],
    periods: Annotated[int, Between(2, 1_000, whole=True)],
    change: Annotated[float, Between(0, 1)],
    strength: Annotated[float, Between()],
    seed: int,
) -> Dataset:
    """Level effects that wander: each period, the share `change` of their variance is new."""
    random = legacy_random(seed)
    codes, x = random.randint(0, cardinality, rows), random.randn(rows)
    time, shift = np.arange(rows) * periods // rows, np.empty(rows)
    effects = random.randn(cardinality)
    for now in np.split(np.arange(rows), time.searchsorted(np.arange(1, periods))):
        shift[now] = effects[codes[now]]
        effects = np.sqrt(1 - change) * effects + np.sqrt(change) * random.randn(cardinality)
    chance = _sigmoid(effect * shift + strength * x)
    columns = {"cat": _column(codes, cardinality)}
    return Dataset(_coin(random, chance), columns, {"x": x}, time=time, truth={"bayes": chance})


def grouped(
    rows: Rows,
    cardinality: Annotated[int, Between(1, MAX_ROWS, whole=True)],
    effect: Annotated[float, Between(0)],
    groups: Annotated[int, Between(2, MAX_ROWS, whole=True)],
    hidden: Annotated[float, Between(0)],
    strength: Annotated[float, Between()],
    seed: int,
) -> Dataset:
    """Like visits of patients: a group's rows share a level, and an effect that no column shows."""
    random = legacy_random(seed)
    group, x = random.randint(0, groups, rows).astype(np.intp), random.randn(rows)
    codes = random.randint(0, cardinality, groups)[group]
    shift = effect * random.randn(cardinality)[codes] + hidden * random.randn(groups)[group]
    chance = _sigmoid(shift + strength * x)
    columns = {"cat": _column(codes, cardinality)}
    return Dataset(_coin(random, chance), columns, {"x": x}, groups=group, truth={"bayes": chance})


def _intercept(logits: Floats, share: float) -> float:
    """What to add to the log odds for this share of positives, by bisection."""
    low, high = -40 - logits.max(), 40 - logits.min()
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _sigmoid(logits + middle).mean() < share else (low, middle)
    return low


def _column(codes: Ints, cardinality: int) -> Category:
    if cardinality <= len(codes):
        return Category(codes.astype(np.intp, copy=False), cardinality)  # Windows draws 32 bits
    # Most levels were never drawn, and would only take up room.
    drawn, codes = np.unique(codes, return_inverse=True)
    return Category(codes, len(drawn), drawn.astype(str).astype(object))


def _sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logit, -700)))


def _coin(random: np.random.RandomState, chance: Floats) -> Ints:
    return (random.rand(len(chance)) < chance).astype(np.intp)
