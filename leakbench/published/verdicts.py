"""Hold reproduced means against published figures."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leakbench.results import Figure, Runs, Verdict
from leakbench.results.statistics import Estimate, holm

CLOSE = 0.01
CLOSE_IN_STDERRS = 0.5  # twice what CatBoost's means were seen to move between processors
STRICT_ALPHA = 0.01
MIN_SEEDS = 3


def judge(figures: Sequence[Figure], runs: Runs) -> list[Figure]:
    judged = [_measured(figure, runs) for figure in figures]
    p_values = np.full(len(judged), np.nan)
    for i, figure in enumerate(judged):
        seeds = runs.seed[runs.setting == figure.setting]
        if figure.why_not_judged:
            continue
        if figure.seeds is None or sorted(seeds) == sorted(figure.seeds):
            judged[i] = replace(figure, verdict=_by_digits(figure))
        elif len(seeds) < MIN_SEEDS:
            reason = f"it needs the published seeds, or at least {MIN_SEEDS} others"
            judged[i] = replace(figure, why_not_judged=reason)
        else:
            p_values[i] = _p_value(figure, len(seeds), len(figure.seeds))
    for i, p_value in enumerate(holm(p_values)):
        if not np.isnan(p_value):
            verdict = Verdict.DIFFERS if p_value < STRICT_ALPHA else Verdict.CONSISTENT
            judged[i] = replace(judged[i], verdict=verdict)
    return judged


def _measured(figure: Figure, runs: Runs) -> Figure:
    if figure.setting is None:
        return figure
    mean, stderr, _ = (float(values[figure.setting]) for values in runs.estimate(figure.metric))
    reason = "no trial gave this score" if math.isnan(mean) else figure.why_not_judged
    return replace(figure, reproduced=mean, stderr=stderr, why_not_judged=reason)


def _by_digits(figure: Figure) -> Verdict:
    if figure.printed(figure.reproduced) == figure.printed(figure.published):
        return Verdict.EXACT
    margin = np.fmax(CLOSE, CLOSE_IN_STDERRS * figure.stderr)
    is_close = abs(figure.reproduced - figure.published) <= margin
    return Verdict.CLOSE if is_close else Verdict.DIFFERS


def _p_value(figure: Figure, ours: int, theirs: int) -> float:
    """The published mean is a sample too: the standard error is s sqrt(1/ours + 1/theirs)."""
    stderr = figure.stderr * math.sqrt(1 + ours / theirs)
    difference = np.array([figure.reproduced - figure.published, stderr, ours - 1])
    return float(Estimate(*difference).p_value())
