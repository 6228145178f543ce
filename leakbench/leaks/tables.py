"""The rows on which a subject is probed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Array, Ints, Mask, Task
from leakbench._utils.errors import UsageError
from leakbench.encoders.inputs import as_table, check_aligned
from leakbench.encoders.targets import read_target

BUILT_IN_LEVELS = (5, 40, 400, 3000)
MIN_ROWS = 100
_MOST_CLASSES = 5


@dataclass(frozen=True)
class Case:
    """A table whose first `training` rows train. The probes replace its labels."""

    name: str
    X: pd.DataFrame
    target: str
    labels: Any
    """As the subject gets them."""
    y: Array
    """The same as class codes or floats."""
    task: Task
    training: int

    def halves(self, labels_of: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The training and validation rows, each with the label of the row that is named."""
        table = self.X.copy()
        table[self.target] = self.labels[labels_of]
        return table[: self.training], table[self.training :]

    @cached_property
    def plain(self) -> pd.DataFrame:
        """X for the audit's own use: columns named by position, and any objects as text."""
        X = self.X.set_axis(range(self.X.shape[1]), axis=1)
        return X.astype({name: "str" for name, dtype in X.dtypes.items() if dtype == np.dtype("O")})

    @cached_property
    def events(self) -> list[Mask]:
        """The label as yes-or-no questions, so that every leak has a size in AUC."""
        if self.task == "regression":
            above = self.y > np.median(self.y)
            return [above if above.any() else self.y == self.y.max()]
        if self.task == "binary":
            return [self.y == 1]
        commonest = np.argsort(-np.bincount(self.y), kind="stable")[:_MOST_CLASSES]
        return [self.y == label for label in commonest]


def renumbered(table: pd.DataFrame) -> pd.DataFrame:
    """Row numbers start again, as code that mixes loc and positions needs. Other indexes stay."""
    return table.reset_index(drop=True) if table.index.dtype.kind in "iu" else table


def built_in_cases(random: np.random.Generator) -> list[Case]:
    """A naive mean leaks most with many levels, and leave-one-out with few."""
    rows, cases = 4500, []
    for levels in BUILT_IN_LEVELS:
        names = np.char.add("c", random.integers(0, levels, rows).astype(str))
        X = pd.DataFrame({"cat": names, "x": random.normal(size=rows)})
        y = np.arange(rows) % 2
        cases.append(Case(f"{levels:,} levels", X, "y", y, y, "binary", training=3000))
    return cases


def users_case(X: Any, y: Any, task: str, random: np.random.Generator) -> Case:
    """A random quarter validates. Each part keeps the order of its rows."""
    if X is None or y is None:
        raise UsageError("Give both X and y, or neither.")
    table = as_table(X)
    check_aligned(table, y=y)
    y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y
    table, target = pd.DataFrame(table), getattr(y, "name", None) or "y"
    if target in table.columns:
        raise UsageError(f"X holds a column with the target's name, {target!r}. Leave it out.")
    values, found, _ = read_target(y, task)
    if len(table) < MIN_ROWS or np.ptp(values) == 0:
        raise UsageError(f"An audit needs {MIN_ROWS} rows, and labels that are not all the same.")
    validates = random.permutation(len(table)) < len(table) // 4
    order = np.argsort(validates, kind="stable")
    table, labels = (
        renumbered(table.iloc[order]),
        y.array if isinstance(y, pd.Series) else np.ravel(y),
    )
    return Case(
        "your rows", table, target, labels[order], values[order], found, int((~validates).sum())
    )
