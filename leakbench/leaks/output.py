"""Whatever a subject returns, as named columns of numbers."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from leakbench._utils.arrays import Floats, Ints
from leakbench._utils.errors import UsageError
from leakbench.encoders.inputs import as_table


@dataclass(frozen=True)
class Returned:
    names: list[str]
    matrix: Any
    """Dense or CSC. A gap is -inf, so that it compares equal and sorts as a value of its own."""
    had_target: bool = False

    def column(self, index: int) -> Floats:
        """Zeros past the last column, as a subject may select more columns on other labels."""
        if index >= len(self.names):
            return np.zeros(self.matrix.shape[0])
        values = self.matrix[:, [index]]
        return (values.toarray() if sparse.issparse(values) else values).ravel()

    def differs_from(self, other: "Returned") -> Ints:
        """The columns in which any row differs."""
        shared = min(len(self.names), len(other.names))
        changes = (self.matrix[:, :shared] != other.matrix[:, :shared]).sum(axis=0)
        return np.append(np.flatnonzero(changes), range(shared, len(self.names))).astype(np.intp)

    def varies(self) -> bool:
        top, bottom = self.matrix.max(axis=0), self.matrix.min(axis=0)
        return bool((top != bottom).sum())


def read_output(returned: Any, given: pd.DataFrame, target: str, names: Any = None) -> Returned:
    """`given` holds the rows that the subject was asked to encode."""
    if nw.dependencies.is_into_series(returned):
        returned = returned.to_frame()
    if nw.dependencies.is_into_dataframe(returned):
        returned = as_table(returned) if returned.shape[1] else pd.DataFrame(index=given.index)
    elif not sparse.issparse(returned):
        returned = np.asarray(returned)
        returned = returned[:, None] if returned.ndim == 1 else returned
    if returned.ndim != 2 or returned.shape[0] != len(given):
        raise UsageError(
            f"The subject returned the shape {returned.shape} for {len(given):,} rows. It must "
            "return a table with the same rows, in the same order."
        )
    had_target = False
    if isinstance(returned, pd.DataFrame):
        _check_order(returned, given)
        # A mean from groupby keeps the target's name too, and that is a feature.
        is_target = [
            name == target and np.array_equal(v, given[target]) for name, v in returned.items()
        ]
        had_target, returned = any(is_target), returned.loc[:, ~np.array(is_target, bool)]
        names = returned.columns
    if not returned.shape[1]:
        raise UsageError("The subject returned no feature, so there is nothing to probe.")
    if names is None or len(names) != returned.shape[1]:
        names = [f"column {i}" for i in range(returned.shape[1])]
    return Returned([str(name) for name in names], _numbers(returned), had_target)


def _check_order(returned: pd.DataFrame, given: pd.DataFrame) -> None:
    """A shuffled index, or a shuffled copy of an input column, shows that rows have moved."""
    pairs = [(returned.index, given.index)]
    pairs += [(values, given[name]) for name, values in returned.items() if name in given.columns]
    for after, before in pairs:
        new, old = np.asarray(after), np.asarray(before)
        if new.dtype == old.dtype and not pd.Series(new).equals(pd.Series(old)):
            new, old = (np.sort(pd.util.hash_array(values)) for values in (new, old))
            if np.array_equal(new, old):
                raise UsageError("The subject changed the order of the rows. It must keep it.")


def _numbers(table: Any) -> Any:
    if sparse.issparse(table):
        matrix = sparse.csc_array(table, dtype=np.float64, copy=True)
        matrix.data[np.isnan(matrix.data)] = -np.inf
        return matrix
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        matrix = table.astype(np.float64)
    elif all(dtype.kind in "biuf" for dtype in pd.DataFrame(table).dtypes):
        matrix = pd.DataFrame(table).to_numpy(np.float64, na_value=np.nan, copy=True)
    else:
        matrix = np.column_stack([_column(values) for _, values in pd.DataFrame(table).items()])
    matrix[np.isnan(matrix)] = -np.inf
    return matrix


def _column(values: pd.Series) -> Floats:
    """Text becomes its hash, which keeps equal values equal from one call to the next."""
    values = values.infer_objects()
    if values.dtype.kind in "biuf":
        return values.to_numpy(np.float64, na_value=np.nan)
    codes, distinct = pd.factorize(values)
    distinct = pd.Index(distinct.tolist(), tupleize_cols=False)
    if distinct.dtype.kind in "biuf":
        return np.append(distinct.to_numpy(np.float64), np.nan)[codes]
    hashes = pd.util.hash_array(distinct.astype(str).to_numpy(object), categorize=False)
    return np.append(hashes >> np.uint64(40), np.nan)[codes]
