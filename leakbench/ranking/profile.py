"""What a table holds, and what in it should worry its owner."""

from collections.abc import Iterator

import numpy as np

from leakbench._utils.arrays import Floats, Ints
from leakbench.data.dataset import Dataset
from leakbench.encoders import Fit, Labels, Levels, Recipe, TrainingRows
from leakbench.trial import metrics

_SAMPLE = 20_000
_ALMOST_PERFECT = {"auc": 0.98, "r2": 0.9}


def describe_task(data: Dataset) -> str:
    if data.task == "binary":
        return f"Binary target: the positive class is {data.classes[1]!r} ({data.y.mean():.1%})."
    if data.task == "multiclass":
        rarest = np.bincount(data.y).min()
        return f"Multiclass target: {len(data.classes)} classes, the rarest with {rarest:,} rows."
    return f"Regression target, from {data.y.min():,.6g} to {data.y.max():,.6g}."


def profile_columns(
    data: Dataset, train: Ints, valid: Ints
) -> Iterator[tuple[str, int, float, float]]:
    """Each category's levels, the share with one row, and that of validation rows in a new one."""
    for name, (codes, size, _) in data.categorical.items():
        counts = np.bincount(codes)
        unseen = np.bincount(codes[train], minlength=size)[codes[valid]] == 0
        yield name, int(np.count_nonzero(counts)), np.mean(counts[counts > 0] == 1), unseen.mean()


def giveaways(data: Dataset) -> dict[str, tuple[str, float]]:
    """The columns that alone predict the target almost perfectly, out of fold, with the score."""
    data = data.take(np.random.default_rng(0).permutation(len(data))[:_SAMPLE])
    columns = {name: _binned(values) for name, values in data.numeric.items()}
    columns |= {name: Levels(c.codes, c.size) for name, c in data.categorical.items()}
    labels, rows = Labels(data.y, data.task, len(data.classes)), TrainingRows(data.y, seed=0)
    metric, found = "r2" if data.task == "regression" else "auc", {}
    for name, levels in columns.items():
        guess = Fit(Recipe(m=0.01), [levels], labels, rows).training_values()
        guess = guess if data.task == "multiclass" else guess[:, 0]
        score = metrics.usual(data.y, guess)[metric]
        if metric == "r2" and name in data.numeric:  # bins blur a long tail
            score = max(score, _squared_correlation(data.numeric[name], data.y))
        if score >= _ALMOST_PERFECT[metric]:
            found[name] = (metric, score)
    return found


def _binned(values: Floats) -> Levels:
    """Gaps get a bin of their own, as they too can give the label away."""
    known = values[~np.isnan(values)]
    bins = int(np.clip(len(known) // 10, 2, 200))
    edges = np.unique(np.quantile(known, np.linspace(0, 1, bins + 1))) if len(known) else known
    return Levels(np.where(np.isnan(values), 0, np.digitize(values, edges)), len(edges) + 1)


def _squared_correlation(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1] ** 2) if np.ptp(x) > 0 else 0.0
