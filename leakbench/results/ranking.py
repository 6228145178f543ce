"""Order settings by their validation loss, and say which differences are real."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leakbench.arrays import Floats
from leakbench.errors import UsageError
from leakbench.results.cells import csv_text
from leakbench.results.runs import Runs, label, varying
from leakbench.results.statistics import estimate

ALPHA = 0.05


class Place(NamedTuple):
    setting: int
    learner: str
    encoder: str
    train: float
    valid: float
    valid_score: float
    """The AUC or R2."""
    seconds: float
    difference: float
    """Its loss less that of the best safe encoder under the same learner."""
    ci_low: float
    ci_high: float
    verdict: str


@dataclass(frozen=True)
class Ranking:
    loss: str
    score: str
    places: list[Place]
    """Learner by learner, each from its lowest loss up."""
    winner: Place | None
    conclusion: list[str]

    def to_csv(self) -> str:
        measures = [f"train_{self.loss}", f"valid_{self.loss}", f"valid_{self.score}"]
        header = ["learner", "encoder", *measures, *Place._fields[-5:]]
        return csv_text(header, (place[1:] for place in self.places))


def rank(runs: Runs, seconds: Floats, leaky: Sequence[bool]) -> Ranking:
    """`seconds` has a value a trial, and `leaky` one a setting."""
    loss, score = ("rmse", "r2") if "valid_rmse" in runs.scores else ("logloss", "auc")
    keys = varying(runs.settings)
    encoder_keys = ["encoder", *(key for key in keys if key.startswith("encoder."))]
    other_keys = ["model", *(key for key in keys if key not in ("model", *encoder_keys))]
    train, valid, scores = (
        runs.estimate(name).mean for name in (f"train_{loss}", f"valid_{loss}", f"valid_{score}")
    )
    learners: dict[str, list[int]] = {}
    for i in (int(i) for i in np.argsort(valid, kind="stable") if np.isfinite(valid[i])):
        learners.setdefault(label(runs.settings[i], other_keys), []).append(i)
    if not learners:
        raise UsageError(f"No trial has a validation {loss}, so nothing can be ranked.")

    places = []
    for learner, members in learners.items():
        best = next((i for i in members if not leaky[i]), members[0])
        for i in members:
            # Bonferroni over the comparisons with the best.
            change = _difference(runs, f"valid_{loss}", i, best, len(members) - 1)
            verdict = "leaks" if leaky[i] else "best" if i == best else _verdict(change)
            time = float(seconds[runs.setting == i].mean())
            measures = (float(train[i]), float(valid[i]), float(scores[i]), time)
            encoder = label(runs.settings[i], encoder_keys)
            places.append(Place(i, learner, encoder, *measures, *change, verdict))
    bests = sorted((p for p in places if p.verdict == "best"), key=lambda place: place.valid)
    winner = bests[0] if bests else None
    return Ranking(loss, score, places, winner, _conclusion(runs, loss, places, bests))


def _difference(
    runs: Runs, metric: str, setting: int, base: int, comparisons: int
) -> tuple[float, float, float]:
    """Paired by split, with the interval widened for their overlap and for the comparisons."""
    if setting == base:
        return 0.0, math.nan, math.nan
    changes = runs.paired_changes(metric, setting, base)
    found = estimate(changes, np.zeros(len(changes), np.intp), 1, runs.overlap[setting])
    low, high = found.interval(ALPHA / comparisons)
    return float(found.mean[0]), float(low[0]), float(high[0])


def _verdict(change: tuple[float, float, float]) -> str:
    return "untested" if math.isnan(change[1]) else "worse" if change[1] > 0 else "tied"


def _conclusion(runs: Runs, loss: str, places: list[Place], bests: list[Place]) -> list[str]:
    if not bests:
        return ["Every encoder here leaks, so none is recommended."]
    winner, *others = bests
    rivals = [place for place in places if place.learner == winner.learner]
    lines = [f"Recommended: {winner.encoder}, with {winner.learner}."]
    if tied := [place.encoder for place in rivals if place.verdict == "tied"]:
        lines.append(f"No real difference between it and: {'; '.join(tied)}.")
    if any(place.verdict == "leaks" and place.valid < winner.valid for place in rivals):
        lines.append("An encoder that leaks scores better here, but its training scores mislead.")
    for other in others:
        change = _difference(runs, f"valid_{loss}", other.setting, winner.setting, len(others))
        lines.append(
            f"A different learner, {other.learner}, does best with {other.encoder}: "
            f"{change[0]:+.4g} ({_verdict(change)})."
        )
    return lines
