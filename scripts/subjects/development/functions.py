"""Functions and pipelines, each a way in which an audit can go wrong."""

import category_encoders as ce
import pandas as pd
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling_pipeline
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder


def as_number(y):
    return y if y.dtype.kind in "iuf" else (y == "hurricane").astype(float)


def merged_onto_means(train, valid):
    train = train.assign(y=as_number(train.y))
    means = train.groupby("cat", as_index=False).agg(mean=("y", "mean"))
    return means.merge(train)[["mean"]], valid.merge(means, how="left")[["mean"]]


def daily_mean(df):
    return df.assign(
        today=as_number(df.y).groupby(pd.to_datetime(df.date).dt.date).transform("mean")
    )


def heavily_smoothed(X_train, y_train, X_valid):
    y = as_number(y_train)
    by_level = y.groupby(X_train.cat)
    means = (by_level.sum() + 5000 * y.mean()) / (by_level.size() + 5000)
    return X_train.cat.map(means), X_valid.cat.map(means)


def left_out_of_small_levels(train, valid):
    y = as_number(train.y)
    by_level = y.groupby(train.customer)
    others = (by_level.transform("sum") - y) / (by_level.transform("size") - 1)
    return others, valid.customer.map(by_level.mean())


def _out_of_fold(train, valid, column, folds):
    y, values = as_number(train.y), pd.Series(0.0, train.index)
    for rest, fold in folds:
        means = y.iloc[rest].groupby(train[column].iloc[rest]).mean()
        values.iloc[fold] = train[column].iloc[fold].map(means).fillna(y.mean())
    return values, valid[column].map(y.groupby(train[column]).mean())


def small_levels_out_of_fold(train, valid):
    return _out_of_fold(train, valid, "customer", KFold(5, shuffle=True).split(train))


def folds_of_groups(train, valid):
    return _out_of_fold(train, valid, "cat", GroupKFold(5).split(train, groups=train.customer))


def _shifted(table, steps):
    daily = as_number(table.y).groupby([table.kind, table.date]).mean()
    return (
        daily.groupby(level=0)
        .shift(steps)
        .reindex(pd.MultiIndex.from_frame(table[["kind", "date"]]))
        .to_numpy()
    )


def previous_label(train, valid):
    lag = _shifted(pd.concat([train, valid]), 1)
    return lag[: len(train)], lag[len(train) :]


def next_label_in_training(train, valid):
    return _shifted(train, -1), previous_label(train, valid)[1]


def stacked_on_unlabelled(train, valid):
    both = pd.concat([train, valid.drop(columns="y")])
    both["rows"] = both.groupby("cat").cat.transform("size")
    return both[: len(train)], both[len(train) :]


class CrossFittedWithoutFit:
    def fit_transform(self, X, y):
        self.encoder = TargetEncoder(target_type="continuous")
        return self.encoder.fit_transform(X[["cat"]], as_number(y))

    def transform(self, X):
        return self.encoder.transform(X[["cat"]])


def _encoding(encoder):
    return make_column_transformer((encoder, ["cat"]), ("passthrough", ["x1", "x2"]))


def _searching(encoder):
    inner = make_pipeline(_encoding(encoder), LogisticRegression())
    return make_pipeline(
        FunctionTransformer(), GridSearchCV(inner, {"logisticregression__C": [1, 9]}, cv=3)
    )


leaky_search = _searching(ce.TargetEncoder())
honest_search = _searching(TargetEncoder())
smote_after_encoder = resampling_pipeline(_encoding(TargetEncoder()), SMOTE(), LogisticRegression())
copies_before_encoder = resampling_pipeline(
    RandomOverSampler(), _encoding(TargetEncoder()), LogisticRegression()
)
evidence_of_few_levels = make_column_transformer((ce.WOEEncoder(), ["kind"]))
