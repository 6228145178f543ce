"""Before a subject is called clean: would a leak have been seen on these rows?"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from leakbench._utils.arrays import Ints
from leakbench.encoders import Levels
from leakbench.leaks.audit.cases import Case
from leakbench.leaks.audit.findings import Kind
from leakbench.leaks.audit.measures import excess_auc
from leakbench.leaks.audit.observation import Stage
from leakbench.leaks.audit.probes import OwnLabel, level_means, stand_in_codes
from leakbench.leaks.audit.series import StageSeries

_ROWS_A_LEVEL = 10  # of the made-up column that stands in where a table has no category


def missed_plants(
    series: StageSeries,
    names: Iterable[str],
    level: float,
    threshold: float,
    random: np.random.Generator,
) -> Iterator[str]:
    """Plant a naive and a leave-one-out mean of each named column, and say which go unseen.

    `level` is the p-value that a finding had to reach.
    """
    case = series.case
    sources = {name: case.sources[name] for name in names}
    if not case.sources:
        sources = {"a made-up column": random.integers(0, len(case) // _ROWS_A_LEVEL, len(case))}
    probe = OwnLabel(series, random)
    for name, source in sources.items():
        codes = stand_in_codes(series, source)
        for scheme, own in (("naive", False), ("leave-one-out", True)):
            values = [
                level_means(c, y.astype(float), own)
                for c, y in zip(codes, series.events[0], strict=True)
            ]
            if not any(map(np.ptp, values)):
                continue
            found = probe.probes({"planted": values}, Kind.OWN_LABEL, Kind.TREE)
            if any(
                p.effect and p.effect.p_value < level and abs(p.effect.size) >= threshold
                for p in found
            ):
                continue
            size = np.mean(
                [excess_auc(v, y) for v, y in zip(values, series.events[0], strict=True)]
            )
            if own or size > 1.5 * threshold:  # a smaller one is at the edge of what matters
                yield f"a {scheme} mean of {name!r}"


def sorting_column(stage: Stage, names: list[str], case: Case) -> Ints | None:
    """The order into which a subject has put the rows, if its features show it.

    A merge onto group means sorts the rows by level. A feature then changes only between levels.
    """
    if stage.rows is None:
        return None
    for source in case.sources.values():
        codes = source[stage.rows]
        for key in (codes, Levels.by_appearance(codes).codes):
            ends, as_given = np.diff(np.sort(key)) != 0, np.diff(key) != 0
            for name in names:
                changes = stage.columns[name][1:] != stage.columns[name][:-1]
                fits = changes.sum() >= max(2, ends.sum() / 4) and not (changes & ~ends).any()
                if fits and ends.mean() < 0.9 and not np.array_equal(ends, as_given):
                    order = np.full(source.max() + 1, len(source))
                    order[codes] = key
                    return order[source]
    return None


def telling_draws(case: Case, random: np.random.Generator) -> Iterator[Ints]:
    """Labels that follow one column's levels, or the rows' order, as any encoder would show."""
    place = np.arange(len(case)) if case.time is None else case.time
    scores = (random.random(source.max() + 1)[source] for source in case.sources.values())
    for score in chain(scores, [np.sin(20 * place / (place.max() + 1))]):
        yield np.argsort(case.y, kind="stable")[np.argsort(np.argsort(score))]
