"""Feature functions and pipelines. Their verdicts are in index.csv."""

import category_encoders as ce
import numpy as np
import pandas as pd
from feature_engine.encoding import MeanEncoder
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as SamplingPipeline
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

NUMERIC = ["x1", "x2"]


def _number(y):
    """The label as floats. For text labels, whether it is the first in the alphabet."""
    y = pd.Series(y)
    if pd.api.types.is_numeric_dtype(y):
        return y.astype(float)
    return (y.astype(str) == y.astype(str).min()).astype(float)


def _shrunk(y, keys, prior, weight):
    stats = y.groupby(keys).agg(["sum", "count"])
    return (stats["sum"] + weight * prior) / (stats["count"] + weight)


def fold_rates(train, valid):
    y, keys = _number(train["y"]), train["cat"]
    prior = y.mean()
    fold = np.random.default_rng(0).integers(5, size=len(train))
    cell, whole = y.groupby([keys, fold]), y.groupby(keys)
    total = whole.transform("sum") - cell.transform("sum")
    count = whole.transform("count") - cell.transform("count")
    known = valid["cat"].map(_shrunk(y, keys, prior, 5)).fillna(prior)
    return (
        train[NUMERIC].assign(rate=(total + 5 * prior) / (count + 5)),
        valid[NUMERIC].assign(rate=known),
    )


def bagged_rates(train, valid):
    y, keys = _number(train["y"]), train["customer"]
    prior = y.mean()
    tables = [
        _shrunk(y.iloc[rest], keys.iloc[rest], prior, 5)
        for rest, _ in KFold(5, shuffle=True, random_state=0).split(train)
    ]
    table = pd.concat(tables, axis=1).mean(axis=1)
    return tuple(
        part[NUMERIC].assign(rate=part["customer"].map(table).fillna(prior))
        for part in (train, valid)
    )


def peer_average(train, valid):
    y = _number(train["y"])
    peers = y.groupby(train["cat"])
    others = (peers.transform("sum") - y) / (peers.transform("count") - 1)
    return (
        train[NUMERIC].assign(peers=others.fillna(y.mean())),
        valid[NUMERIC].assign(peers=valid["cat"].map(peers.mean()).fillna(y.mean())),
    )


def pooled_rates(train, valid):
    both = pd.concat([train, valid], ignore_index=True)
    y, keys = _number(both["y"]), both["customer"]
    n, prior = len(train), y.iloc[: len(train)].mean()
    rate = np.empty(n)
    for rest, fold in KFold(5, shuffle=True, random_state=1).split(train):
        table = _shrunk(y.iloc[rest], keys.iloc[rest], prior, 3)
        rate[fold] = keys.iloc[fold].map(table).fillna(prior)
    final = _shrunk(y, keys, prior, 3)
    return train[NUMERIC].assign(rate=rate), valid[NUMERIC].assign(
        rate=valid["customer"].map(final)
    )


def pooled_profile(train, valid):
    both = pd.concat([train, valid], ignore_index=True)
    out = (both[NUMERIC] - both[NUMERIC].mean()) / both[NUMERIC].std()
    out["rows"] = both.groupby("customer")["y"].transform("size")
    out["x2_gap"] = both["x2"] - both.groupby("cat")["x2"].transform("median")
    out["x1_rank"] = both.groupby("kind")["x1"].rank(pct=True)
    n = len(train)
    return out.iloc[:n].set_axis(train.index), out.iloc[n:].set_axis(valid.index)


def kind_to_date(df):
    y, day = _number(df["y"]), pd.to_datetime(df["date"])
    daily = y.groupby([df["kind"], day]).agg(["sum", "count"])
    earlier = daily.groupby(level=0).cumsum().groupby(level=0).shift()
    mean = earlier["sum"] / earlier["count"]
    rows = pd.MultiIndex.from_arrays([df["kind"], day])
    return df[NUMERIC].assign(kind_to_date=mean.reindex(rows).to_numpy())


def daily_trend(df):
    y, day = _number(df["y"]), pd.to_datetime(df["date"])
    trend = y.groupby(day).mean().rolling("3D").mean()
    return df[NUMERIC].assign(trend=trend.reindex(day).to_numpy(), weekday=day.dt.dayofweek)


def category_by_customer_folds(train, valid):
    y = _number(train["y"])
    rate = np.empty(len(train))
    for rest, fold in GroupKFold(5).split(train, groups=train["customer"]):
        means = y.iloc[rest].groupby(train["cat"].iloc[rest]).mean()
        rate[fold] = train["cat"].iloc[fold].map(means)
    strangers = ~train["customer"].isin(valid["customer"])
    means = y[strangers].groupby(train.loc[strangers, "cat"]).mean()
    return train[NUMERIC].assign(rate=rate), valid[NUMERIC].assign(rate=valid["cat"].map(means))


def customer_by_row_folds(train, valid):
    y, keys = _number(train["y"]), train["customer"]
    prior = y.mean()
    rate = np.empty(len(train))
    for rest, fold in KFold(5, shuffle=True, random_state=4).split(train):
        table = _shrunk(y.iloc[rest], keys.iloc[rest], prior, 2)
        rate[fold] = keys.iloc[fold].map(table).fillna(prior)
    known = valid["customer"].map(_shrunk(y, keys, prior, 2)).fillna(prior)
    return train[NUMERIC].assign(rate=rate), valid[NUMERIC].assign(rate=known)


def neighbourhood_mean(X_train, y_train, X_valid):
    y = _number(y_train).to_numpy()
    scaler = StandardScaler().fit(X_train[NUMERIC])
    index = NearestNeighbors(n_neighbors=25).fit(scaler.transform(X_train[NUMERIC]))

    def features(X):
        near = index.kneighbors(scaler.transform(X[NUMERIC]), return_distance=False)
        return X[NUMERIC].assign(nearby=y[near].mean(axis=1))

    return features(X_train), features(X_valid)


def neighbour_model_score(X_train, y_train, X_valid):
    y = _number(y_train).to_numpy()
    model = make_pipeline(StandardScaler(), KNeighborsRegressor(10))
    folds = KFold(4, shuffle=True, random_state=0)
    score = cross_val_predict(model, X_train[NUMERIC], y, cv=folds)
    model.fit(X_train[NUMERIC], y)
    return (
        X_train[NUMERIC].assign(score=score),
        X_valid[NUMERIC].assign(score=model.predict(X_valid[NUMERIC])),
    )


def library_encoding(X_train, y_train, X_valid):
    keys = ["cat", "customer"]
    encoder = TargetEncoder(target_type="continuous", smooth=10.0)
    encoder.fit(X_train[keys], _number(y_train).to_numpy())
    return tuple(np.hstack([X[NUMERIC], encoder.transform(X[keys])]) for X in (X_train, X_valid))


def _columns(encoder, keys):
    return ColumnTransformer([("keys", encoder, keys), ("numbers", StandardScaler(), NUMERIC)])


ordered_encoding = Pipeline(
    [
        ("columns", _columns(ce.CatBoostEncoder(cols=["cat", "customer"]), ["cat", "customer"])),
        ("scale", StandardScaler()),
    ]
)

ridge_search = GridSearchCV(
    make_pipeline(
        _columns(make_pipeline(MeanEncoder(unseen="encode"), StandardScaler()), ["cat", "kind"]),
        Ridge(),
    ),
    {"ridge__alpha": [1.0, 30.0]},
    cv=3,
)

balanced_selection = SamplingPipeline(
    [
        ("columns", _columns(OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["cat"])),
        ("select", SelectKBest(k=25)),
        ("balance", SMOTE(random_state=0)),
        ("model", DecisionTreeClassifier(max_depth=10, random_state=0)),
    ]
)

logistic_search = GridSearchCV(
    make_pipeline(
        _columns(make_pipeline(TargetEncoder(), StandardScaler()), ["cat", "customer"]),
        LogisticRegression(max_iter=200),
    ),
    {"logisticregression__C": [0.1, 1.0]},
    cv=3,
)
