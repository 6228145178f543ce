import math

import numpy as np
import pytest
from sklearn import metrics as reference

from leakbench.trial.metrics import auc, logloss, score


@pytest.mark.parametrize("distinct", [1, 2, 7, 10_000])
@pytest.mark.parametrize("seed", range(3))
def test_binary_metrics_equal_scikit_learns_ties_included(distinct, seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, 300)
    chances = random.integers(0, distinct, 300) / max(distinct - 1, 1)
    expected = {
        "auc": reference.roc_auc_score(y, chances),
        "logloss": reference.log_loss(y, chances),
    }
    assert score("binary", y, chances) == pytest.approx(expected, rel=1e-12)


def test_multiclass_metrics_equal_scikit_learns():
    random = np.random.default_rng(0)
    y, chances = random.integers(0, 4, 200), random.dirichlet(np.ones(4), 200)
    assert score("multiclass", y, chances) == pytest.approx(
        {
            "auc": reference.roc_auc_score(y, chances, multi_class="ovr"),
            "logloss": reference.log_loss(y, chances),
            "accuracy": reference.accuracy_score(y, chances.argmax(axis=1)),
        }
    )


def test_regression_metrics_equal_scikit_learns():
    y, guess = np.random.default_rng(0).normal(size=(2, 100))
    expected = {
        "rmse": reference.root_mean_squared_error(y, guess),
        "r2": reference.r2_score(y, guess),
    }
    assert score("regression", y, guess) == pytest.approx(expected)


def test_undefined_scores_are_nan():
    assert math.isnan(auc(np.ones(3), np.arange(3.0)))
    assert math.isnan(logloss(np.array([0, 1]), np.array([-2.0, 3.0])))
