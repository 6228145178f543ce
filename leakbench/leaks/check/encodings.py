"""Columns that were computed from the labels of this very table.

An honest predictor knows a level's true mean at best. It cannot know the luck of the rows at hand,
and an encoding does: it follows the levels' observed means more closely than chance allows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, pdtr

from leakbench._utils.arrays import Floats, Ints, Mask, ratio
from leakbench.leaks.check.findings import Pattern, TableFinding
from leakbench.leaks.check.sample import Feature, Pairs, Sample, pairs_within

CERTAIN = 1e-7
_PAIRS, _FIRST_PAIRS = 3_000, 60
_MOST_SOURCES = 5


class _Evidence(NamedTuple):
    chance: float
    text: str


def encodings(sample: Sample, columns: list[Feature]) -> Iterator[TableFinding]:
    numeric = [c for c in columns if c.distinct is not None and np.count_nonzero(c.counts) > 2]
    sources, left_out = relations(sample, numeric, sample.columns)
    for column in numeric:
        coarsest = sorted(sources[column.name], key=lambda c: (not c.is_category, len(c.counts)))
        found = left_out.get(column.name) or _follows_means(sample, column, coarsest)
        if found := found or _keeps_the_mean(sample, column):
            yield TableFinding.of(Pattern.ENCODING, found.chance < CERTAIN, column.name, found.text)


def relations(
    sample: Sample, numeric: list[Feature], candidates: list[Feature]
) -> tuple[dict[str, list[Feature]], dict[str, _Evidence]]:
    """For each column, the candidates that settle its value, and any sign of leave-one-out."""
    sources: dict[str, list[Feature]] = {column.name: [] for column in numeric}
    left_out: dict[str, _Evidence] = {}
    if not numeric:
        return sources, left_out
    codes = np.column_stack([column.codes.astype(np.int32) for column in numeric])
    gaps = np.column_stack([column.is_gap for column in numeric])
    for source in candidates:
        pairs = pairs_within(source.codes, sample.originals[~source.is_gap[sample.originals]])[0]
        pairs = pairs.where(np.random.default_rng(0).permutation(len(pairs.first)))
        differ = pairs.differ(sample.y)
        same, other = pairs.where(~differ), pairs.where(differ)
        # Within a level, an encoding's value follows from the label. A few pairs rule most out.
        probe = same.where(slice(_FIRST_PAIRS))
        may_follow = ~probe.differ(codes).any(axis=0)
        if sample.task == "regression":  # equal labels are rare, but the direction tells too
            a, b = other.where(slice(_FIRST_PAIRS))
            steps = np.sign(sample.y[a] - sample.y[b])[:, None] * (codes[a] - codes[b])
            steps *= ~(gaps[a] | gaps[b])
            may_follow &= (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
        for j in np.flatnonzero(may_follow) if len(differ) >= 10 else ():
            column = numeric[j]
            if column is source or same.where(slice(_PAIRS)).differ(column.codes).any():
                continue
            if not other.where(slice(_PAIRS)).differ(column.codes).any():
                sources[column.name].append(source)
            elif found := _leaves_one_out(sample, column, source, other.where(slice(_PAIRS))):
                left_out[column.name] = min(found, left_out.get(column.name, found))
    return sources, left_out


def _leaves_one_out(
    sample: Sample, column: Feature, source: Feature, pairs: Pairs
) -> _Evidence | None:
    """Within a level the value falls as the label rises, and between levels it rises with it."""
    values = column.values
    steps = np.nan_to_num(np.sign(values[pairs.first] - values[pairs.second]))
    first, second = sample.y[pairs.first].astype(float), sample.y[pairs.second].astype(float)
    steps *= np.sign(first - second)
    kinds = np.zeros(len(steps), np.intp)
    if sample.task == "multiclass":  # any two classes may have their own direction
        kinds = (
            np.minimum(first, second) * len(sample.classes) + np.maximum(first, second)
        ).astype(np.intp)
    totals, moving = np.bincount(kinds, steps), int(np.abs(steps).sum())
    chance = 0.5 ** (moving - np.count_nonzero(totals))
    if np.abs(totals).sum() < moving or chance > 1e-4:
        return None
    if sample.task == "regression":
        rows = ~column.is_gap & (source.counts[source.codes] > 1)
        ours, theirs = (_Means(source.codes[rows], v[rows]) for v in (values, sample.y))
        if _correlation(ours.of_rows(), theirs.of_rows()) * np.sign(totals[0]) > -0.8:
            return None
    return _Evidence(
        chance,
        f"It is a leave-one-out mean of the target over {source.name!r}: within a level, the "
        f"value moves with the row's own label in all of {moving:,} pairs of rows.",
    )


def _follows_means(sample: Sample, column: Feature, sources: list[Feature]) -> _Evidence | None:
    """Where the source column is gone, the column's own values tell its levels."""
    found = []
    for levels in [*sources[:_MOST_SOURCES], column]:
        known = ~column.is_gap & ~levels.is_gap
        codes, values = levels.codes[known], column.values[known]
        if np.count_nonzero(np.bincount(codes) > 1) < 3:
            continue
        responses = _responses(sample, known, codes, values)
        for name, response in sorted(responses, key=lambda r: -abs(_correlation(r[1], values)))[:3]:
            means = _Means(codes, response)
            level_values = means.average(values)
            if not means.evidence(level_values, response):
                continue
            luck = response - _balanced_effects(sample, known, means, levels)
            if evidence := means.evidence(level_values, luck):
                over = "its own values" if levels is column else f"the levels of {levels.name!r}"
                text = f"It follows the mean of {name} over {over}: {evidence.text}"
                found.append(evidence._replace(text=text))
        if found and min(found).chance < CERTAIN:
            break
    return min(found, default=None)


def _responses(
    sample: Sample, known: Mask, codes: Ints, values: Floats
) -> Iterator[tuple[str, Floats]]:
    """What may have been averaged."""
    y = sample.y[known]
    yield from ((name, response[known]) for name, response in sample.responses.items())
    if sample.task == "regression" and y.min() >= 0 and y.mean() > 1.1 * np.median(y):
        yield "the label's logarithm", np.log1p(y)
    classes, levels = len(sample.classes), np.count_nonzero(np.bincount(codes))
    if sample.task == "multiclass" and 3 * classes < levels < 1e7 / classes:
        # The classes may have been numbered in any order.
        cells = np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes)
        table = cells.reshape(-1, classes).astype(float)
        shares = ratio(table, table.sum(axis=1, keepdims=True))
        numbers = np.linalg.lstsq(shares.T @ table, shares.T @ np.bincount(codes, values))[0]
        yield "the numbered classes", numbers[y]


class _Means:
    """A response's mean in each level that has rows, and how far chance moves it."""

    def __init__(self, codes: Ints, response: Floats) -> None:
        present = np.bincount(codes) > 0
        self.codes, self.response = (np.cumsum(present) - 1)[codes], response
        self.counts = np.bincount(self.codes)
        self.means = self.average(response)

    def average(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values) / self.counts

    def of_rows(self) -> Floats:
        return self.means[self.codes]

    def evidence(self, values: Floats, luck: Floats) -> _Evidence | None:
        """`values` has one for each level. `luck` is the part of the response that is chance."""
        squares = np.bincount(self.codes, (luck - self.average(luck)[self.codes]) ** 2)
        variances = ratio(squares, self.counts - 1)
        # In a balanced design, as with one winner in each race, the means have no luck to follow.
        if self.counts @ (self.means - self.response.mean()) ** 2 <= variances.sum() / 4:
            return None
        tests = (self._too_close, self._never_across, self._never_swapped)
        return min(filter(None, (test(values, variances) for test in tests)), default=None)

    def _never_swapped(self, values: Floats, variances: Floats) -> _Evidence | None:
        """Any rescaling, such as a rank or a logarithm, keeps the order of the means."""
        order = np.argsort(values)
        steps, errors = np.diff(self.means[order]), (variances / self.counts)[order]
        errors = np.sqrt(errors[1:] + errors[:-1])
        counted = (np.diff(values[order]) > 0) & (steps != 0)
        if not ((steps[counted] > 0).all() or (steps[counted] < 0).all()):
            return None
        counted &= errors > 0
        chance = 2 * float(np.prod(ndtr(np.abs(steps[counted]) / errors[counted])))
        text = f"it puts all {len(values):,} means in their order, however close they lie."
        return _Evidence(chance, text) if chance < 1e-4 else None

    def _too_close(self, values: Floats, variances: Floats) -> _Evidence | None:
        """Whether the means lie closer to a curve through the values than their errors allow."""
        usable = self.counts > 1
        n, means, variances = self.counts[usable], self.means[usable], variances[usable]
        v = (values[usable] - values.mean()) / (values.std() or 1)
        if not variances.any():
            return None
        one = np.ones(len(v))
        # For an m-estimate, mean - prior = (value - prior) (1 + m / n). Any other shrinkage is
        # nearly linear among levels of a like size.
        sizes = np.unique(np.round(4 * np.log2(np.minimum(n, 4096))), return_inverse=True)[1]
        strata = np.eye(sizes.max() + 1)[sizes].T
        designs = [[one, v], [one, v, v / n, 1 / n], [one, v, v**2, v**3], [*strata, *strata * v]]
        total, best = n @ (means - np.average(means, weights=n)) ** 2, None
        for design in designs:
            X, target = np.array(design) * np.sqrt(n), means * np.sqrt(n)
            weights, _, rank, _ = np.linalg.lstsq(X @ X.T, X @ target, rcond=1e-13)
            residual = np.sum((target - weights @ X) ** 2)
            # The curve may have used up the noisiest levels.
            free = np.sort(variances)[: len(n) - rank]
            if free.any() and residual <= min(total / 8, 0.3 * free.sum()):
                chance = len(designs) * _chance_of_so_little(residual, free)
                if chance < 1e-4 and (best is None or chance < best.chance):
                    text = f"it fits {len(n):,} means better than an honest predictor could."
                    best = _Evidence(chance, text)
        return best

    def _never_across(self, values: Floats, variances: Floats) -> _Evidence | None:
        """No shrinkage and no rounding moves a level's mean to the other side of the prior."""
        errors = np.sqrt(variances / self.counts)
        excess, unsure = self.means - self.response.mean(), errors > 0
        expected = float(ndtr(-np.abs(excess[unsure]) / errors[unsure]).sum())
        _, place = np.unique(values, return_inverse=True)
        if expected < 5 or min(np.sum(excess > 0), np.sum(excess < 0)) < 5:
            return None
        above, below = (np.bincount(place, side) for side in (excess > 0, excess < 0))
        wrong = np.cumsum(np.append(0, above - below)) + below.sum()
        across = int(min(wrong.min(), (above.sum() + below.sum() - wrong).min()))
        if (
            across > min(expected, above.sum(), below.sum()) / 10
            or (chance := float(pdtr(across, expected))) > 1e-4
        ):
            return None
        return _Evidence(
            chance,
            f"it tells which of {len(values):,} means lie above the average with {across} errors, "
            f"where even their true means would make about {expected:,.0f}.",
        )


def _chance_of_so_little(squares: float, variances: Floats) -> float:
    """Chernoff's bound on the chance that normal errors have so small a sum of squares."""
    rates = np.geomspace(0.1, 1e12, 60) / variances.max()
    return float(np.exp(min(t * squares - np.log1p(2 * t * variances).sum() / 2 for t in rates)))


def _balanced_effects(sample: Sample, known: Mask, means: _Means, levels: Feature) -> Floats:
    """The differences within a level that are no luck, and so do not move its mean.

    In a panel, each day holds the same shops, whose differences cancel.
    """
    deviations = means.response - means.of_rows()
    effects = np.zeros(len(deviations))
    for column in sample.columns:
        if column is not levels and len(column.counts) < len(sample) / 10:
            codes = column.codes[known]
            effects += ratio(np.bincount(codes, deviations - effects), np.bincount(codes))[codes]
    # Chance would give the levels unequal shares of what the other columns explain.
    uneven = means.counts @ (means.average(effects) - effects.mean()) ** 2 / (len(means.counts) - 1)
    return effects * (uneven < effects.var() / 3)


def _keeps_the_mean(sample: Sample, column: Feature) -> _Evidence | None:
    """Level means, with or without the own row, average to exactly the mean label.

    Rows that are alone in their level get the prior or a gap, which breaks that, so they go.
    """
    values = column.values
    for name, response in sample.responses.items():
        if np.nanmin(values) < response.min() or np.nanmax(values) > response.max():
            continue
        is_prior = np.isclose(values, response.mean(), rtol=1e-6, atol=0)
        rows = ~column.is_gap & ~is_prior
        if rows.sum() < 50 or len(np.unique(values[rows])) < 3 or not (values[rows] % 1).any():
            continue
        differences = values[rows] - response[rows]
        z = abs(differences.mean()) * np.sqrt(rows.sum()) / (differences.std() or 1)
        if z < 1e-4 and values[rows].var() < 0.98 * response[rows].var():
            return _Evidence(
                z / 100,  # it must also have the label's range and scale
                f"Its mean equals that of {name} to the last digits ({values[rows].mean():.8g}), "
                "as that of level means does, with or without each row's own label.",
            )
    return None


def _correlation(a: Floats, b: Floats) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(ratio(a @ b, np.sqrt((a @ a) * (b @ b))))
