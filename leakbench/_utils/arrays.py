"""Array types, and division that may meet an empty level."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Task = Literal["binary", "multiclass", "regression"]
TINY = float(np.finfo(np.float64).tiny)
"""Added to a divisor, it turns 0 / 0 into 0 and changes nothing else."""


def ratio(top: Any, bottom: Any, otherwise: Any = 0.0) -> Any:
    """top / bottom, or `otherwise` where both are zero.

    No epsilon is added: equal means must stay exactly equal, as AUC counts ties.
    """
    empty = bottom == 0
    return (top + empty * otherwise) / (bottom + empty)
