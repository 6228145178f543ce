"""One trial: (data, split, encoder, model, seed) -> scores. This is all that leakbench measures."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leakbench._utils.arrays import Array, Floats, Task
from leakbench._utils.seeding import seed_global_generators
from leakbench.data import splits
from leakbench.data.dataset import Dataset
from leakbench.trial import metrics
from leakbench.trial.component import Component
from leakbench.trial.features import Features, encode
from leakbench.trial.models import fit_model, stopping_share
from leakbench.trial.setting import Setting

Scores = dict[str, float]


class Side(NamedTuple):
    """The training or the validation rows, once the model has seen them."""

    features: Features
    prediction: Floats


def run_trial(setting: Setting, data: Dataset, seed: int, threads: int = 1) -> Scores:
    """Split, encode, fit and score. The number of threads changes no result."""
    sides, scores = fit_trial(setting, data, seed, threads)
    for name, (features, prediction) in sides.items():
        for metric in setting.metrics:
            measured = measure(metric, data.task, features.rows.y, prediction, seed)
            scores |= {f"{name}_{key}": value for key, value in measured.items()}
    return scores | _against_truth(sides["valid"].features) if "valid" in sides else scores


def fit_trial(
    setting: Setting, data: Dataset, seed: int, threads: int = 1
) -> tuple[dict[str, Side], Scores]:
    """Each side that has rows, and what was measured on the way."""
    seed_global_generators(seed)
    train_rows, valid_rows = setting.split.build(seed, data)
    data = as_the_encoder_sees(setting, data)
    parts = [data.take(train_rows), data.take(valid_rows)]
    if share := stopping_share(setting.model):
        fits, stops = splits.set_aside(parts[0], share, seed)
        parts = [parts[0].take(fits), parts[1], parts[0].take(stops)]
    train, valid, *stopping = encode(setting.encoder.build(seed), *parts)
    model = fit_model(setting.model, train, seed, threads, *stopping)

    sides, scores = {}, dict(model.scores)
    for name, features in (("train", train), ("valid", valid)):
        if len(features.rows):
            sides[name] = Side(features, model.predict(features))
            if not np.isfinite(sides[name].prediction).all():
                raise ValueError(f"The model predicted NaN or infinity for {name} rows.")
    if len(valid_rows) and not setting.data.takes_seed():
        # The seeds re-split one table. Intervals over them must allow for the shared rows.
        scores["overlap"] = len(valid_rows) / len(train_rows)
    return sides, scores


def as_the_encoder_sees(setting: Setting, data: Dataset) -> Dataset:
    """Its folds follow groups or time. Where a table has both, they follow what the split does."""
    if setting.encoder.traits.random_folds:
        return replace(data, groups=None, time=None)
    if data.groups is None or data.time is None:
        return data
    by_time = setting.split.calls(splits.by_time)
    return replace(data, groups=None) if by_time else replace(data, time=None)


def measure(metric: Component, task: Task, y: Array, prediction: Floats, seed: int) -> Scores:
    if metric.traits.tasks is not None and task not in metric.traits.tasks:
        return {}
    if metric.traits.takes == "classes" and task != "regression":
        prediction = metrics.likeliest(prediction).astype(y.dtype)
    if metric.calls(metrics.usual):
        return metrics.usual(y, prediction)
    # Copies, since a user's function may change them.
    return {metric.name: float(metric.build(seed, y.copy(), prediction.copy()))}


def draw(data: Component, seed: int) -> Dataset:
    """The table that a generator gives for this seed."""
    if data.is_builtin:
        built = data.build(seed)
        return built if isinstance(built, Dataset) else built.dataset()
    from leakbench.data.generated import as_dataset

    seed_global_generators(seed)
    return as_dataset(data.build(seed))


def _against_truth(valid: Features) -> Scores:
    """The scores that need what only a generator knows."""
    truth, scores = valid.rows.truth, {}
    if "bayes" in truth:
        scores["valid_bayes_auc"] = metrics.auc(valid.rows.y, truth["bayes"])
    if "level_mean" in truth and valid.means:
        scores["valid_level_rmse"] = metrics.rmse(truth["level_mean"], valid.encoded[:, 0])
    return scores
