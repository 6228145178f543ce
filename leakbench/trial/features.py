"""From a trial's encoder to the columns that its model gets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leakbench.data.dataset import Dataset
from leakbench.encoders import Fit, Labels, Levels, TrainingRows
from leakbench.encoders.recipe import Recipe, joint_positions
from leakbench.trial.transformers import as_matrix, declare_regression, fit_and_encode, side_by_side


class Native:
    """Hand the categorical columns to the model as they are."""


class Drop:
    """Leave the categorical columns out."""


@dataclass(frozen=True)
class Features:
    rows: Dataset
    encoded: Any
    """What the encoder made of the categorical columns: a dense or a sparse matrix."""
    native: bool = False
    from_recipe: bool = False
    """Whether leakbench's own encoder made them, so that they are mean labels."""

    def table(self) -> Any:
        """The numeric columns, then the categorical ones in their encoded or native form."""
        if self.native:
            from leakbench.data.frames import native_frame

            return native_frame(self.rows)
        return side_by_side(list(self.rows.numeric.values()), self.encoded)


def encode(encoder: Any, train: Dataset, valid: Dataset) -> tuple[Features, Features]:
    """Fit on the training rows and encode both sides. No validation label is read."""
    if isinstance(encoder, Native | Drop) or not train.categorical:
        native = isinstance(encoder, Native) and bool(train.categorical)
        return (
            Features(train, np.empty((len(train), 0)), native),
            Features(valid, np.empty((len(valid), 0)), native),
        )
    if isinstance(encoder, Recipe):
        return _with_recipe(encoder, train, valid)
    return _with_transformer(encoder, train, valid)


def _with_recipe(recipe: Recipe, train: Dataset, valid: Dataset) -> tuple[Features, Features]:
    groups = None if train.groups is None else Levels.by_appearance(train.groups)
    time = None if train.time is None else Levels.ranked(train.time)
    fit = Fit(
        recipe,
        [Levels(column.codes, column.size) for column in train.categorical.values()],
        Labels(train.y, train.task, len(train.classes)),
        TrainingRows(train.y, recipe.random_state, groups, time),
        joint_positions(recipe, list(train.categorical)),
    )
    training = Features(train, fit.training_values(), from_recipe=True)
    if not fit.train_mask.all():
        usable = np.flatnonzero(fit.train_mask)
        training = replace(training, rows=train.take(usable), encoded=training.encoded[usable])
    codes = [column.codes for column in valid.categorical.values()]
    return training, Features(valid, fit.encoding.transform(codes), from_recipe=True)


def _with_transformer(encoder: Any, train: Dataset, valid: Dataset) -> tuple[Features, Features]:
    from leakbench.data.frames import text_frame

    if train.task == "regression":
        declare_regression(encoder)
    X, y = text_frame(train), train.y.copy()
    output = fit_and_encode(encoder, X, y, groups=train.groups, time=train.time)
    training = as_matrix(output, len(train))
    if not len(valid):
        return Features(train, training), Features(valid, training[:0])
    validation = as_matrix(encoder.transform(text_frame(valid)), len(valid))
    return Features(train, training), Features(valid, validation)
