"""The simulations against their formulas, and the generators against what they promise."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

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
