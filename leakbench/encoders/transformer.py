"""The target encoder as a scikit-learn transformer."""

import warnings
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data

from leakbench.arrays import Array, Floats, Ints
from leakbench.encoders import inputs
from leakbench.encoders.encoding import Fit
from leakbench.encoders.labels import Labels
from leakbench.encoders.recipe import Recipe
from leakbench.encoders.schemes import TrainingRows
from leakbench.encoders.targets import read_target
from leakbench.encoders.vocabulary import Vocabulary
from leakbench.errors import UsageError

_ROWS_WORTH_THREADS = 50_000


class LeakWarning(UserWarning):
    """The training rows went through `transform`, so each value holds its own row's label."""


@dataclass(eq=False, repr=False)
class TargetEncoder(TransformerMixin, BaseEstimator, Recipe):
    """Replace each level of each column by its mean label, without leaking a row's own label.

    Encode the training rows with `fit_transform`, as a `Pipeline` does, and all other rows with
    `transform`. Missing values are one level, and an unseen level gets the prior.

    Parameters
    ----------
    scheme : {"kfold", "ordered", "holdout", "loo", "naive"}, default="kfold"
        Whose labels a training row may see. "loo" and "naive" leak.
    shrinkage : {"auto", "pooled", "m_estimate", "james_stein", "fixed", "sigmoid"}, default="auto"
        How a level's mean is pulled toward the prior. "auto" is "pooled", unless `m` is given.
    m : float, default=None
        The prior's weight under "m_estimate", in rows. None is 1.
    cv : int, splitter or list of splits, default=5
        The folds of "kfold". A number gives those of a shuffled `KFold`.
    prior : "auto", "global" or float, default="auto"
        "global" is the mean of all training labels. "auto" is the mean of the labels that a row
        may see under "kfold", "holdout" or `time`, and the global mean otherwise.
    permutations : int, default=1
        How many random orders "ordered" averages. Many of them leak like "loo".
    blend : float, default=0.5
        The weight of the level's own mean under "fixed".
    midpoint, width : float, default=20 and 10
        The count at which "sigmoid" gives the level's mean half the weight, and its scale.
    noise : float, default=0
        The standard deviation of Gaussian noise that is added to the training rows' values.
    joint : list of tuples of columns, or "pairs", default=None
        Combinations of columns, by name or position, to encode as further columns.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the orders and the noise.
    target_type : {"auto", "binary", "multiclass", "regression"}, default="auto"

    Attributes
    ----------
    target_type_ : str
    classes_ : ndarray or None
        In sorted order. Of two, the last is the positive class, whose share is the encoding.
    prior_ : ndarray
        What an unseen level gets: one value, or one a class.
    encodings_ : dict of DataFrame
        For each input column, what `transform` gives each level.
    train_mask_ : ndarray of bool
        False for the rows that must not train the model: the statistics half of "holdout", and
        the earliest rows of a regression with `time`, which get 0 under the "auto" prior.

    Examples
    --------
    >>> encoder = TargetEncoder(cv=2, m=1)
    >>> training = encoder.fit_transform([["p"], ["q"], ["q"], ["q"]], [1, 0, 0, 0])
    >>> encoder.transform([["p"], ["new"]]).tolist()
    [[0.625], [0.25]]
    """

    target_type: str = "auto"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn the encoding of new rows. For the training rows, use `fit_transform`."""
        _, codes = self._fit(X, y, sample_weight, groups, time)
        self._training_checksum: int | None = _checksum(codes)
        return self

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Floats:
        """Fit, and encode each training row from the labels that its scheme lets it see.

        With `groups`, a row sees no label of its own group. With `time`, it sees only earlier
        labels. "naive" heeds neither, and "loo" does not heed `time`.
        """
        fit, _ = self._fit(X, y, sample_weight, groups, time)
        self._training_checksum = None
        if fit.stranded is not None and abs(self.prior_[0]) > 3 * np.asarray(y, float).std():
            warnings.warn(
                "The earliest rows have no label before them and get 0, which is far from your "
                "labels. Train only on train_mask_, or give a typical label as prior.",
                stacklevel=3,
            )
        return fit.training_values()

    def transform(self, X: Any) -> Floats:
        """Encode new rows, each on its own."""
        check_is_fitted(self)
        table = inputs.as_table(X)
        if not (isinstance(table, pd.DataFrame) and table.columns.equals(self._columns)):
            validate_data(self, table, reset=False, skip_check_array=True)
        columns = inputs.columns_of(table)
        codes = _column_map(len(table))(Vocabulary.lookup, self._vocabularies, columns)
        may_be_training_rows = self._training_checksum is not None and len(table) == self._rows
        if may_be_training_rows and _checksum(codes) == self._training_checksum:
            warnings.warn(
                "These are the rows that were given to fit, so each value holds its own row's "
                "label. Encode training rows with fit_transform(X, y).",
                LeakWarning,
                stacklevel=3,
            )
        return self._encoding.transform(codes)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """`a` for a column, `a__b` for a combination, and `a_cat` for each of many classes."""
        check_is_fitted(self)
        names = list(_check_feature_names_in(self, input_features))
        names += ["__".join(str(names[i]) for i in parts) for parts in self._encoding.joint]
        if self.target_type_ == "multiclass":
            names = [f"{name}_{label}" for name in names for label in self.classes_]
        return np.array(names, dtype=object)

    @property
    def prior_(self) -> Floats:
        return self._encoding.tables[0][:, -1]

    @property
    def encodings_(self) -> dict[str, pd.DataFrame]:
        labels = self.classes_[-len(self.prior_) :] if self.classes_ is not None else ["mean"]
        return {
            known.name: pd.DataFrame(table[:, :-1].T, [None, *known.values], labels)
            for known, table in zip(self._vocabularies, self._encoding.tables, strict=False)
        }

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, time: Any) -> tuple[Fit, list[Ints]]:
        self._check()
        if y is None:
            raise UsageError("TargetEncoder requires y to be passed, but the target y is None.")
        table = inputs.as_table(X)
        inputs.check_aligned(table, y=y, sample_weight=weights, groups=groups, time=time)
        validate_data(self, table, skip_check_array=True)
        values, task, classes = read_target(y, self.target_type)
        labels = Labels(values, task, len(classes), inputs.read_weights(weights))
        rows = TrainingRows(
            values, self._seed(), inputs.read_groups(groups), inputs.read_time(time)
        )

        each = _column_map(len(table))
        names = list(getattr(table, "columns", [f"x{i}" for i in range(table.shape[1])]))
        vocabularies, columns = zip(
            *each(Vocabulary.learn, names, inputs.columns_of(table)), strict=True
        )
        fit = Fit(self, columns, names, labels, rows, each)
        self._vocabularies, self._encoding, self._rows = vocabularies, fit.encoding(), len(table)
        self._columns = getattr(table, "columns", None)
        self.target_type_, self.train_mask_ = task, fit.train_mask
        self.classes_: Any = None if task == "regression" else classes
        return fit, [column.codes for column in columns]

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoding")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def _column_map(rows: int) -> Callable[..., list[Any]]:
    """`map` over columns, in as many threads as scikit-learn's own code would use."""

    def each(function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
        if rows < _ROWS_WORTH_THREADS:
            return list(map(function, *columns))
        with ThreadPoolExecutor(_openmp_effective_n_threads()) as threads:
            return list(threads.map(function, *columns))

    return each


def _checksum(columns: list[Ints]) -> int:
    checksum = 0
    for codes in columns:
        checksum = zlib.crc32(codes.data, checksum)
    return checksum
