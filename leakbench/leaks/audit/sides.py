"""The probes of a subject that is handed its training and validation rows."""

from dataclasses import replace

import numpy as np

from leakbench._utils.arrays import Ints
from leakbench.leaks.audit import control
from leakbench.leaks.audit.cases import Case
from leakbench.leaks.audit.examination import (
    Examination,
    random_draws,
    wanted_draws,
)
from leakbench.leaks.audit.findings import Kind
from leakbench.leaks.audit.measures import chance_error, excess_auc
from leakbench.leaks.audit.observation import Observation, Stage
from leakbench.leaks.audit.output import UNFOLLOWED
from leakbench.leaks.audit.probes import OwnLabel, Probe, through_levels
from leakbench.leaks.audit.scores import linear_score
from leakbench.leaks.audit.series import StageSeries, events_of, series_of
from leakbench.leaks.audit.subject import TRAINING, VALIDATION, Subject


def examine(
    subject: Subject,
    case: Case,
    threshold: float,
    random: np.random.Generator,
    alpha: float,
    may_sort: bool = True,
) -> Examination:
    draws = random_draws(case, wanted_draws(case), random)
    seen = subject.run(case, draws, random.integers(2**31, size=len(draws)).tolist())
    exam = Examination(case, draws, seen, threshold, random, alpha)
    train, valid = exam.series.get(TRAINING), exam.series.get(VALIDATION)
    if train and (key := control.sorting_column(train.stages[0], train.changed, case)) is not None:
        # Rows that come in the order that the subject gives them stay where they are.
        order = np.lexsort([key, np.arange(len(case)) >= case.training])
        if may_sort and (np.diff(order) < 0).any():
            return examine(
                subject, case.take(order, case.training), threshold, random, alpha, False
            )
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


def sort_by_label(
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


def both_sides(real: Observation, exam: Examination) -> Observation:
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
