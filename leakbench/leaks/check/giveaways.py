"""Columns that give the label away: by their order, their gaps, or their sum."""

from collections.abc import Iterator

import numpy as np

from leakbench._utils.arrays import Floats, Ints
from leakbench.encoders import Levels
from leakbench.leaks.check.findings import Pattern, TableFinding
from leakbench.leaks.check.sample import Feature, Sample, ranks_of

_PERFECT, _SUSPECT = 0.999, 0.97
_ENOUGH = 20  # rows that a pattern must hold for, on its rarer side
_ROWS_OF_A_FIT, _COLUMNS_OF_A_FIT = 5_000, 400


def by_order(sample: Sample, columns: list[Feature]) -> Iterator[TableFinding]:
    labels = Levels.ranked(sample.y).codes
    for column in columns:
        known = ~column.is_gap
        codes = column.codes
        if (
            column.is_category
            and sample.task == "regression"
            and len(column.counts) < known.sum() / 20
        ):
            codes = Levels.ranked(column.means(labels)).codes[codes]  # bands of the target
        elif column.distinct is None:
            continue
        if known.sum() < max(len(sample) / 10, _ENOUGH):
            continue
        ranks, y = ranks_of(codes[known]), labels[known]
        if sample.task == "multiclass":  # classes have no order of their own
            y = np.argsort(np.argsort(np.bincount(y, ranks) / np.maximum(np.bincount(y), 1)))[y]
        agreement, resolution = _rank_agreement(ranks, y)
        if abs(agreement) >= _SUSPECT and resolution >= 0.8:
            rarer = len(y) - np.bincount(y).max()
            is_certain = abs(agreement) >= _PERFECT and rarer >= _ENOUGH
            if rarer < _ENOUGH and not known.all():
                continue
            figure = f"AUC {(1 + abs(agreement)) / 2:.4f}" if sample.task == "binary" else ""
            figure = figure or f"rank correlation {agreement:.4f}, allowing for ties"
            evidence = f"It alone puts the rows in the order of the target ({figure})."
            yield TableFinding.of(Pattern.COPY, is_certain, column.name, evidence)


def by_equality(sample: Sample, columns: list[Feature]) -> Iterator[TableFinding]:
    """Labels that hardly repeat are not met by chance. A partial copy or a median meets them."""
    if sample.task != "regression":
        return
    y = sample.y[sample.originals]
    for column in (c for c in columns if c.distinct is not None):
        values = column.values[sample.originals]
        equal, by_chance = np.sum(values == y), np.sum(np.roll(values, 1) == y)
        if equal >= max(0.02 * len(y), _ENOUGH, 20 * by_chance):
            evidence = f"It equals the target exactly in {equal / len(y):.1%} of the rows."
            yield TableFinding.of(Pattern.COPY, bool(equal >= 0.8 * len(y)), column.name, evidence)


def by_gaps(sample: Sample, columns: list[Feature]) -> Iterator[TableFinding]:
    labels = Levels.ranked(sample.y).codes
    for column in columns:
        gaps = column.is_gap
        if min(gaps.sum(), (~gaps).sum()) < _ENOUGH:
            continue
        if sample.task == "regression":
            agreement, _ = _rank_agreement(ranks_of(labels), 1 * gaps)
            # With tied labels, a few gaps may lie within the commonest one by chance.
            strength = abs(agreement) * (abs(np.corrcoef(gaps, ranks_of(labels))[0, 1]) > 0.1)
            if strength >= _SUSPECT:
                side = "highest" if agreement > 0 else "lowest"
                evidence = f"Its {gaps.sum():,} empty cells lie in the rows with the {side} labels."
                yield TableFinding.of(Pattern.GAPS, strength >= _PERFECT, column.name, evidence)
            continue
        likeness = {
            name: np.corrcoef(gaps, r)[0, 1] for name, r in sample.responses.items() if np.ptp(r)
        }
        name = max(likeness, key=lambda name: abs(likeness[name]))
        agreement, _ = _rank_agreement(ranks_of(1 * gaps), sample.responses[name].astype(np.intp))
        strength, is_one_sided = abs(likeness[name]), abs(agreement) >= 0.995
        if strength >= 0.8 or (is_one_sided and strength >= 0.25):
            inside = sample.responses[name] == 1
            name = f"the class {sample.classes[1]!r}" if sample.task == "binary" else name
            evidence = (
                f"It is empty in {gaps[inside].mean():.1%} of the rows of {name}, and in "
                f"{gaps[~inside].mean():.1%} of the others."
            )
            is_certain = strength >= 0.95 or (is_one_sided and strength >= 0.5)
            yield TableFinding.of(Pattern.GAPS, is_certain, column.name, evidence)


def by_sum(sample: Sample, columns: list[Feature]) -> Iterator[TableFinding]:
    """A weighted sum, or a product, which is a sum of logarithms."""
    rows = sample.originals[:_ROWS_OF_A_FIT]
    table = {c.name: c.distinct[c.codes[rows]] for c in columns if c.distinct is not None}
    y = sample.y[rows].astype(float)
    if sample.task == "multiclass" and not isinstance(sample.classes[0], str):
        y = np.array(sample.classes, float)[sample.y[rows]]
    forms = [("sum", table, y)]
    if sample.task == "regression" and (y > 0).mean() > 0.9:
        with np.errstate(all="ignore"):
            logs = {n: np.log(v[y > 0]) for n, v in table.items() if not (v[y > 0] <= 0).any()}
        forms.append(("product", logs, np.log(y[y > 0])))
    for form, values, response in forms:
        weights, unexplained = _terms(values, response)
        if len(weights) > 1 and unexplained < 1e-3:
            is_plain = np.allclose(np.abs(list(weights.values())), 1, atol=0.01)
            for name in weights:
                evidence = (
                    f"The target is a {'' if is_plain else 'weighted '}{form} of "
                    f"{', '.join(map(repr, list(weights)[:20]))} (R2 {1 - unexplained:.6f})."
                )
                yield TableFinding.of(Pattern.COPY, is_plain or unexplained < 1e-6, name, evidence)
            return


def _terms(table: dict[str, Floats], y: Floats) -> tuple[dict[str, float], float]:
    """The columns that a linear fit cannot do without, and the variance that they leave."""
    names = [name for name, v in table.items() if np.isfinite(v).any() and np.nanstd(v) > 0]
    names = sorted(names, key=lambda name: -np.nanstd(table[name]))  # flags are the last to add up
    names = names[: min(_COLUMNS_OF_A_FIT, len(y) // 4)]
    if len(names) < 2 or not np.ptp(y):
        return {}, 1.0
    X = np.column_stack([table[name] for name in names])
    # A gap adds nothing to a sum. Where it hides a term, its row is left out of the second fit.
    weights, unexplained = _fit(np.nan_to_num(X), y)
    shares = np.abs(weights) * np.nanstd(X, axis=0) / y.std()
    kept = np.flatnonzero(shares > max(1e-4, np.sqrt(unexplained) / 2))
    if not 1 < len(kept) <= 50:
        return {}, 1.0
    whole = ~np.isnan(X[:, kept]).any(axis=1)
    fits = [_fit(np.nan_to_num(X[:, kept]), y)]
    if whole.sum() >= 4 * len(kept) + _ENOUGH and np.ptp(y[whole]):
        fits.append(_fit(X[whole][:, kept], y[whole]))
    weights, unexplained = min(fits, key=lambda fit: fit[1])
    shares = np.abs(weights) * np.nanstd(X[:, kept], axis=0) / y.std()
    least = max(1e-4, np.sqrt(unexplained) / 2)
    return {
        names[j]: w for j, w, s in zip(kept, weights, shares, strict=True) if s > least
    }, unexplained


def _fit(X: Floats, y: Floats) -> tuple[Floats, float]:
    scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    X, y = (X - X.mean(axis=0)) / scale, y - y.mean()
    weights = np.linalg.lstsq(X.T @ X, X.T @ y, rcond=1e-12)[0]
    # By absolute errors too, so that one outlier in both cannot pass for a perfect fit.
    errors, spread = np.abs(y - X @ weights), np.abs(y - np.median(y))
    typical = (errors.mean() / spread.mean()) ** 2
    return weights / scale, float(max(np.mean(errors**2) / y.var(), typical))


def _rank_agreement(ranks: Floats, labels: Ints) -> tuple[float, float]:
    """Spearman's correlation as a share of what the ties allow, and how much they allow.

    For two classes the first is 2 AUC - 1. The second is 1 for a column without ties.
    """
    theirs = ranks_of(labels)
    ours, ordered = np.sort(ranks), np.sort(theirs)
    covariance = ranks @ theirs
    most = abs(ours @ (ordered if covariance >= 0 else ordered[::-1]))
    return (float(covariance / most), float(most / (ordered @ ordered))) if most else (0.0, 0.0)
