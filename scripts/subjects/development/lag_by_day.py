import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

df = pd.read_csv("data.csv", parse_dates=["date"]).sort_values("date", ignore_index=True)
daily = df.groupby("date").y.mean()
df["last_week"] = df.date.map(daily.shift(1).rolling(7).mean())
model, X = HistGradientBoostingClassifier(max_iter=15), df[["last_week", "x1", "x2"]]
print(cross_val_score(model, X, df.y, cv=TimeSeriesSplit(3), scoring="roc_auc"))
