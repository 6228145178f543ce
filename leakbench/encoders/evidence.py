"""What a shrinkage may know. All of it comes from the rows that the view shows."""

from typing import Any

import numpy as np

from leakbench.arrays import Floats, ratio
from leakbench.encoders.labels import Output
from leakbench.encoders.views import Sums, View


class Evidence:
    """Statistics for each cell of a view. The dearer ones are computed only on request."""

    def __init__(
        self, view: View, weights: Sums, output: Output, prior: float | None, neutral: float
    ) -> None:
        """A `prior` of None is the mean of the rows seen, or `neutral` where there are none."""
        self._view, self._output = view, output
        self._weights, self._totals = weights, view.sums(output.weighted())
        self.weight, self.total = weights.seen, self._totals.seen
        self.prior: Any = prior
        if prior is None:
            total, weight = view.pool(self._totals.own), view.pool(weights.own)
            self.prior = view.per_cell(ratio(total, weight, neutral))

    def mean(self) -> Floats:
        """The level's mean label, or the prior where none is seen."""
        return ratio(self.total, self.weight, self.prior)

    def variances(self) -> tuple[Floats, Any]:
        """The variance of the labels in the level, and over all levels."""
        squares = self._squares()
        pools = (self._view.pool(sums.own) for sums in (self._weights, self._totals, squares))
        level = _variance(self.weight, self.total, squares.seen)
        return level, self._view.per_cell(_variance(*pools))

    def variance_components(self) -> tuple[Any, Any]:
        """The variance within levels and that between their true means, by one-way ANOVA."""
        view, weights, totals = self._view, self._weights, self._totals
        weight, total = view.pool(weights.own), view.pool(totals.own)
        levels = view.across_levels(lambda n: 1.0 * (n > 0), weights)
        explained = view.across_levels(lambda n, s: ratio(s * s, n), weights, totals)
        squared_weights = view.across_levels(lambda n: n * n, weights)

        spare = self._observations() - levels
        within = np.maximum(view.pool(self._squares().own) - explained, 0) / np.maximum(spare, 1)
        excess = explained - ratio(total * total, weight) - (levels - 1) * within
        scale = weight - ratio(squared_weights, weight)
        # One level, or one row in each, says nothing about how levels differ.
        known = (levels > 1) & (spare > 0) & (scale > 0)
        between = known * np.maximum(excess, 0) / np.where(known, scale, 1)
        return view.per_cell(within), view.per_cell(between)

    def _squares(self) -> Sums:
        if self._output.is_indicator:
            return self._totals
        return self._view.sums(self._output.weighted() * self._output.values)

    def _observations(self) -> Any:
        """A weight of 3 counts as three rows, and a weight of 0.1 as one imprecise row."""
        weights = self._output.weights
        if weights is None:
            return self._view.pool(self._weights.own)
        return self._view.pool(self._view.sums(np.maximum(weights, weights > 0)).own)


def _variance(weight: Any, total: Any, squares: Any) -> Any:
    return np.maximum(ratio(squares, weight) - ratio(total, weight) ** 2, 0)
