"""Forward selection: which further columns would tell a linear fit something new."""

from collections.abc import Callable, Sequence

import numpy as np

from leakbench._utils.arrays import TINY, Floats
from leakbench.encoders.levels import Levels, joined

Parts = tuple[int, ...]
Encode = Callable[[Levels], Floats]
"""From a column to outputs x rows, each row without its own label."""

# Out of fold, each pair of rows counts twice, so that z spreads by up to 1.4 on noise.
_SIGNAL, _GAIN, _SURE_GAIN = 6.0, 3.5, 4.0
_STRONGEST_COLUMNS, _MOST_PARTS, _MOST_REGRESSORS = 12, 3, 100


class LinearFit:
    """The labels' least-squares fit on a growing set of columns. All arrays have rows last."""

    def __init__(self, labels: Floats, weights: Floats | None, groups: Levels | None) -> None:
        self._root = np.ones(labels.shape[1]) if weights is None else np.sqrt(weights)
        self._basis, self._groups = self._root[None] / np.linalg.norm(self._root), groups
        self._errors = self.new_part(labels)

    def new_part(self, values: Floats) -> Floats:
        """What the columns so far cannot express."""
        weighted = values * self._root
        part = weighted - weighted @ self._basis.T @ self._basis
        # What rounding leaves of a known column is no new part.
        part[np.linalg.norm(part, axis=1) <= 1e-10 * np.linalg.norm(weighted, axis=1)] = 0
        return part

    def z(self, part: Floats) -> float:
        """How surely a new part goes with the errors, for the output where it does so most."""
        products = part * self._errors
        if self._groups:  # rows of one group are no independent evidence
            products = np.array([np.bincount(self._groups.codes, row) for row in products])
        count = products.shape[1]
        agreement = (products.sum(axis=1) / (np.linalg.norm(products, axis=1) + TINY)).max()
        # A t-test of their mean, as a z of the same chance: a few groups need not agree by luck.
        unexplained = max(1 - agreement**2 / count, 1e-12)
        return float(np.sign(agreement) * np.sqrt(-(count - 1) * np.log(unexplained)))

    def add(self, part: Floats) -> Floats:
        """The directions that it adds."""
        scaled = part / (np.linalg.norm(part, axis=1, keepdims=True) + TINY)
        sizes, mixes = np.linalg.eigh(scaled @ scaled.T)
        directions = (mixes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])).T @ scaled
        self._basis = np.vstack([self._basis, directions])
        self._errors -= self._errors @ directions.T @ directions
        return directions


class Search:
    """Starts from a fit on each column's encoding, and on the numbers beside them."""

    def __init__(
        self,
        columns: Sequence[Levels],
        numbers: Floats,
        encode: Encode,
        new_fit: Callable[[], LinearFit],
    ) -> None:
        self._encode, self._blank, self._fit = encode, new_fit(), new_fit()
        parts = [self._blank.new_part(encode(column)) for column in columns]
        strength = np.array([self._blank.z(part) for part in parts])
        self.has_signal = bool(strength.max() > _SIGNAL)
        order = np.argsort(-strength, kind="stable")
        regressors = np.vstack([*(parts[i] for i in order), self._blank.new_part(numbers)])
        self._fit.add(regressors[:_MOST_REGRESSORS])
        self._partners = sorted(order[:_STRONGEST_COLUMNS].tolist())
        self._levels: dict[Parts, Levels] = {
            (i,): Levels.ranked(columns[i].codes) for i in self._partners
        }
        self._candidates: dict[Parts, Floats] = {}

    def combinations(self, most: int) -> list[Parts]:
        """The best first. Each that is chosen proposes itself with one more column."""
        chosen: list[Parts] = []
        for i in self._partners if most else ():
            self._propose((i,))
        while self._candidates and len(chosen) < most:
            best = max(self._candidates, key=lambda parts: self._fit.z(self._candidates[parts]))
            if self._fit.z(part := self._candidates.pop(best)) <= _GAIN:
                break
            chosen.append(best)
            directions = self._fit.add(part)
            for other in self._candidates.values():
                other -= other @ directions.T @ directions
            if len(best) < _MOST_PARTS:
                self._propose(best)
        self.has_signal |= bool(chosen)
        return chosen

    def gains_from(self, values: Floats) -> bool:
        return self._fit.z(self._fit.new_part(values)) > _SURE_GAIN

    def _propose(self, parts: Parts) -> None:
        for i in self._partners:
            if (new := tuple(sorted({*parts, i}))) in self._levels:
                continue
            a, b = self._levels[parts], self._levels[i,]
            levels = self._levels[new] = joined(a, b)[0]
            # A city and its country say no more than the city.
            if levels.size > max(a.size, b.size):
                values = self._encode(levels)
                if self._blank.z(self._blank.new_part(values)) > _SIGNAL:
                    self._candidates[new] = self._fit.new_part(values)
