"""What a leak costs on the user's real labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from leakbench.data.dataset import Category, Dataset
from leakbench.data.frames import from_frame
from leakbench.encoders import Levels, Recipe
from leakbench.leaks.findings import Price
from leakbench.leaks.output import Returned
from leakbench.leaks.subject import Subject
from leakbench.leaks.tables import Case
from leakbench.trial import metrics
from leakbench.trial.component import Component, Traits
from leakbench.trial.features import Features, encode
from leakbench.trial.models import fit_model

_LEARNER = Component(
    "lightgbm", "lightgbm.LGBMClassifier", {}, Traits(regressor="lightgbm.LGBMRegressor")
)


def price(subject: Subject, case: Case, random: np.random.Generator) -> Price:
    """The learner always gets the numeric columns too, so that only the encoding differs."""
    data = _dataset(case)
    rows = np.arange(len(data))
    halves = data.take(rows[: case.training]), data.take(rows[case.training :])
    metric = "rmse" if case.task == "regression" else "auc"

    def score(train: Features, valid: Features) -> float:
        prediction = fit_model(_LEARNER, train, seed=0, threads=1).predict(valid)
        return metrics.usual(valid.rows.y, prediction)[metric]

    def score_subject(labels_of: Any) -> float:
        outputs = subject.encode(*case.halves(labels_of), case.target, seed=0)
        return score(*map(_features, halves, outputs))

    reported = honest = score_subject(rows)
    if subject.sees_validation_labels:
        strangers = random.integers(0, case.training, len(data))
        honest = score_subject(np.where(rows < case.training, rows, strangers))
    return Price(metric.upper(), reported, honest, score(*encode(Recipe(), *halves)))


def _dataset(case: Case) -> Dataset:
    """An integer column may be an id or a quantity, so the learner gets it both ways."""
    X = case.plain
    data = from_frame(X, case.y, case.task)
    ids = {
        f"{n} as id": Category(*Levels.ranked(data.numeric[str(n)]))
        for n in X.select_dtypes("integer")
    }
    return replace(data, categorical=data.categorical | ids)


def _features(rows: Dataset, output: Returned) -> Features:
    matrix = output.matrix.copy()
    values = matrix.data if sparse.issparse(matrix) else matrix
    values[np.isinf(values)] = np.nan
    return Features(rows, matrix)
