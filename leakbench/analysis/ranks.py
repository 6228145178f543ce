"""Contenders over many data sets: mean ranks, wins, and whether their differences are real."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from leakbench._utils.arrays import TINY, Floats
from leakbench._utils.errors import UsageError
from leakbench.analysis.selection import Names, Selection
from leakbench.results.runs import by_data, describes_data, grouped
from leakbench.results.statistics import holm

MAX_CONTENDERS = 50
_WITH_UNITS = ("_rmse", "_mae")


@dataclass(frozen=True)
class Ranks:
    keys: list[str]
    contenders: list[tuple[str, ...]]
    """From the best mean rank on."""
    mean_rank: Floats
    wins: Floats
    """A win that several share is divided among them."""
    pairwise: Floats
    """For each two contenders, the Holm-corrected p of Wilcoxon's signed-rank test."""
    friedman: float
    """The p of all contenders being alike."""
    data_sets: int
    left_out: int
    metrics: list[str]


def rank_over_data(
    selection: Selection, named: list[str], metric: Names, best: str | None = None
) -> Ranks:
    """Each data set counts by the first of the metrics that it has."""
    from scipy import stats

    runs = selection.runs
    keys = [*named, *selection.other_keys(named)]
    rivals = [key for key in keys if not describes_data(key) and key != "experiment"]
    contenders, contender = grouped(runs.settings, rivals)
    data_sets = (data_set := by_data(runs.settings)).max() + 1
    if not 2 <= len(contenders) <= MAX_CONTENDERS:
        raise UsageError(
            f"--ranks needs 2 to {MAX_CONTENDERS} contenders, not {len(contenders):,}."
        )
    metrics = selection.metrics(metric)

    losses, used = np.full((data_sets, len(contenders)), np.nan), []
    for name in metrics:
        higher = selection.higher_is_better(name) if best is None else best == "highest"
        if higher is None:
            raise UsageError(f"Say whether the best {name} is the highest or lowest, with --best.")
        own = np.full_like(losses, np.nan)
        mean = runs.estimate(name).mean
        if name.endswith(_WITH_UNITS):  # a price's error must not outweigh a rating's
            mean = np.log(mean + TINY)
        own[data_set, contender] = -mean if higher else mean
        if (rows := np.isnan(losses).any(axis=1) & ~np.isnan(own).any(axis=1)).any():
            losses[rows] = own[rows]
            used.append(name)
    losses = losses[~np.isnan(losses).any(axis=1)].round(9)  # a file keeps ten decimals
    if len(losses) < 2:
        raise UsageError(
            f"--ranks needs two data sets on which every contender has a score, not {len(losses)}. "
            "Leave contenders out with --where."
        )

    ranks = stats.rankdata(losses, axis=1)
    order = np.argsort(ranks.mean(axis=0), kind="stable")
    losses, ranks = losses[:, order], ranks[:, order]
    winners = losses == losses.min(axis=1, keepdims=True)
    wins = (winners / winners.sum(axis=1, keepdims=True)).sum(axis=0)
    pairs = list(combinations(range(len(order)), 2))
    changes = (losses[:, i] - losses[:, j] for i, j in pairs)
    pairwise = np.full((len(order), len(order)), np.nan)
    p_values = holm(np.array([stats.wilcoxon(d).pvalue if d.any() else 1.0 for d in changes]))
    for (i, j), p_value in zip(pairs, p_values, strict=True):
        pairwise[i, j] = pairwise[j, i] = p_value
    names, left_out = [contenders[i] for i in order], data_sets - len(losses)
    friedman = _friedman(ranks)
    return Ranks(
        rivals, names, ranks.mean(axis=0), wins, pairwise, friedman, len(losses), left_out, used
    )


def _friedman(ranks: Floats) -> float:
    """With the correction for ties. SciPy's refuses two contenders."""
    from scipy.special import chdtrc

    spread, freedom = ranks - ranks.mean(), ranks.shape[1] - 1
    if not spread.any():
        return 1.0
    return float(chdtrc(freedom, freedom * (spread.sum(axis=0) ** 2).sum() / (spread**2).sum()))
