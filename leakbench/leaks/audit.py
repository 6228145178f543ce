"""Probe a subject, and turn the measurements into a verdict."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from leakbench._utils.bounds import SEED, Between
from leakbench._utils.errors import UsageError
from leakbench.leaks.findings import EXPLANATIONS, Finding, Kind, Report, Severity
from leakbench.leaks.measures import Effect
from leakbench.leaks.order import is_sorted_by_label
from leakbench.leaks.price import price
from leakbench.leaks.probes import Examination, Probe
from leakbench.leaks.subject import Subject
from leakbench.leaks.tables import BUILT_IN_LEVELS, Case, built_in_cases, users_case

ALPHA = 0.005
"""The chance of any false finding, shared among all probes and columns."""


def audit(
    subject: Any,
    X: Any = None,
    y: Any = None,
    *,
    threshold: float = 0.02,
    task: str = "auto",
    seed: int = 0,
) -> Report:
    """Test whether a subject's features leak the labels, on built-in tables or on `X` and `y`.

    The subject is a scikit-learn transformer or pipeline, or a function
    `f(train, valid) -> (train_features, valid_features)` over two DataFrames that both hold the
    target. A finding is a leak from `threshold` AUC on. A subject that cannot be probed raises
    `UsageError`, and is never called clean.
    """
    Between(0, 0.5).check("threshold", threshold)
    SEED.check("seed", seed)
    black_box, random = Subject(subject), np.random.default_rng(seed)
    own = None if X is None and y is None else users_case(X, y, task, random)
    cases = [own] if own else built_in_cases(random)
    exams = [(case, Examination(black_box, case, random)) for case in cases]
    if not any(exam.changed or exam.output.varies() for _, exam in exams):
        raise UsageError("Every output is constant or missing, so there is nothing to probe.")

    is_sorted = bool(own and is_sorted_by_label(own.y[: own.training], own.task == "regression"))
    findings = _findings(exams, threshold, is_sorted)
    cost = price(black_box, own, random) if own else None
    return Report(findings, _notes(exams, threshold, is_sorted), threshold, cost)


def assert_no_leak(subject: Any, X: Any = None, y: Any = None, **options: Any) -> Report:
    """`audit` for a test suite: a leak raises AssertionError with the whole report."""
    __tracebackhide__ = True
    report = audit(subject, X, y, **options)
    if report.leaks:
        raise AssertionError(str(report))
    return report


_Exams = list[tuple[Case, Examination]]
_Largest = dict[tuple[Kind, int], tuple[Effect, Case, Examination]]


def _findings(exams: _Exams, threshold: float, is_sorted: bool) -> list[Finding]:
    largest = _significant((case, exam, probe) for case, exam in exams for probe in exam.probes())
    large = {key for key, (effect, *_) in largest.items() if abs(effect.size) >= threshold}
    leaking = {column for _, column in large}
    largest |= _significant(
        (case, exam, probe)
        for case, exam in exams
        for probe in exam.probes_on_sorted_rows([j for j in exam.changed if j not in leaking])
    )

    findings = []
    for (kind, column), (effect, case, exam) in largest.items():
        size = abs(effect.size)
        # A tree reads an open leak too, and a small finding beside a leak adds nothing.
        if (kind == Kind.TREE and (Kind.OWN_LABEL, column) in large) or (
            size < threshold and column in leaking
        ):
            continue
        severity: Severity = "caution" if kind == Kind.SORTED and not is_sorted else "leak"
        severity = severity if size >= threshold else "small"
        names = exam.output.names
        name = names[column] if column < len(names) else f"column {column}"
        findings.append(
            Finding(kind, severity, name, size, effect.interval(), case.name, *EXPLANATIONS[kind])
        )
    order = ("leak", "caution", "small")
    return sorted(findings, key=lambda finding: (order.index(finding.severity), -finding.size))


def _significant(probes: Iterable[tuple[Case, Examination, Probe]]) -> _Largest:
    """Each kind's largest effect in each column, of those that pass Bonferroni's correction.

    It is called twice, and each call spends half of `ALPHA`.
    """
    tests = list(probes)
    largest: _Largest = {}
    for case, exam, (kind, column, effect) in tests:
        if effect and effect.p_value < ALPHA / 2 / len(tests):
            rival = largest.get((kind, column))
            if rival is None or abs(effect.size) > abs(rival[0].size):
                largest[kind, column] = (effect, case, exam)
    return largest


def _notes(exams: _Exams, threshold: float, is_sorted: bool) -> list[str]:
    case, last = exams[-1]
    where = (
        f"{len(case.X):,} rows"
        if len(exams) == 1
        else f"tables of {BUILT_IN_LEVELS[0]} to {BUILT_IN_LEVELS[-1]:,} levels"
    )
    moving = max(len(exam.changed) for _, exam in exams)
    notes = [
        f"Probed with random labels on {where}: {moving:,} of {len(last.output.names):,} output "
        "columns change with them. Sizes are AUC above 0.5, with 95% intervals."
    ]
    if not moving:
        notes.append(
            "The subject made no use of the labels. Any that it learned earlier go unseen."
        )
    if last.output.had_target:
        notes.append(f"The subject returned the target column {case.target!r}, which was ignored.")
    if is_sorted:
        notes.append("Your rows are sorted by their label.")
    if moving and (reach := 4 * last.error) > threshold:
        notes.append(
            f"With so few rows or so rare a class, a leak under {reach:.3f} can be missed."
        )
    return notes
