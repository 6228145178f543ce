"""The simulations against their formulas, and the generators against what they promise."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special

import leakbench
from leakbench.data import generators
from leakbench.results.theory import naive_train_auc
from scripts.findings import theorem


def test_the_formula_for_the_naive_auc_equals_an_enumeration():
    rows, wins = 5, []
    for levels, others in product(product(range(3), repeat=rows), product((0, 1), repeat=rows - 2)):
        codes, y = np.array(levels), np.array([1, 0, *others])
        positive, negative = (y[codes == codes[row]].mean() for row in (0, 1))
        wins.append((1 + np.sign(positive - negative)) / 2)
    assert naive_train_auc(rows, 3) == pytest.approx(np.mean(wins))


def test_the_simulated_naive_auc_agrees_with_its_formula():
    summary = leakbench.run("data.cardinality=10,100,1000,3000 seed=range(0,200)").summary
    expected = [naive_train_auc(3000, levels) for levels in summary["data.cardinality"]]
    assert ((summary.train_auc_mean - expected).abs() < 3.5 * summary.train_auc_stderr).all()


@pytest.mark.parametrize("rows", [16, 40])
def test_the_simulated_prediction_shift_agrees_with_theorem_1(rows):
    shared, error = theorem.simulate(rows, shared=True, repeats=100_000)
    assert abs(shared - theorem.formula(rows)) < 3.5 * error < abs(shared) / 5
    fresh, error = theorem.simulate(rows, shared=False, repeats=100_000)
    assert abs(fresh) < 3.5 * error


def test_effects_has_the_asked_positives_frequencies_and_level_means():
    data = generators.effects(100_000, 4, effect=1.0, zipf=1.0, positives=0.1, strength=2.0, seed=0)
    rows = pd.DataFrame({"y": data.y, "truth": data.truth["level_mean"]})
    levels = rows.groupby(data.categorical["cat"].codes)
    assert data.y.mean() == pytest.approx(0.1, abs=0.005)
    assert sorted(levels.size() / 48_000) == pytest.approx([1 / 4, 1 / 3, 1 / 2, 1], abs=0.02)
    assert list(levels.y.mean()) == pytest.approx(list(levels.truth.mean()), abs=0.01)


def test_a_pair_predicts_only_together():
    runs = leakbench.run(
        "data=pair data.cardinality=7 data.rows=40000 encoder=auto,joint seed=0"
    ).runs
    assert list(runs.valid_auc) == pytest.approx([0.5, runs.valid_bayes_auc[1]], abs=0.015)
    assert runs.valid_bayes_auc[1] > 0.7


def test_drifting_effects_keep_their_spread_and_lose_their_correlation_at_the_asked_rate():
    data = generators.drift(200_000, 2000, effect=1.5, periods=5, change=0.36, strength=0.0, seed=0)
    rows = pd.DataFrame({"time": data.time, "cat": data.categorical["cat"].codes})
    effects = (
        rows.assign(logit=special.logit(data.truth["bayes"]))
        .groupby(["cat", "time"])
        .logit.first()
        .unstack()
    )
    assert list(effects.std()) == pytest.approx([1.5] * 5, rel=0.06)
    assert list(effects.corr()[0]) == pytest.approx([0.8**k for k in range(5)], abs=0.06)


def test_a_groups_rows_share_their_level_and_their_hidden_effect():
    data = generators.grouped(20_000, 50, effect=0.0, groups=2000, hidden=2.0, strength=0.0, seed=0)
    rows = pd.DataFrame(
        {"cat": data.categorical["cat"].codes, "logit": special.logit(data.truth["bayes"])}
    )
    assert (rows.groupby(data.groups).nunique() == 1).all(axis=None)
    assert rows.groupby(data.groups).logit.first().std() == pytest.approx(2, rel=0.06)
