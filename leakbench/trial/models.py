"""Fit a trial's model, and bring its predictions into the form that the metrics take."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from leakbench._utils.arrays import Floats, Task, ratio
from leakbench._utils.errors import Skip, UsageError
from leakbench._utils.introspection import leaves
from leakbench.data.dataset import Dataset
from leakbench.trial.component import Call, Component
from leakbench.trial.features import Features
from leakbench.trial.learners import learner_for

MAX_DENSE_CELLS = 500_000_000
_FAR = 1_000  # standard deviations; up to there, single precision resolves 1 / 8,000 of one
STOP_EARLY = "stop_early"
IMPUTING = {"strategy": "median", "keep_empty_features": True}


class Identity:
    """The score is the encoded value, or the mean where there are several."""


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[Features], Floats]
    scores: dict[str, float] = field(default_factory=dict)
    """What the library measured while it trained."""


def for_task(model: Component, task: Task) -> Component:
    if task == "regression" and model.traits.regressor:
        return replace(model, target=model.traits.regressor)
    return model


def stopping_share(model: Component) -> float:
    """The share of the training rows that tell a booster when to stop. It is no library's own."""
    return model.params.get(STOP_EARLY) or 0 if learner_for(model).is_booster else 0


def estimator_call(
    model: Component, seed: int, native: bool, threads: int | None = None, stops: bool = False
) -> Call:
    learner = learner_for(model)
    limit = {learner.threads_parameter: threads} if learner.threads_parameter and threads else {}
    options = learner.options(model, native) | (learner.stopping if stops else {})
    if learner.is_booster:
        model = replace(model, params={k: v for k, v in model.params.items() if k != STOP_EARLY})
    return model.call(seed, **options, **limit)


def fit_model(
    model: Component, train: Features, seed: int, threads: int, stop: Features | None = None
) -> Fitted:
    """Where there is nothing to learn from, the prediction is the prior."""
    rows, model = train.rows, for_task(model, train.rows.task)
    learner = learner_for(model)
    prior = Fitted(partial(_prior, rows))
    if model.calls(Identity):
        return _identity_model(train) if train.encoded.shape[1] else prior
    X = train.table()
    if not _varies(X) or np.ptp(rows.y) == 0:
        return prior

    estimator = estimator_call(model, seed, train.native, threads, stop is not None).run()
    centre = label_centre(model, rows)
    prepare = _preparation(model, estimator, X, rows.task, centred=bool(centre))
    # A rare class may have no training row, and some libraries want classes numbered in a row.
    seen, y = np.unique(rows.y, return_inverse=True) if rows.classes else (None, rows.y - centre)
    with learner.threads(threads):
        if stop is None:
            record = learner.fit(estimator, prepare(X), y)
        else:
            labels = stop.rows.y
            known = (
                np.arange(len(labels)) if seen is None else np.flatnonzero(np.isin(labels, seen))
            )
            if not len(known):
                raise UsageError(f"model.{STOP_EARLY} found no row to set aside.")
            labels = labels - centre if seen is None else seen.searchsorted(labels[known])
            table = prepare(stop.table())
            table = getattr(table, "iloc", table)[known]
            record = learner.fit_until_no_gain(estimator, prepare(X), y, (table, labels))

    def predict(features: Features) -> Floats:
        values = record.predictions if features is train else None
        if values is None:
            with learner.threads(threads):
                X = prepare(features.table())
                values = _raw_prediction(estimator, X, rows.task, learner.predict_options(threads))
        if rows.task != "multiclass":
            return (values[:, -1] if values.ndim == 2 else values) + centre
        chances = np.zeros((len(values), len(rows.classes)))
        chances[:, seen] = values if values.ndim == 2 else np.c_[1 - values, values]
        return chances

    internal = record.internal_auc
    return Fitted(predict, {} if internal is None else {"train_internal_auc": internal})


def label_centre(model: Component, train: Dataset) -> float:
    """What to take off labels that lie so far from zero that single precision would round them.

    Nothing under a loss, such as Poisson's, for which zero has a meaning.
    """
    if train.task != "regression" or abs(train.y.mean()) <= _FAR * train.y.std():
        return 0.0
    texts = [model.target, *(value for _, value in leaves(model.params) if isinstance(value, str))]
    needs_zero = re.search("poisson|gamma|tweedie|mape|percent|log", " ".join(texts).lower())
    is_known = model.package == "sklearn" or learner_for(model).is_booster
    return float(train.y.mean()) if is_known and not needs_zero else 0.0


def _preparation(model: Component, estimator: Any, X: Any, task: Task, centred: bool) -> Any:
    """A function from features to what the model takes."""
    if task == "regression" and hasattr(estimator, "predict_proba"):
        raise Skip("the model is a classifier, and its config names no _regressor_")
    densify = hasattr(X, "toarray") and not accepts(estimator, "sparse")
    if densify and X.shape[0] * X.shape[1] > MAX_DENSE_CELLS:
        raise Skip(f"the model needs a dense table, of over {MAX_DENSE_CELLS:,} cells")
    takes_gaps = not needs_imputing(model, estimator)

    @cache
    def imputer() -> Any:
        from sklearn.impute import SimpleImputer

        return SimpleImputer(**IMPUTING).fit(X.toarray() if densify else X)

    def filled(table: Any) -> Any:
        table = table.toarray() if densify else table
        return table if takes_gaps or not np.isnan(table.sum()) else imputer().transform(table)

    # A target encoding lies as far out as its labels.
    if hasattr(X, "dtypes") or not (model.traits.standardize or centred):
        return filled
    from leakbench.trial.steps import Standardize

    scaler = Standardize(scale=model.traits.standardize).fit(filled(X))
    return lambda table: scaler.transform(filled(table))


def needs_imputing(model: Component, estimator: Any) -> bool:
    return not (learner_for(model).is_booster or accepts(estimator, "allow_nan"))


def accepts(estimator: Any, kind: str) -> bool:
    tags = getattr(estimator, "__sklearn_tags__", None)
    return tags is not None and getattr(tags().input_tags, kind)


def _raw_prediction(estimator: Any, X: Any, task: Task, options: dict[str, Any]) -> Floats:
    methods = ["predict"] if task == "regression" else ["predict_proba", "decision_function"]
    method = next((name for name in methods if hasattr(estimator, name)), "predict")
    return np.asarray(getattr(estimator, method)(X, **options), dtype=np.float64)


def _varies(X: Any) -> bool:
    if hasattr(X, "nunique"):
        return bool((X.nunique(dropna=False) > 1).any())
    if hasattr(X, "toarray"):
        return X.shape[1] > 0 and (X.max(axis=0) != X.min(axis=0)).nnz > 0
    return bool(((X[0] != X) & ~(np.isnan(X) & np.isnan(X[0]))).any())


def _prior(train: Dataset, features: Features) -> Floats:
    if train.task != "multiclass":
        return np.full(len(features.rows), train.y.mean())
    shares = np.bincount(train.y, minlength=len(train.classes)) / len(train)
    return np.tile(shares, (len(features.rows), 1))


def _identity_model(train: Features) -> Fitted:
    """Several whole numbers for a column spell its level, and their mean says nothing."""
    encoded = train.encoded
    values = encoded if isinstance(encoded, np.ndarray) else encoded.data
    is_wide = encoded.shape[1] > len(train.rows.categorical)
    if is_wide and not train.means and not (values % 1).any():
        raise Skip("identity needs encoded values that are scores, and these only spell the level")
    return Fitted(_identity)


def _identity(features: Features) -> Floats:
    encoded, rows = features.encoded[:, : features.means], features.rows
    if rows.task != "multiclass":
        return np.asarray(encoded.mean(axis=1)).ravel()
    if not isinstance(encoded, np.ndarray) or encoded.shape[1] % len(rows.classes):
        raise Skip("on several classes, identity needs an encoded column for each class")
    chances = encoded.reshape(len(rows), -1, len(rows.classes)).mean(axis=1)
    return ratio(chances, chances.sum(axis=1, keepdims=True), 1 / len(rows.classes))
