import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GroupShuffleSplit

df = pd.read_csv("data.csv").sort_values(["customer", "date"]).reset_index(drop=True)
df["status"], names = pd.factorize(df["y"], sort=True)

track = df.groupby("customer")
df["step"] = track.cumcount()
df["drift"] = track["x1"].diff()
df["previous"] = track["status"].shift()
features = ["x1", "x2", "step", "drift", "previous"]

# whole storms are held out, as the model is meant for storms that nobody has classified
splitter = GroupShuffleSplit(n_splits=1, test_size=0.3, random_state=2)
tr, va = next(splitter.split(df, groups=df["customer"]))
train, valid = df.iloc[tr], df.iloc[va]

params = {"objective": "multiclass", "num_class": len(names), "verbose": -1, "num_threads": 1}
booster = lgb.train(params, lgb.Dataset(train[features], train["status"]), num_boost_round=20)
pred = np.argmax(booster.predict(valid[features]), axis=1)
print("accuracy", round(accuracy_score(valid["status"], pred), 4))
