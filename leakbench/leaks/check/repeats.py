"""Rows that come more than once, and ids whose rows share their label."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import pdtr, pdtrc

from leakbench._utils.arrays import Floats, Ints, Mask, ratio
from leakbench.leaks.check.findings import Pattern, TableFinding
from leakbench.leaks.check.sample import Feature, Pairs, Sample, pairs_within, ranks_of

_CHANCE = 1e-6
_MATTERS = 0.01  # of the rows
_SHARED, _NEARLY_SHARED = 0.02, 0.1  # of the disagreement that chance would give
_FEWEST_IDS, _LARGEST_ID = 30, 0.1
_FOLDS, _BINS = 5, 32


def copied_rows(sample: Sample, second: Mask | None) -> Iterator[TableFinding]:
    """`second` marks the rows of a second file. Then only twins across the two count.

    Where few columns allow few rows, rows must repeat. Copies differ from such repeats in two
    ways: rare rows have twins too, and twins agree on the label more than like rows do.
    """
    pairs = _across(sample.twins, second)
    rows = len(sample) if second is None else int(second.sum())
    if len(pairs.first) < max(_MATTERS * rows, 5):
        return
    of_each_row = _chance_of_each_row(sample)
    chance = of_each_row[pairs.first]
    pairs = pairs.where(order := np.argsort(chance, kind="stable"))
    rare = int((chance[order] * len(sample.originals) < 0.5).sum())
    seen = np.cumsum(pairs.differ(sample.y))
    expected = np.cumsum(_disagreement_of_like_rows(sample, pairs))
    by_chance = np.sort(of_each_row[sample.originals]) * len(sample)

    # Natural repeats among the commoner rows must not hide copies of the rarer.
    for count in (rare >> halved for halved in range(4)):
        if count < max(_MATTERS * rows, 5):
            return
        as_rare = by_chance[by_chance <= chance[order[count - 1]] * len(sample)]
        differ, usual = seen[count - 1], expected[count - 1]
        is_unnatural = count > 2 * -np.expm1(-as_rare).sum()
        is_significant = pdtr(differ, usual) < _CHANCE
        if is_unnatural and (differ <= usual / 2 if is_significant else not differ and usual > 3):
            break
    else:
        return
    whose = "" if second is None else " of the second file"
    evidence = (
        f"{len(pairs.first):,} rows{whose} ({len(pairs.first) / rows:.1%}) equal "
        f"{'an earlier one' if second is None else 'one of the first'}. Of {count:,} such "
        f"pairs, {differ:,} differ in their label; of pairs that are only alike, {usual:,.0f} do."
    )
    is_certain = bool(is_significant and differ <= usual / 4)
    yield TableFinding.of(Pattern.COPIED_ROWS, is_certain, sample.target, evidence)


def shared_labels(
    sample: Sample, columns: list[Feature], second: Mask | None
) -> Iterator[TableFinding]:
    """Copies are left out, as they would make every fine column look like an id."""
    rows = sample.originals if sample.originals.size > len(sample) / 20 else np.arange(len(sample))
    _, counts = np.unique(sample.y[rows], return_counts=True)
    usual = 1 - np.sum((counts / len(rows)) ** 2)
    for column in columns:
        known = rows[~column.is_gap[rows]]
        within, between = pairs_within(column.codes, known)
        if len(within.first) < max(5 * _MATTERS * len(rows), 10):
            continue
        differ, levels = int(within.differ(sample.y).sum()), len(between.first) + 1
        rate = usual
        if not column.is_category and levels > 1:  # near numbers may have like labels honestly
            rate = min(usual, between.differ(sample.y).mean())
        expected = rate * len(within.first)
        if differ > _NEARLY_SHARED * expected or pdtr(differ, expected) > _CHANCE:
            continue
        if not np.ptp(sample.y[known]):
            continue  # it is the gaps that tell
        evidence = (
            f"It has {levels:,} values in {len(known):,} rows. Two rows with one value differ in "
            f"their label in {differ / len(within.first):.1%} of cases, and others in {rate:.1%}."
        )
        largest = np.bincount(column.codes[known]).max() / len(known)
        # An amount with cents is no id. More likely it was worked out from the target.
        is_amount = not column.is_category and bool((column.values[known] % 1).any())
        are_ids = levels >= _FEWEST_IDS and largest <= _LARGEST_ID and not is_amount
        if are_ids and second is not None:
            if not (crossing := _ids_on_both_sides(column, second)):
                continue
            evidence += crossing
        kind = Pattern.SHARED_LABEL if are_ids else Pattern.COPY
        yield TableFinding.of(kind, bool(differ <= _SHARED * expected), column.name, evidence)


def ids_without_labels(first: Sample, both: Sample, second: Mask) -> Iterator[TableFinding]:
    """The ids that lie on both sides, where only the labels of `first` are known."""
    columns = {column.name: column for column in both.columns}
    for found in shared_labels(first, first.columns, None):
        crossing = _ids_on_both_sides(columns[found.column], second)
        if found.kind == Pattern.SHARED_LABEL and crossing:
            yield replace(found, evidence=found.evidence + crossing)


def more_twins_across(first: Sample, both: Sample, second: Mask) -> Iterator[TableFinding]:
    """The first file shows how often rows repeat by nature."""
    natural = np.mean(np.bincount(first.twins)[first.twins] > 1) + 1 / len(first)
    shared = len(_across(both.twins, second).first)
    is_excess = (
        shared > 2 * natural * second.sum() and pdtrc(shared, natural * second.sum()) < _CHANCE
    )
    if shared >= _MATTERS * second.sum() and (is_excess or any(copied_rows(first, None))):
        evidence = (
            f"{shared:,} rows of the second file ({shared / second.sum():.1%}) equal one of the "
            f"first, in which {natural:.1%} of the rows have a twin."
        )
        yield TableFinding.of(Pattern.COPIED_ROWS, True, first.target, evidence)


def _ids_on_both_sides(column: Feature, second: Mask) -> str:
    """A further sentence of evidence, or "" where too few lie on both sides to matter."""
    shared = len(_across(np.where(column.is_gap, -1, column.codes), second).first)
    if shared < _MATTERS * second.sum():
        return ""
    return f" {shared:,} rows of the second file have a value of the first."


def _across(codes: Ints, second: Mask | None) -> Pairs:
    """Rows with one code: each with the next, or each of the second file with one of the first."""
    if second is None:
        return pairs_within(codes, np.arange(len(codes)))[0]
    partner = np.full(codes.max() + 2, -1)
    partner[codes[~second]] = np.flatnonzero(~second)
    rows = np.flatnonzero(second & (codes >= 0) & (partner[codes] >= 0))
    return Pairs(rows, partner[codes[rows]])


def _chance_of_each_row(sample: Sample) -> Floats:
    """Were the columns independent. Those that only number the rows are no part of a copy."""
    logs = np.zeros(len(sample))
    for column in sample.columns:
        if column.counts.max() > 1:
            logs += np.log(column.counts[column.codes] / len(sample))
    return np.exp(logs)


def _disagreement_of_like_rows(sample: Sample, pairs: Pairs) -> Mask:
    """For each pair, whether a row has another label than a stranger with the same prediction."""
    originals = sample.originals
    ordered = originals[np.argsort(_honest_score(sample), kind="stable")]
    place = np.empty(len(originals), np.intp)
    place[sample.twins[ordered]] = np.arange(len(ordered))
    # Each pair meets another neighbour, so that a large set of twins does not hang on one label.
    step = np.random.default_rng(0).choice([-3, -2, -1, 1, 2, 3], len(pairs.first))
    stranger = ordered[(place[sample.twins[pairs.first]] + step).clip(0, len(ordered) - 1)]
    return sample.y[pairs.first] != sample.y[stranger]


def _honest_score(sample: Sample) -> Floats:
    """For the originals, a linear model on each column's out-of-fold mean label."""
    rows = sample.originals
    y = next(iter(sample.responses.values()))[rows]
    y, fold, features = y - y.mean(), np.arange(len(rows)) % _FOLDS, []
    for column in sample.columns:
        codes = column.codes[rows]
        if not column.is_category and len(column.counts) > _BINS:
            codes = ((ranks_of(codes) + 0.5) * _BINS).astype(np.intp)
        cell = codes * _FOLDS + fold
        sums, counts = (
            np.bincount(codes, w)[codes] - np.bincount(cell, w)[cell] for w in (y, None)
        )
        features.append(ratio(sums, counts + 10).astype(np.float32))
    X = np.column_stack(features)
    return X @ np.linalg.lstsq(X.T @ X, X.T @ y, rcond=1e-6)[0]
