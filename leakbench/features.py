"""From a trial's encoder to the columns that its model gets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leakbench.data.dataset import Dataset
from leakbench.encoders.encoding import Fit
from leakbench.encoders.labels import Labels
from leakbench.encoders.levels import Levels
from leakbench.encoders.recipe import Recipe
from leakbench.encoders.schemes import TrainingRows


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

    def table(self) -> Any:
        """The numeric columns, then the categorical ones in their encoded or native form."""
        if self.native:
            from leakbench.data.frames import native_frame

            return native_frame(self.rows)
        numeric = [values[:, None] for values in self.rows.numeric.values()]
        if isinstance(self.encoded, np.ndarray):
            return np.hstack([*numeric, self.encoded])
        from scipy import sparse

        return sparse.hstack([*map(sparse.csr_matrix, numeric), self.encoded], format="csr")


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
        list(train.categorical),
        Labels(train.y, train.task, len(train.classes)),
        TrainingRows(train.y, recipe.random_state, groups, time),
    )
    training = Features(train, fit.training_values())
    if not fit.train_mask.all():
        usable = np.flatnonzero(fit.train_mask)
        training = replace(training, rows=train.take(usable), encoded=training.encoded[usable])
    codes = [column.codes for column in valid.categorical.values()]
    return training, Features(valid, fit.encoding().transform(codes))


def _with_transformer(encoder: Any, train: Dataset, valid: Dataset) -> tuple[Features, Features]:
    from leakbench.data.frames import text_frame

    X, y = text_frame(train), train.y.copy()
    if train.task == "regression" and getattr(encoder, "target_type", None) == "auto":
        encoder.target_type = "continuous"  # scikit-learn would take whole prices for classes
    if hasattr(encoder, "fit_transform"):
        training = _matrix(encoder.fit_transform(X, y), len(train))
    else:
        encoder.fit(X, y)
        training = _matrix(encoder.transform(X), len(train))
    if not len(valid):
        return Features(train, training), Features(valid, training[:0])
    validation = _matrix(encoder.transform(text_frame(valid)), len(valid))
    return Features(train, training), Features(valid, validation)


def _matrix(output: Any, rows: int) -> Any:
    matrix = output.tocsr() if hasattr(output, "tocsr") else np.asarray(output, dtype=np.float64)
    if matrix.shape[0] != rows:
        raise ValueError(f"The encoder returned {matrix.shape[0]} rows for {rows}.")
    return matrix[:, None] if matrix.ndim == 1 else matrix
