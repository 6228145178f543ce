"""Log loss on the CatBoost paper's split of Amazon: `python -m scripts.amazon TABLE TEST_ROWS`."""

import sys
from statistics import mean

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn import preprocessing
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from leakbench import TargetEncoder

ENCODERS = {
    "sklearn": lambda seed: preprocessing.TargetEncoder(random_state=seed),
    "auto": lambda seed: TargetEncoder(random_state=seed),
    "rich": lambda seed: TargetEncoder(counts=True, joint="auto", random_state=seed),
}


def score(name: str, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> float:
    """Rows that are set aside choose the number of trees, and then all training rows fit."""
    X, encoder = train.drop(columns="y"), ENCODERS[name](seed)
    fits, stops, y_fits, y_stops = train_test_split(
        X, train["y"], test_size=0.15, random_state=seed
    )
    model = LGBMClassifier(n_estimators=2000, learning_rate=0.02, verbosity=-1)
    encoded = encoder.fit_transform(fits, y_fits)
    model.set_params(early_stopping_rounds=50)
    model.fit(encoded, y_fits, eval_set=[(encoder.transform(stops), y_stops)])
    model.set_params(early_stopping_rounds=None, n_estimators=model.best_iteration_)
    pipeline = make_pipeline(encoder, model).fit(X, train["y"])
    return float(log_loss(test["y"], pipeline.predict_proba(test[X.columns])))


if __name__ == "__main__":
    table, rows = pd.read_parquet(sys.argv[1]), np.loadtxt(sys.argv[2], dtype=int)
    sides = table.drop(index=table.index[rows]), table.iloc[rows]
    for contender in ENCODERS:
        print(f"{contender}: {mean(score(contender, *sides, seed) for seed in range(5)):.4f}")
