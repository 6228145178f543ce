import platform
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import leakbench

ARTICLE = Path(__file__).parents[2] / "results" / "article"


def test_the_article_is_reproduced(cli):
    done = cli("reproduce --out out")
    figures = pd.read_csv("out/published.csv")
    assert done.status == 0
    assert len(figures) == 23
    assert (figures.published - figures.reproduced).abs().max() < 0.005
    if platform.machine() in ("x86_64", "AMD64"):
        assert (figures.verdict == "exact").sum() >= 16
        for name in ("runs.csv", "toy.csv", "noise.csv", "signal.csv"):
            ours, committed = pd.read_csv(f"out/{name}"), pd.read_csv(ARTICLE / name)
            pd.testing.assert_frame_equal(ours, committed, atol=1e-6)
    toy = pd.read_csv("out/toy.csv")
    assert list(toy.loo_te) == [0.5, 0.5, 1, 0.5, 0, 0.5, 0, 0.5, 0.5, 1, 1, 1]
    assert list(toy.naive_te.round(3)) == [0.667] * 3 + [0.333] * 6 + [1] * 3


@pytest.fixture
def verdicts(write):
    """The verdicts on figures for the naive train AUC at 10 and 100 levels."""

    def run(figures, overrides=""):
        write(
            "mine/experiment/mine.yaml",
            f"""
            sweep: data.cardinality=10,100 seed=range(0,8)
            arms: {{naive: encoder=naive}}
            published:
              figures: {{naive: {{train_auc: {figures}}}}}
            """,
        )
        return leakbench.run(f"experiment=mine {overrides}", config_dir="mine")

    return run


def test_on_the_published_seeds_the_digits_decide(verdicts, cli):
    assert list(verdicts([0.530, 0.611]).published.verdict) == ["exact", "close"]
    assert list(verdicts([0.529, 0.615]).published.verdict) == ["close", "differs"]
    assert cli("run experiment=mine --config-dir mine").status == 1


def test_on_other_seeds_a_corrected_t_test_decides(verdicts):
    seeds = "seed=range(8,20)"
    scores = verdicts([0.5, 0.5], seeds).runs.groupby("data.cardinality").train_auc
    stderr = scores.std() * np.sqrt(1 / 12 + 1 / 8)
    # Holm tests the smaller of two p-values at 0.5%, and the other at 1% if that one differs.
    for p_values, expected in [
        ((0.006, 0.5), ["consistent", "consistent"]),
        ((0.004, 0.5), ["differs", "consistent"]),
        ((0.004, 0.009), ["differs", "differs"]),
    ]:
        figures = scores.mean() + stats.t.isf(np.array(p_values) / 2, 11) * stderr
        assert list(verdicts(figures.tolist(), seeds).published.verdict) == expected


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("seed=0,1", ["not judged", "not judged"]),
        ("data.rows=1000", ["not judged", "not judged"]),
        ("encoder.m=1", ["not judged", "not judged"]),
        ("data.cardinality=100,300", ["not judged", "exact"]),
        ("encoder.m=0 data.rows=6000", ["exact", "exact"]),
    ],
)
def test_a_figure_whose_setting_changed_is_not_judged(verdicts, override, expected):
    assert list(verdicts([0.530, 0.603], override).published.verdict) == expected


def test_a_shadowed_config_changes_the_setting_too(write):
    write("mine/encoder/naive.yaml", "defaults: [ordered, _self_]")
    verdicts = leakbench.run("experiment=toy", config_dir="mine").published.verdict
    assert list(verdicts) == ["not judged", "exact"]
