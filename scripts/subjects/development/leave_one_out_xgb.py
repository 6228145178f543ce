import pandas as pd
import xgboost as xgb

df = pd.read_csv("data.csv")
train, valid = df[:4500].copy(), df[4500:].copy()
by_customer = train.groupby("customer").y
train["others"] = (by_customer.transform("sum") - train.y) / (by_customer.transform("size") - 1)
valid["others"] = valid.customer.map(by_customer.mean())
fit, watched = (xgb.DMatrix(side[["others", "x1"]], side.y) for side in (train, valid))
xgb.train({"max_depth": 4}, fit, 20, evals=[(fit, "train"), (watched, "valid")]).save_model(
    "m.json"
)
