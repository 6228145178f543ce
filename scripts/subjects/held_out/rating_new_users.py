import pandas as pd
from catboost import CatBoostRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, GroupShuffleSplit


class FilmScore:
    def fit(self, df):
        self.means = df.groupby("cat")["y"].mean()
        return self

    def transform(self, df):
        return df["cat"].map(self.means)


df = pd.read_csv("data.csv")
df["activity"] = df.groupby("customer")["y"].transform("count")
tr, va = next(GroupShuffleSplit(1, test_size=0.25, random_state=8).split(df, groups=df["customer"]))
train, valid = df.iloc[tr].copy(), df.iloc[va].copy()

pieces = [
    FilmScore().fit(train.iloc[rest]).transform(train.iloc[fold])
    for rest, fold in GroupKFold(4).split(train, groups=train["customer"])
]
train["film_score"] = pd.concat(pieces)
valid["film_score"] = FilmScore().fit(train).transform(valid)

cols = ["x1", "x2", "activity", "film_score"]
model = CatBoostRegressor(iterations=30, depth=4, learning_rate=0.1, thread_count=1, verbose=0)
model.fit(train[cols], train["y"])
print("R2 on new users:", r2_score(valid["y"], model.predict(valid[cols])))
model.save_model("ratings.cbm")
