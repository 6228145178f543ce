"""What one run of a subject showed: the tables that reached its models, and its scores."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from leakbench._utils.arrays import Array, Floats, Ints, Mask
from leakbench.encoders.inputs import as_table

_SMALLEST_FLAG = 0.02  # of the rows; a rarer value tells little of any label but a rare one


@dataclass(frozen=True)
class Stage:
    """A table of features, with its labels as the subject had them."""

    place: str
    columns: dict[str, Floats]
    """A gap is -inf, so that it compares equal and sorts as a value of its own."""
    y: Array
    rows: Ints | None = None
    """Each row's place in the table that the subject got, where that is known."""
    is_training: bool = True
    guesses: tuple[Ints, ...] = ()
    """What `rows` may be, such as a DataFrame's index. The labels will tell."""
    passed_on: frozenset[str] = frozenset()
    """The columns that a selector or a resampler handed on, whose input has a stage of its own."""

    def take(self, chosen: Ints | Mask) -> "Stage":
        return replace(
            self,
            columns={name: values[chosen] for name, values in self.columns.items()},
            y=self.y[chosen],
            rows=None if self.rows is None else self.rows[chosen],
            guesses=tuple(guess[chosen] for guess in self.guesses),
        )


class Score(NamedTuple):
    """Labels and predictions for rows that the model was not fitted on."""

    place: str
    y: Array
    prediction: Array
    guesses: tuple[Ints, ...] = ()
    is_reported: bool = True
    """Whether the subject itself took a score of them."""


@dataclass
class Observation:
    stages: dict[str, Stage] = field(default_factory=dict)
    """By a key that names the same fit in every run."""
    scores: dict[str, Score] = field(default_factory=dict)
    training_scores: set[str] = field(default_factory=set)
    """The places of scores that were passed over, as the model was fitted on their rows."""
    error: str = ""
    """What stopped the run after it had taken a score."""
    doubts: set[str] = field(default_factory=set)
    """Why no leak in this run would not mean that there is none."""


def as_grid(features: Any) -> Any:
    """A DataFrame, a 2-D array or a sparse matrix."""
    if nw.dependencies.is_into_series(features):
        features = features.to_frame()
    if nw.dependencies.is_into_dataframe(features):
        return as_table(features) if features.shape[1] else pd.DataFrame(index=range(len(features)))
    if sparse.issparse(features):
        return features
    features = np.asarray(features)
    return features[:, None] if features.ndim == 1 else features


def named_columns(grid: Any, y: Array | None, names: Any = None) -> dict[str, Floats]:
    """With `y`, rare flags that tell nothing of it are left out: one-hot columns are so many."""
    names = grid.columns if isinstance(grid, pd.DataFrame) else names
    if names is None or len(names) != grid.shape[1]:
        names = [f"column {i}" for i in range(grid.shape[1])]
    matrix, kept = as_numbers(grid), np.arange(grid.shape[1])
    if y is not None and len(y):
        filled = matrix != 0
        shares = np.ravel(filled.sum(axis=0)) / len(y)
        codes, distinct = pd.factorize(y, use_na_sentinel=False)
        rarest = codes == np.bincount(codes).argmin()
        if len(distinct) <= 100 and rarest.sum() >= 10:
            shares = np.maximum(shares, np.ravel(filled[rarest].sum(axis=0)) / rarest.sum() / 5)
        kept = kept[(shares >= _SMALLEST_FLAG) | (grid.shape[1] <= 20)]
    matrix = matrix[:, kept]
    dense = np.ascontiguousarray((matrix.toarray() if sparse.issparse(matrix) else matrix).T)
    dense[np.isnan(dense)] = -np.inf
    columns: dict[str, Floats] = {}
    for j, values in zip(kept, dense, strict=True):
        name = str(names[j])
        columns[name if name not in columns else f"{name} (column {j})"] = values
    return columns


def row_hashes(grid: Any) -> Floats:
    """Equal for equal rows."""
    matrix = as_numbers(grid)
    weights = np.random.default_rng(0).uniform(1, 2, matrix.shape[1])
    if sparse.issparse(matrix):
        return np.nan_to_num(matrix.tocsr() @ weights)
    return (np.nan_to_num(matrix, nan=-0.123, posinf=1e9, neginf=-1e9) * weights).sum(axis=1)


def as_numbers(grid: Any) -> Any:
    if sparse.issparse(grid):
        return sparse.csc_array(grid, dtype=np.float64)
    if isinstance(grid, np.ndarray) and grid.dtype.kind in "biuf":
        return grid.astype(np.float64, order="C")
    frame = pd.DataFrame(grid)
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return np.array(frame.to_numpy(np.float64, na_value=np.nan), order="C")
    return np.column_stack([_column(values) for _, values in frame.items()])


def _column(values: pd.Series) -> Floats:
    """Text becomes its hash, which keeps equal values equal from one call to the next."""
    values = values.infer_objects()
    if values.dtype.kind in "biuf":
        return values.to_numpy(np.float64, na_value=np.nan)
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # as of lists
        codes, distinct = pd.factorize(values.astype(str))
    distinct = pd.Index(distinct.tolist(), tupleize_cols=False)
    if distinct.dtype.kind in "biuf":
        return np.append(distinct.to_numpy(np.float64), np.nan)[codes]
    hashes = pd.util.hash_array(distinct.astype(str).to_numpy(object), categorize=False)
    return np.append(hashes >> np.uint64(40), np.nan)[codes]
