import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats

from tests.tables import sales

pytestmark = pytest.mark.slow

TARGETS = ("sold", "grade", "revenue")
QUICK = ["model.n_estimators=10", "seed=0,1,2"]


@pytest.fixture
def rank(cli):
    def rank(*words, target="sold", table=None, name="sales.csv"):
        others = [other for other in TARGETS if other != target]
        (sales().drop(columns=others) if table is None else table).to_csv(name, index=False)
        return cli("rank", name, "--target", target, "--out", "out", *words)

    return rank


def pasted_score(done):
    names = {}
    with sklearn.config_context():
        exec(done.out.partition("```python\n")[2].removesuffix("```\n"), names)
    return names["score"]


def test_it_says_what_it_understood_and_ranks_with_corrected_intervals(rank):
    done = rank("model.n_estimators=20")
    assert done.status == 0
    for said in (
        "the positive class is 'yes' (50.0%)",
        "not quantities: shop_id",
        "Read day as dates",
    ):
        assert said in done.out
    ranking = pd.read_csv("out/ranking.csv").set_index("encoder")
    assert len(ranking) == 9
    assert ranking.valid_logloss.is_monotonic_increasing
    assert list(ranking.verdict[["naive", "loo", "drop"]]) == ["leaks", "leaks", "worse"]
    best = ranking.index[ranking.verdict == "best"].item()
    assert f"Recommended: {best}, with lightgbm." in done.out

    losses = pd.read_csv("out/runs.csv").pivot(index="seed", columns="encoder").valid_logloss
    change = losses["drop"] - losses[best]
    margin = stats.t.isf(0.025 / 8, 7) * change.std() * np.sqrt(1 / 8 + 60 / 240)
    assert ranking.ci_high["drop"] == pytest.approx(change.mean() + margin, abs=1e-7)
    assert "Recommended" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("sold", ["encoder=auto", *QUICK]),
        ("grade", ["encoder=kfold", "--group", "region", *QUICK]),
        ("revenue", ["encoder=ordered", "--time", "day", *QUICK]),
        ("sold", ["encoder=holdout", "model=logistic", "seed=3,4"]),
        ("revenue", ["encoder=native", "model=catboost", "model.iterations=10", "seed=0"]),
        ("grade", ["encoder=native", "model=xgboost", *QUICK]),
        ("sold", ["encoder=drop", "--drop", "price,day", *QUICK]),
        ("sold", ["encoder=count", *QUICK]),
        ("revenue", ["encoder=sklearn", *QUICK]),
        ("sold", ["encoder=auto", "+encoder.cv={_target_:sklearn.model_selection.KFold}", *QUICK]),
        ("sold", ["encoder=ordered_cut", "--group", "region", *QUICK]),
        ("sold", ["encoder=onehot", "model=logistic", "seed=0"]),
        ("revenue", ["encoder=onehot", "model=hist_gb", "model.max_iter=5", "seed=0"]),
    ],
)
def test_the_pasted_pipeline_gets_the_first_splits_score(rank, target, words):
    done = rank(*words, target=target)
    first = pd.read_csv("out/runs.csv").iloc[0]
    expected = first.valid_rmse if target == "revenue" else first.valid_logloss
    assert pasted_score(done) == pytest.approx(expected, abs=1e-6)


def test_a_leaky_encoder_is_never_recommended(rank, write):
    write("mine/encoder/own.yaml", "_target_: category_encoders.LeaveOneOutEncoder")
    done = rank("encoder=naive,loo,own", "--config-dir", "mine", *QUICK)
    assert "none is recommended" in done.out
    assert "```" not in done.out


def test_each_learner_is_ranked_on_its_own(rank):
    out = rank("encoder=auto,kfold", "model=lightgbm,logistic", *QUICK).out
    assert out.count("Log loss under") == 2
    assert "A different learner" in out
    assert "No real difference" in out


def test_sorted_rows_and_a_giveaway_column_are_pointed_out(rank):
    calm = rank("--dry-run").out
    out = rank("--dry-run", table=sales().sort_values("sold")).out
    for warning in ("sorted by the label", "revenue alone predicts the target almost perfectly"):
        assert warning in out
        assert warning not in calm


def test_a_users_text_stays_text(rank, scratch):
    target, column = "=cmd|' ${x}", "<b>[red]\"\x1b[2J'); 1/0 #"
    table = sales()[["region", "price", "sold"]].set_axis([column, "値段", target], axis=1)
    done = rank("encoder=native", *QUICK, table=table, target=target, name=scratch / "a=(${b}).csv")
    assert "<b>[red]" in done.out
    assert "\x1b" not in done.out
    runs = pd.read_csv("out/runs.csv")
    assert pasted_score(done) == pytest.approx(runs.valid_logloss[0])
    assert runs["data.target"][0] == "'" + target
    assert "<b>" not in Path("out/report.html").read_text()
    manifest = Path("out/manifest.json").read_text()
    assert json.loads(manifest)["data_hashes"]
    assert str(scratch) not in manifest


def test_a_changed_file_is_fitted_again(rank):
    words = ["encoder=auto", *QUICK]
    assert "from the cache" not in rank(*words).out
    assert "3 from the cache" in rank(*words).out
    assert "from the cache" not in rank(*words, table=sales(seed=1).iloc[:, :5]).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--drop", "regoin"], "Did you mean 'region'?"),
        (["--drop", "sold"], "two roles"),
        (["--drop", "region,shop_id"], "No column is categorical"),
        (["--time", "region"], "needs a number or a date"),
        (["--time", "day", "--group", "region"], "not both"),
        (["--time", "day", "seed=0,8"], "has only 8 origins"),
        (["--task", "regression"], "which is no number"),
    ],
)
def test_bad_options_are_refused(rank, words, message):
    done = rank(*words)
    assert done.status == 2
    assert message in done.err
