import argparse

import pandas as pd
import xgboost as xgb
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold


def load(path):
    df = pd.read_csv(path, parse_dates=["date"])
    df["route_day"] = df["cat"] + "/" + df["date"].dt.dayofweek.astype(str)
    late = df.loc[df["y"] == 1, "route_day"].value_counts()
    df["volume"] = df["route_day"].map(df["route_day"].value_counts())
    df["congestion"] = df["route_day"].map(late).fillna(0) / (df["volume"] + 5)
    return df[["x1", "x2", "volume", "congestion"]], df["y"]


def main():
    parser = argparse.ArgumentParser(description="Cross-validate the delay model.")
    parser.add_argument("--data", default="data.csv")
    parser.add_argument("--rounds", type=int, default=25)
    args = parser.parse_args()

    X, y = load(args.data)
    params = {"objective": "binary:logistic", "max_depth": 3, "nthread": 1}
    for fold, (tr, va) in enumerate(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)):
        booster = xgb.train(params, xgb.DMatrix(X.iloc[tr], label=y.iloc[tr]), args.rounds)
        auc = roc_auc_score(y.iloc[va], booster.predict(xgb.DMatrix(X.iloc[va])))
        print(f"fold {fold}: AUC {auc:.4f}")
    booster.save_model("booster.json")


if __name__ == "__main__":
    main()
