"""Hold reproduced means against published figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Literal

import numpy as np

from leakbench.limits import Between
from leakbench.results.cells import csv_text
from leakbench.results.runs import Keys, Runs, key_columns
from leakbench.results.statistics import Estimate, holm

CLOSE = 0.01
CLOSE_IN_STDERRS = 0.5  # twice what CatBoost's means were seen to move between processors
ALPHA = 0.01
MIN_SEEDS = 3


@dataclass(frozen=True)
class Source:
    """The `published` part of an experiment. docs/extending.md explains each key."""

    figures: dict[str, dict[str, list[float]]]
    """By arm and metric, with a value for each of the arm's settings."""
    title: str = ""
    layout: Literal["arms", "settings", "values", "best"] = "arms"
    digits: Annotated[int, Between(0, 10, whole=True)] = 3
    any_seed: bool = False
    at: str = ""
    relative_to: str = ""
    judged_on: str = ""
    for_reference: str = ""

    def digits_of(self, metric: str) -> int:
        return 1 if metric.endswith("percent") else self.digits


class Verdict(StrEnum):
    EXACT = "exact"
    CLOSE = "close"
    CONSISTENT = "consistent"
    DIFFERS = "differs"
    NOT_JUDGED = "not judged"


@dataclass(frozen=True)
class Figure:
    keys: Keys
    metric: str
    published: float
    digits: int
    seeds: tuple[int, ...] | None
    """Those behind the published mean, or None where it does not depend on the seed."""
    why_not_judged: str = ""
    setting: int | None = None
    """Its place among the run's settings."""
    reproduced: float = math.nan
    stderr: float = math.nan
    verdict: Verdict = Verdict.NOT_JUDGED

    def printed(self, value: float) -> str:
        return f"{value:.{self.digits}f}"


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
            verdict = Verdict.DIFFERS if p_value < ALPHA else Verdict.CONSISTENT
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


def published_csv(figures: Sequence[Figure]) -> str:
    keys = key_columns(figure.keys for figure in figures)
    return csv_text(
        [*keys, "metric", "published", "reproduced", "stderr", "verdict"],
        (
            [f.keys.get(key, "") for key in keys]
            + [f.metric, f.printed(f.published), f.reproduced, f.stderr, f.verdict]
            for f in figures
        ),
    )
