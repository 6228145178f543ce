"""Apply a recipe to level codes. The harness and the transformer both encode through here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leakbench.arrays import Floats, Ints, Mask
from leakbench.encoders.evidence import Evidence
from leakbench.encoders.labels import Labels, Output
from leakbench.encoders.levels import Combination, Levels
from leakbench.encoders.recipe import Recipe, joint_positions, layout, shrinker
from leakbench.encoders.schemes import Pass, TrainingRows
from leakbench.encoders.views import AllRows, View
from leakbench.errors import UsageError
from leakbench.limits import Between


@dataclass(frozen=True)
class Encoding:
    """All that new rows need."""

    tables: list[Floats]
    """For each column, outputs x (levels + 1). The last entry, for code -1, is the prior."""
    joint: dict[tuple[int, ...], Combination]

    def transform(self, columns: list[Ints]) -> Floats:
        """Encode rows from their level codes, with -1 for an unseen level."""
        columns = columns + [
            combination.lookup([columns[i] for i in parts])
            for parts, combination in self.joint.items()
        ]
        encoded = np.empty((len(columns), len(self.tables[0]), len(columns[0])))
        for table, codes, out in zip(self.tables, columns, encoded, strict=True):
            table.take(codes, axis=1, out=out, mode="wrap")
        return _as_matrix(encoded)


class Fit:
    """A recipe at work on training rows.

    `each` maps a function over the columns, so that a caller may spread them over threads.
    """

    def __init__(
        self,
        recipe: Recipe,
        columns: Sequence[Levels],
        names: Sequence[Any],
        labels: Labels,
        rows: TrainingRows,
        each: Callable[..., Any] = map,
    ) -> None:
        if rows.groups and rows.time:
            raise UsageError("Give groups or time, not both.")
        if labels.task != "regression" and not isinstance(recipe.prior, str):
            Between(0, 1).check("A class's prior", recipe.prior)
        self._recipe, self._labels, self._rows, self._each = recipe, labels, rows, each
        self._shrink, self._layout = shrinker(recipe), layout(recipe, rows)
        self._columns = list(columns)
        self._joint: dict[tuple[int, ...], Combination] = {}
        for parts in dict.fromkeys(joint_positions(recipe, names)):
            combination = self._joint[parts] = Combination([columns[i] for i in parts])
            codes = combination.lookup([columns[i].codes for i in parts])
            self._columns.append(Levels(codes, combination.size))

    @property
    def train_mask(self) -> Mask:
        """The rows on which a model may be trained."""
        unfit = self._layout.held_out if self.stranded is None else self.stranded
        return np.ones(len(self._rows), bool) if unfit is None else ~unfit

    @property
    def stranded(self) -> Mask | None:
        """The earliest rows of a regression. Their prior of 0 may lie far from every label."""
        has_no_scale = self._labels.task == "regression" and self._recipe.prior == "auto"
        blind = self._layout.blind
        return blind if has_no_scale and blind is not None and not blind.all() else None

    def encoding(self) -> Encoding:
        labels = self._labels.only(self._layout.held_out)

        def table(levels: Levels) -> Floats:
            with_unseen = AllRows(Levels(levels.codes, levels.size + 1))
            return np.array(list(self._estimates(with_unseen, labels)))

        return Encoding(list(self._each(table, self._columns)), self._joint)

    def training_values(self) -> Floats:
        """Each training row, encoded from the labels that the scheme lets it see."""
        passes = iter(self._layout.passes)
        encoded, times = self._encoded(next(passes))
        for one_pass in passes:
            more, covered = self._encoded(one_pass)
            encoded += more
            times = times + covered
        if np.any(times != 1):
            encoded /= np.maximum(times, 1)
            encoded += (times == 0) * self._priors_of_uncovered_rows()[:, None]
        if self._recipe.noise:
            # A stream of its own: the scheme has drawn from the seed's first one.
            (random,) = np.random.default_rng(self._rows.seed).spawn(1)
            encoded += random.normal(0, self._recipe.noise, encoded.shape)
        return _as_matrix(encoded)

    def _encoded(self, one_pass: Pass) -> tuple[Floats, Any]:
        """Columns x outputs x rows, and 1 for each row that the pass covers."""
        labels = self._labels.only(one_pass.sees)
        encoded = np.empty((len(self._columns), labels.outputs, len(self._rows)))

        def fill(levels: Levels, outputs: Floats) -> None:
            view = one_pass.view(levels)
            for per_cell, out in zip(self._estimates(view, labels), outputs, strict=True):
                view.to_rows(per_cell, out)

        list(self._each(fill, self._columns, encoded))
        if one_pass.covers is None:
            return encoded, 1
        encoded *= one_pass.covers
        return encoded, 1 * one_pass.covers

    def _estimates(self, view: View, labels: Labels) -> Iterator[Floats]:
        """For each output, the value of each cell."""
        weights = view.sums(labels.weights)
        for index in range(labels.outputs):
            output = labels.output(index)
            neutral = labels.neutral - output.centre
            values = self._shrink(Evidence(view, weights, output, self._prior(output), neutral))
            yield values + output.centre if output.centre else values

    def _prior(self, output: Output) -> float | None:
        """The centred prior, where it is the same for all rows."""
        prior = self._recipe.prior
        if not isinstance(prior, str):
            return prior - output.centre
        if prior == "auto" and self._layout.own_prior:
            return None
        return output.mean(self._labels.weights)

    def _priors_of_uncovered_rows(self) -> Floats:
        """Holdout's statistics rows get their own mean. Any other such row has seen nothing."""
        labels, held_out = self._labels, self._layout.held_out
        seen = labels.only(np.zeros(len(self._rows), bool) if held_out is None else held_out)
        outputs = (seen.output(index) for index in range(seen.outputs))
        return np.array([self._prior_from(output, seen) + output.centre for output in outputs])

    def _prior_from(self, output: Output, seen: Labels) -> float:
        if (prior := self._prior(output)) is not None:
            return prior
        return output.mean(seen.weights) if np.any(seen.weights) else seen.neutral - output.centre


def _as_matrix(encoded: Floats) -> Floats:
    """Columns x outputs x rows, as rows x features."""
    columns, outputs, rows = encoded.shape
    return encoded.reshape(columns * outputs, rows).T
