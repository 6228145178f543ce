"""Which rows of a table belong together, and so on one side of a split."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Array, Ints
from leakbench.encoders.copies import still_equal
from leakbench.encoders.levels import Levels


def equal_rows(columns: Iterable[Array], rows: int) -> Ints:
    """A number for each row, shared by those that agree in every column.

    A column of whole numbers that never repeat is passed over: a copy may have got a new id.
    """
    suspects, same = np.arange(rows), Levels(np.zeros(rows, np.intp), 1)
    for values in columns:
        if (values % 1 == 0).all() and len(pd.unique(values)) == rows:
            continue
        codes, distinct = pd.factorize(values[suspects], use_na_sentinel=False)
        same, has_twin = still_equal(same, Levels(codes, len(distinct)))
        suspects = suspects[has_twin]
        if not len(suspects):
            break
    numbers = np.arange(rows)
    if same.size > 1:
        numbers[suspects] = rows + same.codes
    return pd.factorize(numbers)[0]


def copied_rows(X: pd.DataFrame) -> Ints:
    columns = (v.cat.codes if v.dtype == "category" else v for _, v in X.items())
    return equal_rows((values.to_numpy() for values in columns), len(X))


def linked(keys: list[Ints]) -> Ints:
    """Rows that share a value of any key, directly or through others, are one group.

    >>> linked([np.array([0, 0, 1, 2, -1, -1]), np.array([0, 1, 1, 2, 3, 4])]).tolist()
    [0, 0, 0, 1, 2, 3]
    """
    if len(keys) == 1 and keys[0].min() >= 0:
        return keys[0]
    from scipy.sparse import coo_array, csgraph

    rows = np.arange(len(keys[0]))
    firsts = [np.unique(key, return_index=True, return_inverse=True)[1:] for key in keys]
    ends = [
        np.where(key < 0, rows, first[codes])
        for key, (first, codes) in zip(keys, firsts, strict=True)
    ]
    edges = np.tile(rows, len(keys)), np.concatenate(ends)
    graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(len(rows), len(rows)))
    return csgraph.connected_components(graph, directed=False)[1].astype(np.intp)
