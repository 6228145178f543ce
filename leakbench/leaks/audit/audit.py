"""Probe a function, a transformer or a pipeline, and give a verdict."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from leakbench._utils.arrays import Ints
from leakbench._utils.bounds import SEED, Between
from leakbench._utils.errors import UsageError
from leakbench.leaks.audit import control
from leakbench.leaks.audit.cases import BUILT_IN_LEVELS, Case, built_in_cases, users_case
from leakbench.leaks.audit.examination import (
    ALPHA,
    Examination,
    condensed,
    random_draws,
    wanted_draws,
)
from leakbench.leaks.audit.findings import Kind, Report
from leakbench.leaks.audit.measures import chance_error, excess_auc
from leakbench.leaks.audit.observation import Observation, Stage
from leakbench.leaks.audit.output import UNFOLLOWED
from leakbench.leaks.audit.price import price
from leakbench.leaks.audit.probes import OwnLabel, Probe, linear_score, through_levels
from leakbench.leaks.audit.series import StageSeries, events_of, series_of
from leakbench.leaks.audit.subject import TRAINING, VALIDATION, Subject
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
        exams = [_examine(subject, case, threshold, random, ALPHA / len(cases)) for case in cases]
        if not any(_varies(series) for exam in exams for series in exam.series.values()):
            raise UsageError("Every output is constant or missing, so there is nothing to probe.")
        exam, case = exams[-1], exams[-1].case
        if table:
            exam.follow_time_and_groups(subject, _CUTS, _SHARED_DRAWS)
            exam.check_features(
                _both_sides(subject.observe(case, np.arange(len(case)), 0), exam),
                table.has_leaky_column,
            )
            exam.show_power(_categories(case))
            exam.findings += table.cautions(exam.findings)
            exam.doubts |= table.doubts(case)
        is_sorted = bool(own) and is_sorted_by_label(
            case.y[: case.training], case.task == "regression"
        )
        if not (any(exam.leaks for exam in exams) and not is_sorted):
            for each in exams:
                _sort_by_label(subject, each, is_sorted, random)
    if not own:
        for each in exams:
            each.show_power(["cat"])
    findings = condensed(finding for each in exams for finding in each.findings)
    doubts = sorted(set[str]().union(*(each.doubts for each in exams)))
    cost = price(subject, case, random) if own else None
    return Report(findings, _notes(subject, exams, is_sorted), threshold, cost, doubts)


def _examine(
    subject: Subject, case: Case, threshold: float, random: np.random.Generator, alpha: float
) -> Examination:
    draws = random_draws(case, wanted_draws(case), random)
    seen = subject.run(case, draws, random.integers(2**31, size=len(draws)).tolist())
    exam = Examination(case, draws, seen, threshold, random, alpha)
    train, valid = exam.series.get(TRAINING), exam.series.get(VALIDATION)
    if train and (key := control.sorting_column(train.stages[0], train.changed, case)) is not None:
        # Rows that come in the order that the subject gives them stay where they are.
        order = np.lexsort([key, np.arange(len(case)) >= case.training])
        if (np.diff(order) < 0).any():
            return _examine(subject, case.take(order, case.training), threshold, random, alpha)
    probes = list(exam.own_labels(validation_too=subject.arity == 2))
    if subject.arity == 2 and train and valid and (train.changed or valid.changed):
        # Under a time column, earlier validation labels are known to later rows.
        if train.has_rows and valid.has_rows and case.time is None:
            rows, y = valid.codes(np.arange(len(case))), [stage.y for stage in valid.stages]
            for side in (train, valid):
                probes += through_levels(side, list(exam.suspects(side)), rows, y)
        probes += linear_score(train, valid)
    exam.judge(probes)
    if subject.arity and train and not exam.leaks and not _is_aligned(subject, exam, train, random):
        exam.doubts.add(UNFOLLOWED)
    return exam


def _is_aligned(
    subject: Subject, exam: Examination, train: StageSeries, random: np.random.Generator
) -> bool:
    """Features in another order would look clean, but then they tell no labels at all."""
    names = [
        name
        for name, values in exam.suspects(train).items()
        if any(map(np.ptp, np.nan_to_num(values)))
    ]
    if not names or not train.has_rows or subject.shows_its_rows:
        return True
    for draw in control.telling_draws(exam.case, random):
        stage = subject.observe(exam.case, draw, 0).stages[TRAINING]
        (event,) = events_of([stage.y], exam.case.task == "regression")[0]
        for values in (stage.columns[name] for name in names if name in stage.columns):
            known = np.isfinite(values)
            error = chance_error(max(known.sum(), 1), event.mean())
            if known.any() and abs(excess_auc(values[known], event[known])) > 4.5 * error:
                return True
    return False


def _sort_by_label(
    subject: Subject, exam: Examination, is_sorted: bool, random: np.random.Generator
) -> None:
    """Probe the training rows in the order of their labels. By time, they have their own order."""
    case, suspects = exam.case, {n for s in exam.series.values() for n in exam.suspects(s)}
    suspects -= {finding.column for finding in exam.findings if finding.severity == "leak"}
    if not suspects or case.time is not None:
        return
    runs, draws = [], exam.draws[:2]
    for draw in draws:
        order = np.append(
            np.argsort(case.y[draw[: case.training]], kind="stable"),
            range(case.training, len(case)),
        ).astype(np.intp)
        seen = subject.observe(case.take(order, case.training), np.argsort(order)[draw[order]], 0)
        runs.append(
            Observation({k: _moved(s, order) for k, s in seen.stages.items() if s.is_training})
        )
    probes: list[Probe] = []
    for series in series_of(runs, draws, case):
        columns = {n: series.column(n) for n in series.changed if n in suspects}
        # Sorted labels are nearly the same in every draw, and so are seeded folds on them.
        probes += OwnLabel(series, random, independent=0.25).probes(
            columns, Kind.SORTED, Kind.SORTED
        )
    exam.judge(probes, is_caution=not is_sorted)


def _moved(stage: Stage, order: Ints) -> Stage:
    rows = None if stage.rows is None else order[stage.rows]
    return replace(
        stage, rows=rows, guesses=tuple(order[g] for g in stage.guesses if g.max() < len(order))
    )


def _both_sides(real: Observation, exam: Examination) -> Observation:
    """Means that were saved earlier were taken over all rows, and show best in all of them."""
    train, valid = real.stages.get(TRAINING), real.stages.get(VALIDATION)
    if (
        not (train and valid and TRAINING in exam.series)
        or train.rows is None
        or valid.rows is None
    ):
        return real
    names = (train.columns.keys() & valid.columns.keys()) - set(exam.series[TRAINING].changed)
    columns = {n: np.append(v, valid.columns[n]) for n, v in train.columns.items() if n in names}
    whole = Stage("", columns, np.append(train.y, valid.y), np.append(train.rows, valid.rows))
    return Observation(real.stages | {TRAINING: whole})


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
