"""One trial: (data, split, encoder, model, seed) -> scores. This is all that leakbench measures."""

import numpy as np

from leakbench._utils.seeding import seed_global_generators
from leakbench.data.dataset import Dataset
from leakbench.trial import metrics
from leakbench.trial.component import Component
from leakbench.trial.features import Features, encode
from leakbench.trial.models import fit_model
from leakbench.trial.setting import Setting

Scores = dict[str, float]


def run_trial(setting: Setting, data: Dataset, seed: int, threads: int = 1) -> Scores:
    """Split, encode, fit and score. The number of threads changes no result."""
    seed_global_generators(seed)
    train_rows, valid_rows = setting.split.build(seed, data)
    encoder = setting.encoder.build(seed)
    train, valid = encode(encoder, data.take(train_rows), data.take(valid_rows))
    model = fit_model(setting.model, train, seed, threads)

    scores: Scores = {}
    for side, features in (("train", train), ("valid", valid)):
        if not len(features.rows):
            continue
        prediction = model.predict(features)
        if not np.isfinite(prediction).all():
            raise ValueError(f"The model predicted NaN or infinity for {side} rows.")
        measured = metrics.score(data.task, features.rows.y, prediction)
        scores |= {f"{side}_{name}": value for name, value in measured.items()}
    if len(valid_rows) and not setting.data.takes_seed():
        # The seeds re-split one table. Intervals over them must allow for the shared rows.
        scores["overlap"] = len(valid_rows) / len(train_rows)
    return scores | model.scores | _against_truth(valid)


def draw(data: Component, seed: int) -> Dataset:
    """The table that a generator gives for this seed."""
    if data.is_builtin:
        built = data.build(seed)
        return built if isinstance(built, Dataset) else built.dataset()
    from leakbench.data.frames import from_generator

    seed_global_generators(seed)
    output = data.build(seed)
    return output if isinstance(output, Dataset) else from_generator(output)


def _against_truth(valid: Features) -> Scores:
    """The scores that need what only a generator knows."""
    truth, scores = valid.rows.truth, {}
    if "bayes" in truth and len(valid.rows):
        scores["valid_bayes_auc"] = metrics.auc(valid.rows.y, truth["bayes"])
    if "level_mean" in truth and len(valid.rows) and valid.from_recipe:
        scores["valid_level_rmse"] = metrics.rmse(truth["level_mean"], valid.encoded[:, 0])
    return scores
