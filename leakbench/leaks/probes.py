"""Keep the rows, draw labels that have nothing to do with them, and see what the features know."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Floats, Ints, Mask
from leakbench.encoders import Fit, Labels, Levels, Recipe, TrainingRows
from leakbench.leaks.findings import Kind
from leakbench.leaks.measures import ColumnDraws, Effect, chance_error
from leakbench.leaks.output import Returned
from leakbench.leaks.subject import Subject
from leakbench.leaks.tables import Case, renumbered

_DRAWS = (8, 48)
_WANTED_ERROR = 0.004
_MOST_ROWS = 25_000  # that a measure reads; the subject gets them all


class Probe(NamedTuple):
    kind: Kind
    column: int
    effect: Effect | None
    """None for a test that found nothing worth a size. It counts toward the correction."""


class _Side:
    """One side's outputs over the draws. Only the columns that ever change are kept."""

    def __init__(self, rows: Ints) -> None:
        self.rows = rows
        self.first: Returned | None = None
        self._changes: list[dict[int, Floats]] = []

    def add(self, output: Returned) -> None:
        self.first = self.first or output
        changed = output.differs_from(self.first).tolist()
        self._changes.append({j: output.column(j)[self.rows] for j in changed})

    def changed(self) -> set[int]:
        return {j for draw in self._changes for j in draw}

    def column(self, j: int) -> ColumnDraws:
        assert self.first is not None
        unchanged = self.first.column(j)[self.rows]
        return ColumnDraws(np.array([draw.get(j, unchanged) for draw in self._changes]))


class Examination:
    """All probes of one subject on one table."""

    def __init__(self, subject: Subject, case: Case, random: np.random.Generator) -> None:
        self._subject, self._case, self._random = subject, case, random
        total, training = len(case.X), case.training
        self._train, self._valid = (
            _Side(self._sample(training)),
            _Side(self._sample(total - training)),
        )
        rarest = min(min(event.mean(), 1 - event.mean()) for event in case.events)
        one_draw = chance_error(len(self._train.rows), rarest)
        draws = int(np.clip(math.ceil((one_draw / _WANTED_ERROR) ** 2), *_DRAWS))
        self.error = one_draw / math.sqrt(draws)
        """The standard error of an AUC that these draws reach."""

        # With replacement: in a permutation, the other labels would tell a row's own.
        self._labels_of = random.integers(0, total, (draws, total))
        for labels_of in self._labels_of:
            train, valid = self._encode(*case.halves(labels_of))
            self._train.add(train)
            self._valid.add(valid)
        self.output = train
        self.changed = sorted(self._train.changed() | self._valid.changed())
        """The columns that depend on the labels, or on chance. No other can leak them."""

    def probes(self) -> Iterator[Probe]:
        train_labels = self._labels_of[:, self._train.rows]
        valid_rows = self._case.training + self._valid.rows
        valid_labels = self._labels_of[:, valid_rows]
        for j in self.changed:
            column = self._train.column(j)
            yield from self._own_label(j, column, train_labels, Kind.OWN_LABEL, Kind.TREE)
            if self._subject.sees_validation_labels:
                kind, validation = Kind.VALIDATION, self._valid.column(j)
                yield from self._own_label(j, validation, valid_labels, kind, kind)
                # Out-of-fold or expanding means hide a row's own label, but not its neighbours'.
                for events, share in self._events(valid_labels):
                    for codes in self._repeating_columns:
                        theirs = codes[valid_rows]
                        for side, ours in ((column, codes[self._train.rows]), (validation, theirs)):
                            yield Probe(kind, j, side.through_levels(ours, theirs, events, share))

    def probes_on_sorted_rows(self, columns: list[int]) -> Iterator[Probe]:
        if not columns:
            return
        case, values, labels = self._case, [], []
        rows = self._train.rows
        for labels_of in self._labels_of[:2]:
            train, valid = case.halves(labels_of)
            order = np.argsort(case.y[labels_of[: case.training]], kind="stable")
            output, _ = self._encode(renumbered(train.iloc[order]), valid)
            place = np.argsort(order)[rows]
            values.append([output.column(j)[place] for j in columns])
            labels.append(labels_of[rows])
        for j, own in zip(columns, zip(*values, strict=True), strict=True):
            # Sorted labels are nearly the same in every draw, and so are seeded folds on them.
            column = ColumnDraws(np.array(own), independent_draws=0.5)
            yield from self._own_label(j, column, np.array(labels), Kind.SORTED, Kind.SORTED)

    def _own_label(
        self, j: int, column: ColumnDraws, labels_of: Ints, direct: Kind, tree: Kind
    ) -> Iterator[Probe]:
        for events, share in self._events(labels_of):
            yield Probe(direct, j, column.direct(events, share, self._case.training))
            effect = column.by_tree(events, share, self._random)
            if effect.z > 2:  # the baseline takes time, and can only lower the effect
                effect = replace(effect, draws=effect.draws - self._honest_tree_auc)
            yield Probe(tree, j, effect if effect.size > 0 else None)

    @cached_property
    def _honest_tree_auc(self) -> float:
        """What a tree reads from plain ten-fold means of these columns. A leak is what exceeds it.

        With a few rows a level, no K-fold encoding is quite opaque: about 0.03 of AUC remains.
        """
        case, sizes = self._case, [0.0]
        event = case.events[0]
        draws = event[self._labels_of[:, : case.training]]
        for codes in self._repeating_columns:
            levels = [Levels(codes[: case.training], int(codes.max()) + 1)]
            fits = (
                Fit(Recipe(cv=10, m=0), levels, Labels(y, "binary"), TrainingRows(y, seed))
                for seed, y in enumerate(draws)
            )
            column = ColumnDraws(
                np.array([fit.training_values()[self._train.rows, 0] for fit in fits])
            )
            sizes.append(
                column.by_tree(draws[:, self._train.rows], event.mean(), self._random).size
            )
        return max(sizes)

    def _events(self, labels_of: Ints) -> Iterator[tuple[Mask, float]]:
        return ((event[labels_of], float(event.mean())) for event in self._case.events)

    @cached_property
    def _repeating_columns(self) -> list[Ints]:
        """The level codes of each input column that could be a category."""
        found = (
            pd.factorize(values, use_na_sentinel=False) for _, values in self._case.plain.items()
        )
        return [codes for codes, distinct in found if 1 < len(distinct) < 0.9 * len(codes)]

    def _encode(self, train: pd.DataFrame, valid: pd.DataFrame) -> tuple[Returned, Returned]:
        seed = int(self._random.integers(2**32))
        return self._subject.encode(train, valid, self._case.target, seed)

    def _sample(self, rows: int) -> Ints:
        return self._random.permutation(rows)[:_MOST_ROWS]
