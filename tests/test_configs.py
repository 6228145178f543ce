"""Every packaged config runs, at a small size."""

import pytest

import leakbench

SMALL = "data=signal data.rows=300 data.cardinality=12 seed=0"


def test_every_encoder_runs():
    result = leakbench.run(f"{SMALL} encoder=glob(*) model=lightgbm model.n_estimators=5")
    assert result.ok
    assert len(result.runs) >= 26
    assert (result.runs.valid_auc > 0.6).all()


def test_every_model_runs_on_dense_sparse_and_native_columns():
    with pytest.warns(UserWarning, match="Skipped"):
        result = leakbench.run(
            f"{SMALL} encoder=auto,onehot,native model=glob(*) model.iterations=20"
        )
    assert result.ok
    assert set(result.skipped) == {"native + identity", "native + logistic"}
    assert (result.runs.query("model != 'identity'").valid_auc > 0.6).all()


def test_a_library_that_refuses_a_column_is_skipped_with_its_reason(cli):
    done = cli("run encoder=native,drop model=hist_gb seed=0")
    assert done.status == 0
    assert "Skipped native + hist_gb: scikit-learn takes at most 255 levels" in done.out


def test_xgboosts_parameters_are_checked(cli):
    done = cli("run model=xgboost +model.max_depth=-3")
    assert done.status == 2
    assert "max_depth" in done.err
