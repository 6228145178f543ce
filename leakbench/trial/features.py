"""From a trial's encoder to the columns that its model gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from leakbench.data.dataset import Dataset
from leakbench.encoders import Labels, Levels, RichFit, TrainingRows
from leakbench.encoders.recipe import Recipe, joint_positions
from leakbench.trial.transformers import as_matrix, declare_regression, fit_and_encode, side_by_side


class Native:
    """Hand the categorical columns to the model as they are."""


class Drop:
    """Leave the categorical columns out."""


class Constant:
    """Leave every column out."""


@dataclass(frozen=True)
class Features:
    rows: Dataset
    encoded: Any
    """What the encoder made of the categorical columns: a dense or a sparse matrix."""
    native: bool = False
    names: tuple[str, ...] = ()
    """Of the encoded columns, where leakbench's own encoder made them."""
    means: int | None = None
    """How many of those, from the first on, are mean labels."""

    def table(self) -> Any:
        """The numeric columns, then the categorical ones in their encoded or native form."""
        if self.native:
            from leakbench.data.frames import native_frame

            return native_frame(self.rows)
        return side_by_side(list(self.rows.numeric.values()), self.encoded)


def encode(encoder: Any, train: Dataset, *others: Dataset) -> list[Features]:
    """Fit on the training rows, and encode them and the others, whose labels are not read."""
    if isinstance(encoder, Constant):
        return encode(Drop(), *(replace(rows, numeric={}) for rows in (train, *others)))
    if isinstance(encoder, Native | Drop) or not train.categorical:
        native = isinstance(encoder, Native) and bool(train.categorical)
        return [Features(rows, np.empty((len(rows), 0)), native) for rows in (train, *others)]
    if isinstance(encoder, Recipe):
        return _with_recipe(encoder, train, others)
    return _with_transformer(encoder, train, others)


def _with_recipe(recipe: Recipe, train: Dataset, others: Sequence[Dataset]) -> list[Features]:
    groups = None if train.groups is None else Levels.by_appearance(train.groups)
    time = None if train.time is None else Levels.ranked(train.time)
    fit = RichFit(
        recipe,
        [Levels(column.codes, column.size) for column in train.categorical.values()],
        Labels(train.y, train.task, len(train.classes)),
        TrainingRows(train.y, recipe.random_state, groups, time),
        joint_positions(recipe, sources := list(train.categorical)),
        partial(list, train.numeric.values()),
    )
    encoding, extras = fit.means.encoding, fit.extras
    endings = [f"_{label}" for label in train.classes] if train.task == "multiclass" else [""]
    own = [name + ending for name in sources for ending in endings]
    names = (*own, *extras.names(encoding, sources, endings))
    features = partial(Features, names=names, means=len(fit.means.columns) * len(endings))

    values = fit.training_values()
    if not fit.means.train_mask.all():
        usable = np.flatnonzero(fit.means.train_mask)
        train, values = train.take(usable), values[usable]
    found = [features(train, values)]
    for rows in others:
        codes = [column.codes for column in rows.categorical.values()]
        found.append(
            features(rows, extras.transform(encoding, codes, partial(list, rows.numeric.values())))
        )
    return found


def _with_transformer(encoder: Any, train: Dataset, others: Sequence[Dataset]) -> list[Features]:
    from leakbench.data.frames import text_frame

    if train.task == "regression":
        declare_regression(encoder)
    X, y = text_frame(train), train.y.copy()
    output = fit_and_encode(encoder, X, y, groups=train.groups, time=train.time)
    training = as_matrix(output, len(train))
    found = [Features(train, training)]
    for rows in others:
        output = encoder.transform(text_frame(rows)) if len(rows) else training[:0]
        found.append(Features(rows, as_matrix(output, len(rows))))
    return found
