"""How well one column tells a label that was drawn independently of everything else.

Each measure gives AUC - 0.5 for every draw of the labels, beside its standard error under chance.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from leakbench._utils.arrays import Array, Floats, Ints, Mask

_LEAF_ROWS = 5
_CONFIRMED = 3.5  # standard errors


@dataclass(frozen=True)
class Effect:
    draws: Floats
    chance_error: float
    """The standard error of the mean, were the rows independent and the column useless."""
    allowance: float = 0.0
    """What an honest encoder may reach. Only the excess counts toward significance."""

    @property
    def size(self) -> float:
        return float(self.draws.mean())

    @property
    def _seen_error(self) -> float:
        return float(self.draws.std(ddof=1) / np.sqrt(len(self.draws)))

    @property
    def z(self) -> float:
        """Encoded rows are not independent, so the spread seen counts, up to twice chance's.

        More than that is the leak itself, which an adaptive encoder shows in some draws only.
        """
        excess = np.sign(self.size) * max(abs(self.size) - self.allowance, 0)
        return excess / np.clip(self._seen_error, self.chance_error, 2 * self.chance_error)

    @property
    def p_value(self) -> float:
        return float(2 * ndtr(-abs(self.z)))

    def interval(self) -> tuple[float, float]:
        seen = stdtrit(len(self.draws) - 1, 0.975) * self._seen_error
        margin = max(float(seen), 1.96 * self.chance_error)
        return max(abs(self.size) - margin, 0.0), min(abs(self.size) + margin, 0.5)


def chance_error(rows: float, share: float) -> float:
    """Of one AUC, by Mann and Whitney's variance."""
    return float(1 / np.sqrt(12 * rows * share * (1 - share)))


class ColumnDraws:
    """One output column under each draw of the labels: draws x rows."""

    def __init__(self, values: Floats, independent_draws: float | None = None) -> None:
        self._distinct = [np.unique(draw, return_inverse=True) for draw in values]
        self._values = values
        self._draws, self._rows = independent_draws or len(values), values.shape[1]

    def direct(self, events: Mask, share: float, encoded_rows: int) -> Effect | None:
        """The AUC of the value itself, or None where it does not come from the row's own label.

        Out-of-fold means fall as the fold's own labels rise, which moves their AUC a little. But
        they do not covary with a row's own label about its true share, so that must confirm it.
        A scaler after them hides the true share. So unless the column is seen to rise with the
        labels in the AUC's own direction, it must also exceed what ten folds' priors would give.
        """
        aucs = [
            _excess_auc(np.bincount(codes), np.bincount(codes, event))
            for (_, codes), event in zip(self._distinct, events, strict=True)
        ]
        effect = self._effect(aucs, share)
        scores = _standardized(self._values)
        covariances = (scores * (events - share)).mean(axis=1) / (12**0.5 * share * (1 - share))
        confirmation = self._effect(covariances, share, np.sqrt(2))
        if confirmation.z * np.sign(effect.size) <= _CONFIRMED:
            return None
        direction = _standardized(scores.mean(axis=1)) @ _standardized(events.mean(axis=1))
        if len(events) > 2 and direction / len(events) * np.sign(effect.size) > 0.95:
            return effect
        # The ten folds' shares differ by sqrt(10 p q / n), and two normal draws by 2 / sqrt(pi).
        return replace(
            effect, allowance=np.sqrt(9 / (np.pi * encoded_rows * share * (1 - share))) / 2
        )

    def by_tree(self, events: Mask, share: float, random: np.random.Generator) -> Effect:
        """The AUC of a deep tree on this column, grown on half the rows and scored on the rest."""
        aucs = []
        for (values, codes), event in zip(self._distinct, events, strict=True):
            half = random.random(self._rows) < 0.5
            rows, hits = (
                np.bincount(2 * codes + half, weights, 2 * len(values)).reshape(-1, 2).T
                for weights in (None, event)
            )
            aucs.append(
                np.mean([_tree_auc(rows[s], hits[s], rows[1 - s], hits[1 - s]) for s in (0, 1)])
            )
        # The two halves' scores are close to the same statistic, so they count as one.
        return self._effect(aucs, share, np.sqrt(2))

    def through_levels(self, ours: Ints, theirs: Ints, events: Mask, share: float) -> Effect:
        """How well a level's mean rank here tells the labels of other rows with that level."""
        size, aucs = max(ours.max(), theirs.max()) + 1, []
        for (_, codes), event in zip(self._distinct, events, strict=True):
            counts = np.bincount(codes)
            ranks = (np.cumsum(counts) - counts / 2)[codes] / self._rows - 0.5
            means = np.bincount(ours, ranks, size) / np.maximum(
                np.bincount(ours, minlength=size), 1
            )
            order = np.unique(means, return_inverse=True)[1][theirs]
            aucs.append(_excess_auc(np.bincount(order), np.bincount(order, event)))
        return Effect(np.array(aucs), chance_error(len(theirs) * self._draws, share))

    def _effect(self, draws: ArrayLike, share: float, factor: float = 1.0) -> Effect:
        return Effect(np.asarray(draws), factor * chance_error(self._rows * self._draws, share))


def _standardized(values: Floats) -> Floats:
    """On one scale for all draws. Outliers are pulled in, and a gap lies below all else."""
    finite = values[np.isfinite(values)]
    low, high = (
        np.quantile(finite[:: 1 + len(finite) // 5000], [0.005, 0.995]) if len(finite) else (0, 0)
    )
    clipped = np.where(values == -np.inf, low - (high - low or 1), values.clip(low, high))
    return (clipped - clipped.mean()) / (clipped.std() or 1)


def _excess_auc(rows: Array, hits: Array) -> float:
    """AUC - 0.5 from the rows and the positive rows at each score, in ascending order."""
    misses = rows - hits
    pairs = hits.sum() * misses.sum()
    return float(hits @ (np.cumsum(misses) - misses / 2) / pairs - 0.5) if pairs else 0.0


def _tree_auc(rows: Array, hits: Array, test_rows: Array, test_hits: Array) -> float:
    """In one dimension, a fully grown tree cuts the sorted values into leaves of a few rows."""
    leaf = np.maximum(np.cumsum(rows) - 1, 0) // _LEAF_ROWS
    rates = np.bincount(leaf, hits) / np.maximum(np.bincount(leaf, rows), 1)
    order = np.unique(rates, return_inverse=True)[1][leaf]
    return _excess_auc(np.bincount(order, test_rows), np.bincount(order, test_hits))
