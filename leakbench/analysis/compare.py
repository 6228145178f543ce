"""What moved between results."""

from dataclasses import replace
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakbench._utils.bounds import Between
from leakbench._utils.errors import UsageError
from leakbench.analysis.baseline import against_baseline
from leakbench.analysis.comparison import Comparison
from leakbench.analysis.differences import TrialPairs, mean_differences, renumbered
from leakbench.analysis.matching import Matching, match
from leakbench.analysis.means import Means, read_means
from leakbench.analysis.selection import Names, find_metrics
from leakbench.results import Keys, Result, Runs
from leakbench.results.loading import ResultLike, load_scores, opened, with_scores
from leakbench.results.runs import OVERLAP, describe, varying
from leakbench.results.statistics import ALPHA, agree, holm

_MOST_LISTED = 20


class _Operand(NamedTuple):
    name: str
    content: Runs | Means
    manifest: dict[str, Any]


class _Question(NamedTuple):
    tolerance: float
    test: bool
    shared: bool
    metric: Names
    comparisons: int


def compare(
    *results: ResultLike,
    tolerance: float = 1e-6,
    test: bool = False,
    shared: bool = False,
    baseline: Names = None,
    metric: Names = None,
) -> Comparison:
    """Each later result against the first, or the settings of one against its `baseline`.

    A result may be a `Result`, a DataFrame, a folder, or any CSV that leakbench writes. The
    question is whether each trial reproduced or, with `test`, whether the means moved. `shared`
    leaves out what only one side has.
    """
    Between(0).check("--tolerance", tolerance)
    if baseline:
        if len(results) != 1:
            raise UsageError("--baseline compares the settings within one result. Name only one.")
        return against_baseline(load_scores(results[0]), baseline, metric)
    if not 2 <= len(results) <= len(ascii_uppercase):
        raise UsageError("Name 2 to 26 results, or one with --baseline, such as encoder=kfold.")
    first, *others = map(_operand, ascii_uppercase, results)
    question = _Question(tolerance, test, shared, metric, len(others))
    found = [_compare_two(first, other, question) for other in others]
    return found[0] if len(found) == 1 else _joined(found)


def _operand(name: str, source: ResultLike) -> _Operand:
    if isinstance(source, Result):
        return _Operand(name, source.scores, source.manifest)
    with opened(source) as (file, folder, manifest):
        has_trials = "seed" in file.frame
        content = with_scores(file, folder, manifest).scores if has_trials else read_means(file)
    return _Operand(name, content, manifest)


def _compare_two(left: _Operand, right: _Operand, question: _Question) -> Comparison:
    a, b, sides = left.content, right.content, (left.name, right.name)
    of_a, of_b = (side.scores.keys() - {OVERLAP} for side in (a, b))
    metrics = [name for name in a.scores if name in of_a & of_b]
    if not metrics:
        raise UsageError(
            f"Nothing can be compared: {' and '.join(sides)} have no metric in common."
        )
    metrics = find_metrics(question.metric, metrics) or metrics
    matching = match(a.settings, b.settings, sides)
    notes = [f"Compared across {change}." for change in matching.changes]
    notes += _origin_notes(left, right)
    if of_a != of_b and not question.metric:
        notes.append(f"On one side only, and not compared: {', '.join(sorted(of_a ^ of_b))}.")
    notes += _one_sided(matching, sides)

    if isinstance(a, Runs) and isinstance(b, Runs):
        table, same, verdict = _by_trials(a, b, matching, metrics, question, sides)
    else:
        a, b = (Means.of(side) if isinstance(side, Runs) else side for side in (a, b))
        table, same, verdict = _by_means(a, b, matching, metrics, question, sides)
    table["status"] = table.pop("more").mask(table["differs"], "differs")
    return Comparison(same, verdict, notes, matching.settings, table, sides)


def _by_trials(
    a: Runs,
    b: Runs,
    matching: Matching,
    metrics: list[str],
    question: _Question,
    sides: tuple[str, str],
) -> tuple[pd.DataFrame, bool, str]:
    size = len(matching.settings)
    a, b = renumbered(a, matching.a, size, sides[0]), renumbered(b, matching.b, size, sides[1])
    pairs = TrialPairs(a, b, question.tolerance, question.shared)
    count, each = len(pairs.shared_a), pairs.shared_a.counts
    if question.shared and not count:
        raise UsageError(f"Nothing can be compared: {' and '.join(sides)} share no trial.")
    table = _stacked([pairs.differences(metric) for metric in metrics], matching, question)
    more = 1 * (pairs.a.counts > each) + 2 * (pairs.b.counts > each)
    words = np.array(["", f"{sides[0]} has more", f"{sides[1]} has more", "other seeds"], object)
    table["more"] = words[more[table["setting"]]]
    if question.test or not count:
        is_equal = (each[table["setting"]] > 0) & (table["trials_moved"] == 0)
        is_equal |= table["difference"].abs() <= question.tolerance
        return table, *_tested(table, is_equal)

    table["differs"] = table["trials_moved"] > 0
    moved = np.any([pairs.moved(metric) for metric in metrics], axis=0).sum()
    lone = {name: len(side) - count for name, side in zip(sides, (pairs.a, pairs.b), strict=True)}
    return table, *_reproduced(moved, count, "trials", lone, question)


def _by_means(
    a: Means,
    b: Means,
    matching: Matching,
    metrics: list[str],
    question: _Question,
    sides: tuple[str, str],
) -> tuple[pd.DataFrame, bool, str]:
    a, b = (
        a.placed(matching.a, len(matching.settings)),
        b.placed(matching.b, len(matching.settings)),
    )
    table = _stacked([mean_differences(a, b, metric) for metric in metrics], matching, question)
    is_equal = agree(table["a"], table["b"], question.tolerance)
    table["more"], table["differs"] = "", ~is_equal
    if question.test or (table["p_holm"].notna().any() and not is_equal.all()):
        # Without its seeds, a mean that moved may only have had others.
        return table, *_tested(table, is_equal, untested_differ=True)
    lone = (
        dict(zip(sides, map(len, matching.one_sided), strict=True)) if not question.shared else {}
    )
    return table, *_reproduced(table["differs"].sum(), len(table), "values", lone, question)


def _stacked(parts: list[pd.DataFrame], matching: Matching, question: _Question) -> pd.DataFrame:
    table = pd.concat([part.iloc[matching.shared] for part in parts])
    table = table.dropna(how="all", subset=["a", "b"]).sort_values("setting", kind="stable")
    if table.empty:
        raise UsageError("Nothing can be compared: the shared settings have no scores.")
    # With several results against the first, each gets its share of the 5%.
    table["p_holm"] = np.minimum(holm(table.pop("p").to_numpy()) * question.comparisons, 1)
    return table.reset_index(drop=True)


def _reproduced(
    moved: int, count: int, noun: str, lone: dict[str, int], question: _Question
) -> tuple[bool, str]:
    within = f"{question.tolerance:g}"
    extra = "".join(f"; {n:,} only in {side}" for side, n in lone.items() if n)
    if not moved and not extra:
        return (
            True,
            f"Same: all {count:,} {'shared ' * question.shared}{noun} agree to within {within}.",
        )
    finding = f"{moved:,} of {count:,} shared {noun} moved by more than {within}{extra}."
    if moved:
        return False, f"Different: {finding}"
    return False, f"One side has more: {finding} --shared judges the shared ones alone."


def _tested(table: pd.DataFrame, is_equal: Any, untested_differ: bool = False) -> tuple[bool, str]:
    tested = table["p_holm"].notna()
    if not tested.any():
        raise UsageError("Nothing can be compared: a test needs two seeds or more on each side.")
    table["differs"] = ((table["p_holm"] < ALPHA) | (~tested & untested_differ)) & ~is_equal
    moved, count = table["differs"].sum(), len(table) if untested_differ else tested.sum()
    kinds = " and ".join("paired" if p else "Welch" for p in table["paired"][tested].unique())
    finding = f"{moved:,} of {count:,} means moved ({kinds} tests, Holm-corrected at 5%)."
    if not tested.all():
        finding += f" {(~tested).sum():,} have too few seeds for a test."
    return not moved, f"{'Different' if moved else 'No difference found'}: {finding}"


def _origin_notes(a: _Operand, b: _Operand) -> list[str]:
    notes = []
    old, new = a.manifest.get("platform"), b.manifest.get("platform")
    if old and new and old != new:
        notes.append(
            f"{a.name} ran on {old} and {b.name} on {new}. The platform is a likely cause of small "
            "differences, above all in CatBoost's scores."
        )
    for section in ("versions", "data_hashes", "plugin_hashes"):
        old, new = a.manifest.get(section, {}), b.manifest.get(section, {})
        notes += [
            f"The {'version' if section == 'versions' else 'content'} of {name} differs: "
            f"{old[name][:12]} in {a.name}, {new[name][:12]} in {b.name}."
            for name in old
            if name in new and old[name] != new[name]
        ]
    return notes


def _one_sided(matching: Matching, sides: tuple[str, str]) -> list[str]:
    lines = []
    for side, rows in zip(sides, matching.one_sided, strict=True):
        keys = varying(matching.settings) if len(rows) else []
        lines += [
            f"Only in {side}: {describe(matching.settings[i], keys)}" for i in rows[:_MOST_LISTED]
        ]
        if len(rows) > _MOST_LISTED:
            lines.append(f"Only in {side}: {len(rows) - _MOST_LISTED:,} more settings")
    return lines


def _joined(found: list[Comparison]) -> Comparison:
    """Each setting gets the key `result`, the letter of the result that is held against A."""
    settings, tables = list[Keys](), []
    for each in found:
        tables.append(each.differences.assign(setting=each.differences["setting"] + len(settings)))
        settings += [keys | {"result": each.sides[1]} for keys in each.settings]
    return replace(
        found[0],
        same=all(each.same for each in found),
        verdict="\n".join(f"{each.sides[1]} against A. {each.verdict}" for each in found),
        notes=[f"{each.sides[1]}: {note}" for each in found for note in each.notes],
        settings=settings,
        differences=pd.concat(tables, ignore_index=True),
        sides=("A", "other"),
    )
