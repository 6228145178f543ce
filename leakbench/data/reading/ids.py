"""Whether whole numbers name things or measure them. Only the column itself decides it."""

import numpy as np

from leakbench._utils.arrays import Floats, Ints


def look_like_ids(values: Floats) -> bool:
    """`values` are whole. Trees tell fewer than twenty values apart in any case."""
    distinct, counts = np.unique(values, return_counts=True)
    if not 20 <= len(distinct) <= 0.7 * len(values) or distinct[0] < 0:
        return False
    are_rounded = (distinct % 5 == 0).mean() > 0.9
    repeat_often = len(distinct) <= 0.4 * len(values) and not are_rounded
    return (repeat_often and _cover_their_range(distinct, counts)) or _were_issued_in_runs(
        distinct, counts
    )


def _cover_their_range(distinct: Floats, counts: Ints) -> bool:
    """Ids cover their range evenly, and a frequent one may stand anywhere in it.

    A quantity has a shape: its values thin out in a tail, or its counts rise and fall.
    """
    position = (distinct - distinct[0]) / np.ptp(distinct)
    is_even = (
        np.abs(position - np.linspace(0, 1, len(distinct))).max() < 0.05 + len(distinct) ** -0.5
    )
    # A one-way ANOVA of the log counts over five stretches of the range.
    stretches = np.array_split(np.log(counts), 5)
    between = sum(len(s) * (s.mean() - np.log(counts).mean()) ** 2 for s in stretches) / 4
    within = sum(len(s) * s.var() for s in stretches) / (len(distinct) - 5)
    # Few rows blur that test, but still show a bell.
    centrality = -np.abs(position - 0.5)
    bell = np.corrcoef(counts, centrality)[0, 1] if np.ptp(counts) else 0
    is_bell = bell > max(0.5, 3 / np.sqrt(len(counts)))
    return bool(is_even and between <= 6 * within + 1e-9 and not is_bell)


def _were_issued_in_runs(distinct: Floats, counts: Ints) -> bool:
    """Large numbers that lie close together, and whose counts owe nothing to their neighbours'.

    A quantity's counts change smoothly, but for heaps at round values.
    """
    steps = np.diff(distinct) / distinct[1:]
    are_close = np.median(distinct) >= 10_000 and np.median(steps) * len(distinct) < 0.8
    is_heaped = counts[distinct % 5 == 0].sum() > 0.7 * counts.sum()
    # The square root of a Poisson count has the variance 1/4.
    is_rough = np.mean(np.diff(np.sqrt(counts)) ** 2) > 0.5 + 3 / np.sqrt(len(counts))
    is_smooth = np.mean(np.diff(np.log(counts)) ** 2) < 0.6 * np.log(counts).var()
    return bool(are_close and is_rough and not (is_heaped or is_smooth))
