import pandas as pd
from sklearn.metrics import root_mean_squared_error
from xgboost import XGBRegressor


def running_mean(df, key):
    daily = df.groupby([key, "date"])["y"].agg(["sum", "count"])
    totals = daily.groupby(level=key).cumsum()
    table = (totals["sum"] / totals["count"]).rename(f"{key}_mean").reset_index()
    return pd.merge_asof(
        df, table.sort_values("date"), on="date", by=key, allow_exact_matches=False
    )


def main():
    df = pd.read_csv("data.csv", parse_dates=["date"]).sort_values("date", kind="stable")
    for key in ["customer", "cat"]:
        df = running_mean(df, key)
    df["film_age"] = df["date"].dt.year - df["x1"]
    columns = ["film_age", "x2", "customer_mean", "cat_mean"]

    is_old = df["date"] < df["date"].quantile(0.8)
    train, valid = df[is_old], df[~is_old]
    model = XGBRegressor(n_estimators=30, max_depth=3, learning_rate=0.15, n_jobs=1)
    model.fit(train[columns], train["y"])
    for name, part in [("train", train), ("valid", valid)]:
        print(name, "RMSE", root_mean_squared_error(part["y"], model.predict(part[columns])))


if __name__ == "__main__":
    main()
