"""Probe a function, a transformer or a pipeline, and give a verdict."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from leakbench._utils.bounds import SEED, Between
from leakbench._utils.errors import UsageError
from leakbench.leaks.audit.cases import BUILT_IN_LEVELS, Case, built_in_cases, users_case
from leakbench.leaks.audit.examination import (
    ALPHA,
    Examination,
    condensed,
)
from leakbench.leaks.audit.findings import Report
from leakbench.leaks.audit.price import price
from leakbench.leaks.audit.series import StageSeries
from leakbench.leaks.audit.sides import both_sides, examine, sort_by_label
from leakbench.leaks.audit.subject import Subject
from leakbench.leaks.audit.table import TableCheck
from leakbench.leaks.order import is_sorted_by_label

_CUTS = (0.3, 0.55, 0.8)
_SHARED_DRAWS = 16


def audit(
    subject: Any,
    X: Any = None,
    y: Any = None,
    *,
    time: Any = None,
    groups: Any = None,
    threshold: float = 0.02,
    task: str = "auto",
    seed: int = 0,
) -> Report:
    """Test whether a subject's features leak the labels, on built-in tables or on `X` and `y`.

    The subject is a scikit-learn transformer or pipeline, or a function: `f(train, valid)` or
    `f(df)` over DataFrames that hold the target, or `f(X_train, y_train, X_valid)`. `time` and
    `groups` name a column of `X`. A finding is a leak from `threshold` AUC on. A subject that
    cannot be run raises `UsageError`.
    """
    if isinstance(subject, str | PathLike) and str(subject).endswith((".py", ".ipynb")):
        raise UsageError("A script reads a file. Use leakbench.audit_script(script, data, target).")
    if X is None and y is None:
        if time is not None or groups is not None:
            raise UsageError("The built-in tables have no time and no groups. Give your own rows.")
        return audit_case(subject, None, threshold, seed)
    return audit_case(subject, users_case(X, y, task, time, groups), threshold, seed)


def assert_no_leak(subject: Any, X: Any = None, y: Any = None, **options: Any) -> Report:
    """`audit` for a test suite: any verdict but clean raises AssertionError with the report."""
    __tracebackhide__ = True
    report = audit(subject, X, y, **options)
    if report.verdict != "clean":
        raise AssertionError(str(report))
    return report


def audit_case(
    given: Any, own: Case | None, threshold: float, seed: int, table: TableCheck | None = None
) -> Report:
    Between(0, 0.5).check("threshold", threshold)
    SEED.check("seed", seed)
    subject, random = Subject(given), np.random.default_rng(seed)
    table = table or (TableCheck.of(own) if own else None)
    cases = (
        built_in_cases(random)
        if own is None
        else [own if subject.arity == 1 else own.split(random)]
    )
    # Workers would be out of the watch's sight.
    with subject.watch, parallel_config(backend="sequential"):
        exams = [examine(subject, case, threshold, random, ALPHA / len(cases)) for case in cases]
        if not any(_varies(series) for exam in exams for series in exam.series.values()):
            raise UsageError("Every output is constant or missing, so there is nothing to probe.")
        exam, case = exams[-1], exams[-1].case
        if table:
            exam.follow_time_and_groups(subject, _CUTS, _SHARED_DRAWS)
            exam.check_features(
                both_sides(subject.observe(case, np.arange(len(case)), 0), exam),
                table.has_leaky_column,
            )
            exam.show_power(_categories(case))
            exam.findings += table.cautions(exam.findings)
            exam.doubts |= table.doubts(case)
        is_sorted = bool(own) and is_sorted_by_label(
            case.y[: case.training], case.task == "regression"
        )
        if is_sorted or not any(each.leaks for each in exams):
            for each in exams:
                sort_by_label(subject, each, is_sorted, random)
    if not own:
        for each in exams:
            each.show_power(["cat"])
    findings = condensed(finding for each in exams for finding in each.findings)
    doubts = sorted(set[str]().union(*(each.doubts for each in exams)))
    cost = price(subject, case, random) if own else None
    return Report(findings, _notes(subject, exams, is_sorted), threshold, cost, doubts)


def _categories(case: Case) -> list[str]:
    numbers = set(map(str, case.X.select_dtypes("float")))
    return [name for name in case.sources if name not in numbers][:5]


def _varies(series: StageSeries) -> bool:
    columns = series.stages[0].columns.values()
    return bool(series.changed) or not columns or any(len(pd.unique(v)) > 1 for v in columns)


def _notes(subject: Subject, exams: list[Examination], is_sorted: bool) -> list[str]:
    case = exams[-1].case
    where = f"tables of {BUILT_IN_LEVELS[0]} to {BUILT_IN_LEVELS[-1]:,} levels"
    where = f"{len(case):,} rows" if len(exams) == 1 else where
    moving = max(
        (len(series.changed) for exam in exams for series in exam.series.values()), default=0
    )
    notes = [
        f"Probed with random labels on {where}. Output columns that change with them: {moving:,}. "
        "Sizes are AUC above 0.5, with 95% intervals."
    ]
    if not moving and len(exams) > 1:
        notes.append(
            "The subject made no use of the labels. To see any that it learned earlier, audit it "
            "on your own rows."
        )
    if subject.returned_target:
        notes.append(f"The subject returned the target column {case.target!r}, which was ignored.")
    if is_sorted:
        notes.append("Your rows are sorted by their label.")
    return notes
