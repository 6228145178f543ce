"""Order settings by their validation loss, and say which differences are real."""

import math
from collections.abc import Sequence

import numpy as np

from leakbench._utils.arrays import Floats
from leakbench._utils.errors import UsageError
from leakbench.results import Ranking, Standing
from leakbench.results.runs import Runs, label, varying
from leakbench.results.statistics import ALPHA


def rank(runs: Runs, seconds: Floats, leaky: Sequence[bool]) -> tuple[Ranking, int | None]:
    """The ranking, and the setting that wins. `seconds` and `leaky` have a value a setting."""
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

    standings: dict[int, Standing] = {}
    for learner, members in learners.items():
        best = next((i for i in members if not leaky[i]), members[0])
        for i in members:
            # Bonferroni over the comparisons with the best.
            change = _difference(runs, f"valid_{loss}", i, best, len(members) - 1)
            verdict = "leaks" if leaky[i] else "best" if i == best else _verdict(change)
            measures = (float(train[i]), float(valid[i]), float(scores[i]), float(seconds[i]))
            encoder = label(runs.settings[i], encoder_keys)
            standings[i] = Standing(learner, encoder, *measures, *change, verdict)
    bests = sorted((i for i in standings if standings[i].verdict == "best"), key=valid.item)
    notes = _conclusion(runs, loss, standings, bests)
    return Ranking(loss, score, list(standings.values()), notes), bests[0] if bests else None


def _difference(
    runs: Runs, metric: str, setting: int, base: int, comparisons: int
) -> tuple[float, float, float]:
    """Paired by split, with the interval widened for their overlap and for the comparisons."""
    if setting == base:
        return 0.0, math.nan, math.nan
    found, _ = runs.against(metric, np.full(len(runs.settings), base))
    low, high = found.interval(ALPHA / comparisons)
    return float(found.mean[setting]), float(low[setting]), float(high[setting])


def _verdict(change: tuple[float, float, float]) -> str:
    return "untested" if math.isnan(change[1]) else "worse" if change[1] > 0 else "tied"


def _conclusion(
    runs: Runs, loss: str, standings: dict[int, Standing], bests: list[int]
) -> list[str]:
    if not bests:
        return ["Every encoder here leaks, so none is recommended."]
    winner = standings[bests[0]]
    rivals = [place for place in standings.values() if place.learner == winner.learner]
    lines = [f"Recommended: {winner.encoder}, with {winner.learner}."]
    if tied := [place.encoder for place in rivals if place.verdict == "tied"]:
        lines.append(f"No real difference between it and: {'; '.join(tied)}.")
    if any(place.verdict == "leaks" and place.valid < winner.valid for place in rivals):
        lines.append("An encoder that leaks scores better here, but its training scores mislead.")
    for i in bests[1:]:
        other, change = (
            standings[i],
            _difference(runs, f"valid_{loss}", i, bests[0], len(bests) - 1),
        )
        lines.append(
            f"A different learner, {other.learner}, does best with {other.encoder}: "
            f"{change[0]:+.4g} ({_verdict(change)})."
        )
    return lines
