"""A table as its source holds it: named Arrow columns. Nothing here interprets a value."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from leakbench._utils.arrays import Mask
from leakbench._utils.errors import UsageError

MAX_BYTES = 2_000_000_000
MAX_CELLS = 250_000_000
MAX_COLUMNS = 5_000


@dataclass(frozen=True)
class Cells:
    columns: dict[str, Any]
    untyped: frozenset[str] = frozenset()
    """The columns that are text only because the format knows nothing else."""
    separator: str = ""
    """Empty where a program spelled the numbers, and not a person's regional settings."""
    ends_with_newline: bool = True
    encoding: str = "utf-8"
    target: str = ""
    """The target that the source names."""
    categories: tuple[str, ...] = ()
    """The columns that the source declares to be categories."""
    percentages: tuple[str, ...] = ()
    """Those whose 0.12 is shown as 12%."""
    quantities: tuple[str, ...] = ()
    """The columns that the source declares to be no ids."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def texts(self) -> pd.DataFrame:
        """Stripped strings, with "" for an empty cell."""
        return pa.table({name: stripped(c) for name, c in self.columns.items()}).to_pandas()


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"It holds over {MAX_BYTES / 1e9:g} GB, which is the limit.")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UsageError(f"It has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise UsageError(f"It has {rows * columns:,} cells; the limit is {MAX_CELLS:,}.")


def typed_cells(table: Any, schema: Any = None) -> Cells:
    """From a DataFrame, whose index is no column, or an Arrow table and its types as stored."""
    check_shape(*table.shape)
    if isinstance(table, pd.DataFrame):
        pairs = [(str(name), _from_pandas(values)) for name, values in table.items()]
    else:
        pairs = list(zip(table.column_names, table.columns, strict=True))
    kinds = {f.name: f.type for f in schema} if schema else {name: v.type for name, v in pairs}
    return Cells(
        named(pair for pair in pairs if not pair[0].startswith("__index_level")),
        categories=tuple(n.strip() for n, kind in kinds.items() if pa.types.is_dictionary(kind)),
    )


def named(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A column without a name is named by its place, unless it holds nothing at all."""
    kept = [
        (name.strip() or f"(column {place})", values)
        for place, (name, values) in enumerate(pairs, 1)
        if name.strip() or pc.any(pc.not_equal(stripped(values), "")).as_py()
    ]
    if twice := [name for name, count in Counter(name for name, _ in kept).items() if count > 1]:
        raise UsageError(f"The column name {twice[0]!r} is a duplicate. Rename one of them.")
    return dict(kept)


def without_filler(columns: dict[str, Any]) -> dict[str, Any]:
    """Without empty rows, or repeats of the header."""
    name, first = next(iter(columns.items()))
    if not len(first):
        return columns
    rows = np.flatnonzero(np.concatenate([_is_filler(chunk, name) for chunk in first.chunks]))
    for name, values in columns.items():
        if len(rows):
            rows = rows[_is_filler(values.take(rows), name)]
    if not len(rows):
        return columns
    keep = np.ones(len(first), bool)
    keep[rows] = False
    return {name: columns.pop(name).filter(keep) for name in list(columns)}


def _is_filler(values: Any, name: str) -> Mask:
    return np.asarray(pc.is_in(stripped(values), pa.array(["", name], pa.large_string())))


def stripped(values: Any) -> Any:
    """Any column as text."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return stripped(values.cast(kind.value_type))
    is_bytes = "binary" in str(kind)
    if is_bytes or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        texts = pa.array([None if item is None else str(item) for item in values.to_pylist()])
        values = pa.chunked_array([texts]) if isinstance(values, pa.ChunkedArray) else texts
    return pc.utf8_trim_whitespace(values.cast(pa.large_string()).fill_null(""))


def _from_pandas(values: pd.Series) -> Any:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    try:
        found = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of several types
        found = pa.array(values.astype(object).map(str, na_action="ignore"), from_pandas=True)
    return found if isinstance(found, pa.ChunkedArray) else pa.chunked_array([found])
