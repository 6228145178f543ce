"""Validation scores under random labels, which must stay at chance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Array
from leakbench.leaks.audit.cases import Case
from leakbench.leaks.audit.findings import Kind
from leakbench.leaks.audit.measures import (
    Effect,
    chance_error,
    excess_auc,
)
from leakbench.leaks.audit.observation import Observation, Score
from leakbench.leaks.audit.probes import Probe
from leakbench.leaks.audit.series import StageSeries, events_of, follows_the_labels, never_change

SCORE = "the validation score"


def validation_scores(
    observations: list[Observation], case: Case, kind: Kind, independent: float = 1.0
) -> Iterator[Probe]:
    """Each score by itself, and all that one line of code takes together."""
    by_place: dict[str, list[tuple[Effect, list[Score]]]] = {}
    for key in observations[0].scores:
        scores = [seen.scores[key] for seen in observations if key in seen.scores]
        if len(scores) == len(observations) and (
            effect := _above_chance(scores, case, independent)
        ):
            by_place.setdefault(scores[0].place, []).append((effect, scores))
    for place, found in by_place.items():
        effects = [effect for effect, _ in found]
        distinct = len({pd.factorize(scores[0].y)[0].tobytes() for _, scores in found})
        error = np.mean([effect.chance_error for effect in effects]) / np.sqrt(distinct)
        together = [Effect(np.mean([e.draws for e in effects], axis=0), float(error))] * (
            len(found) > 1
        )
        for effect in (*effects, *together):
            yield Probe(
                kind,
                place,
                SCORE,
                effect if effect.size > 0 else replace(effect, draws=0 * effect.draws),
            )


def _above_chance(scores: list[Score], case: Case, independent: float) -> Effect | None:
    labels, predictions = [s.y for s in scores], [s.prediction for s in scores]
    if not follows_the_labels(labels, case):
        # Some write a metric's arguments the other way round.
        labels, predictions = predictions, labels
        are_labels = labels[0].ndim == 1 and pd.Series(labels[0]).isin(case.labels).all()
        if not (are_labels and follows_the_labels(labels, case)) or never_change(predictions):
            return None
    aucs, shares = zip(
        *map(_mean_auc, labels, predictions, [case.task == "regression"] * len(labels)), strict=True
    )
    error = chance_error(
        independent * sum(map(len, labels)), float(np.clip(np.mean(shares), 1e-6, 0.5))
    )
    return Effect(np.array(aucs), error)


def _mean_auc(y: Array, prediction: Array, is_regression: bool) -> tuple[float, float]:
    """AUC - 0.5 of any kind of prediction, and the share of the rarer side."""
    classes = np.unique(y)
    if prediction.ndim == 2 and prediction.shape[1] <= 2:
        prediction = prediction[:, -1]
    if prediction.ndim == 2:
        columns = (
            classes
            if classes.dtype.kind in "iuf" and classes.max() < prediction.shape[1]
            else range(len(classes))
        )
        pairs = [
            (prediction[:, int(j)], y == c)
            for j, c in zip(columns, classes, strict=True)
            if j < prediction.shape[1]
        ]
    elif prediction.dtype.kind not in "biuf" or (
        not is_regression and len(classes) > 2 and np.isin(prediction, classes).all()
    ):
        pairs = [(prediction == c, y == c) for c in classes]
    else:
        ranks = np.unique(y, return_inverse=True)[1]
        above = ranks > np.median(ranks)
        pairs = [(prediction, above if above.any() else ranks == ranks.max())]
    weights = [min(event.mean(), 1 - event.mean()) + 1e-9 for _, event in pairs]
    aucs = [excess_auc(score, event) for score, event in pairs]
    return float(np.average(aucs, weights=weights)), float(max(weights))


def linear_score(train: StageSeries, valid: StageSeries) -> Iterator[Probe]:
    """The validation score of the plainest model, which sees what columns give away together."""
    aucs, events = (
        [],
        events_of([s.y for s in (*train.stages, *valid.stages)], train.case.task == "regression")[
            0
        ],
    )
    for i, (first, second) in enumerate(zip(train.stages, valid.stages, strict=True)):
        score = np.zeros(len(second.y))
        for name in first.columns.keys() & second.columns.keys():
            ours, theirs = (np.nan_to_num(s.columns[name], neginf=0.0) for s in (first, second))
            if np.ptp(ours):
                score += theirs * (ours @ (events[i] - events[i].mean())) / ours.var()
        aucs.append(excess_auc(score, events[len(train.stages) + i]))
    share = np.mean([event.mean() for event in events])
    effect = Effect(np.array(aucs), chance_error(sum(len(s.y) for s in valid.stages), float(share)))
    yield Probe(Kind.VALIDATION, "", SCORE, effect if effect.size > 0 else None)
