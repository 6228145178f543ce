"""Move a regression toward zero where its labels lie too far out for single precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leakbench._utils.arrays import Array, Floats

_FAR = 1_000  # standard deviations; single precision then still resolves 1 / 8,000 of one


def offset_of(values: Floats) -> float:
    """The mean of values that lie far from zero, and 0 for all others."""
    known = values[np.isfinite(values)]
    is_far = len(known) > 0 and abs(known.mean()) > _FAR * known.std()
    return float(known.mean()) if is_far else 0.0


@dataclass(frozen=True)
class Centring:
    label: float = 0.0
    columns: Floats | None = None

    @classmethod
    def of(cls, X: Any, y: Array) -> "Centring":
        """The columns move too, since a target encoding lies as far out as its labels."""
        label = offset_of(y)
        if label and isinstance(X, np.ndarray):
            return cls(label, np.array([offset_of(column) for column in X.T]))
        return cls(label)

    def features(self, X: Any) -> Any:
        return X if self.columns is None else X - self.columns
