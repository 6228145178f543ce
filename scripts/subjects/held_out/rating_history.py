import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_absolute_error, r2_score

FEATURES = ["x1", "x2", "seen", "recent"]


def add_history(df):
    df = df.sort_values("date", kind="stable")
    by_user = df.groupby("customer")["y"]
    df["seen"] = by_user.cumcount()
    df["recent"] = by_user.transform(lambda s: s.shift(1).rolling(5, min_periods=1).mean())
    return df.fillna({"recent": 3.5})


ratings = add_history(pd.read_csv("data.csv", parse_dates=["date"]))
cutoff = ratings["date"].quantile(0.75)
past, future = ratings[ratings["date"] <= cutoff], ratings[ratings["date"] > cutoff]

model = GradientBoostingRegressor(n_estimators=30, random_state=0).fit(past[FEATURES], past["y"])
pred = model.predict(future[FEATURES])
print(f"MAE {mean_absolute_error(future['y'], pred):.3f}  R2 {r2_score(future['y'], pred):.3f}")
