"""Scores, in NumPy: scikit-learn's input checks would cost more than a cheap trial."""

import math

import numpy as np

from leakbench._utils.arrays import Array, Floats, Task

_EPSILON = np.finfo(np.float64).eps


def score(task: Task, y: Array, prediction: Floats) -> dict[str, float]:
    """The task's metrics. A binary prediction is 1-D, and a multiclass one has a column a class."""
    if task == "regression":
        return {"rmse": rmse(y, prediction), "r2": r2(y, prediction)}
    if task == "binary":
        return {"auc": auc(y, prediction), "logloss": logloss(y, prediction)}
    present = np.flatnonzero(np.bincount(y))
    return {
        "auc": float(np.mean([auc(y == label, prediction[:, label]) for label in present])),
        "logloss": logloss(y, prediction),
        "accuracy": float(np.mean(prediction.argmax(axis=1) == y)),
    }


def auc(y: Array, scores: Floats) -> float:
    """The chance that a positive row outscores a negative one, with a tie as a half."""
    positive = y == 1
    positives, negatives = np.sort(scores.compress(positive)), np.sort(scores.compress(~positive))
    if not len(positives) or not len(negatives):
        return math.nan
    below = np.searchsorted(negatives, positives, "left").sum()
    up_to = np.searchsorted(negatives, positives, "right").sum()
    return float((below + up_to) / (2 * len(positives) * len(negatives)))


def logloss(y: Array, chances: Floats) -> float:
    """Clipped as in scikit-learn, and NaN for scores that are not probabilities."""
    if chances.min() < -1e-9 or chances.max() > 1 + 1e-9:
        return math.nan
    if chances.ndim == 1:
        of_true_class = np.where(y == 1, chances, 1 - chances)
    else:
        of_true_class = chances[np.arange(len(y)), y]
    return float(-np.log(of_true_class.clip(_EPSILON, 1 - _EPSILON)).mean())


def rmse(y: Array, prediction: Floats) -> float:
    return float(np.sqrt(np.mean((y - prediction) ** 2)))


def r2(y: Array, prediction: Floats) -> float:
    variance = float(np.var(y))
    return 1 - rmse(y, prediction) ** 2 / variance if variance else math.nan
