"""Audit a script or a notebook, with no change to its code."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from leakbench._utils.bounds import SEED, Between
from leakbench._utils.errors import UsageError
from leakbench.leaks.audit.cases import Case
from leakbench.leaks.audit.dependence import shared_labels
from leakbench.leaks.audit.examination import Examination, condensed, random_draws, wanted_draws
from leakbench.leaks.audit.files import AuditedFile
from leakbench.leaks.audit.findings import Finding, Kind, Report
from leakbench.leaks.audit.observation import Observation
from leakbench.leaks.audit.probes import Probe, through_levels
from leakbench.leaks.audit.programs.child import Job
from leakbench.leaks.audit.programs.notebooks import pieces_of
from leakbench.leaks.audit.programs.relabel import relabeller
from leakbench.leaks.audit.programs.runner import ProgramRunner
from leakbench.leaks.audit.scores import validation_scores
from leakbench.leaks.audit.series import rows_of

_FEWEST_DRAWS, _SHARED_DRAWS = 5, 4
_SLOWDOWN = 4  # times the first run, after which no more draws are added
_LARGEST_ERROR = 0.025
_DERIVED = (
    "The model predicts something that is made of the target and other values, so features tell it "
    "even under random labels. Save that as a column of the file, and name it with --target."
)


def audit_script(
    script: str | PathLike[str],
    data: str | PathLike[str],
    target: str,
    *,
    arguments: Sequence[str] = (),
    threshold: float = 0.02,
    seed: int = 0,
    timeout: float = 600,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **reading: Any,
) -> Report:
    """Run a `.py` or `.ipynb` file that reads `data` several times, with random labels in it.

    Its writes are diverted and its connections refused. `timeout` is for one run, in seconds. The
    other keywords are those of `read_table`, among them `time` and `group`.
    """
    Between(0, 0.5).check("threshold", threshold)
    Between(0.1).check("timeout", timeout)
    SEED.check("seed", seed)
    program, path = Path(script).resolve(), Path(data).expanduser().resolve()
    if not program.is_file():
        raise UsageError(f"{script} is not there.")
    pieces, file = pieces_of(program), AuditedFile(data, target, reading)
    case, random = file.case(), np.random.default_rng(seed)
    job = Job(program, pieces, list(arguments), path, file.size, Path.cwd())
    write = relabeller(path, case.target, file.size, file.encoding)
    with ProgramRunner(job, write, file.rows, timeout, progress) as runner:
        start = time.monotonic()
        draws = random_draws(case, max(runner.workers - 1, 1), random)
        real, *seen = runner.run(case, [np.arange(len(case)), *draws], [])
        if doubt := _why_nothing_shows(real, runner.has_read_data, data):
            return Report([], [], threshold, doubts=[doubt])
        has_more_to_run = case.time is not None or case.groups is not None
        deadline = start + _SLOWDOWN / (1 + has_more_to_run) * (time.monotonic() - start)
        while len(draws) < _FEWEST_DRAWS or (
            len(draws) < wanted_draws(case) and time.monotonic() < deadline
        ):
            draws += (more := random_draws(case, runner.workers, random))
            seen += runner.run(case, more, [])

        exam, table = Examination(case, draws, seen, threshold, random), file.check()
        scores = list(validation_scores(seen, case, Kind.VALIDATION))
        exam.judge(
            [*exam.own_labels(validation_too=True), *scores, *_test_labels_in_training(exam)]
        )
        if (exam.leaks or not exam.series) and _has_a_derived_target(runner, exam, real, random):
            return Report([], [], threshold, doubts=[_DERIVED])
        if not exam.leaks:
            exam.follow_time_and_groups(runner, (0.5,), _SHARED_DRAWS)
        if table.related is not None and not exam.leaks:
            exam.judge(
                shared_labels(runner, case, table.related, Kind.RELATED, _SHARED_DRAWS, random)[1]
            )
    exam.check_features(real, table.has_leaky_column)
    exam.show_power(_may_be_encoded(case, file.categories, "\n".join(pieces.values())))
    exam.doubts |= _doubts(exam, real, scores)
    findings = condensed([*exam.findings, *table.cautions(exam.findings)])
    notes = _notes(exam, real, f"Ran {program.name} {runner.done} times on {len(case):,} rows")
    return Report(
        [_placed(f, pieces) for f in findings], notes, threshold, None, sorted(exam.doubts)
    )


def _may_be_encoded(case: Case, categories: list[str], source: str) -> list[str]:
    """The categories that the program names, or all if it picks its columns without naming them."""
    known = [name for name in categories if name in case.sources]
    takes_all = re.search(r"dtype|\.columns|drop\(|pop\(|iloc|import \*", source)
    found = [name for name in known if name in source] or known * bool(takes_all)
    return found[:5] or sorted(case.sources, key=lambda name: case.sources[name].max())[:1]


def _notes(exam: Examination, real: Observation, opening: str) -> list[str]:
    fits = sum(series.is_training for series in exam.series.values())
    scores = sum(score.is_reported for score in real.scores.values())
    places = "; ".join(sorted(real.training_scores))
    return [
        f"{opening}, and probed {fits} of its fits and {scores} of its scores. Sizes are AUC above "
        "0.5 on random labels, with 95% intervals.",
        *[f"Passed over as scores on the training rows: {places}."] * bool(places),
    ]


def _why_nothing_shows(real: Observation, has_read_data: bool, data: object) -> str:
    if not has_read_data:
        return (
            f"The program was not seen to read {data}. Name the file that it reads with --data, or "
            "move away any cache that it reads in its place."
        )
    if not real.stages:
        return " ".join(
            [
                "No model of scikit-learn, LightGBM, XGBoost or CatBoost was seen to be fitted. "
                "Audit the function that makes the features instead.",
                *real.doubts,
            ]
        )
    return ""


def _doubts(exam: Examination, real: Observation, scores: list[Probe]) -> set[str]:
    if not any(series.is_training for series in exam.series.values()):
        return {
            "No model was seen to be fitted on the file's labels. Is --target the column that it "
            "predicts?"
        }
    seen = exam.observations
    if any(
        o.error and len(o.stages) + len(o.scores) < len(real.stages) + len(real.scores)
        for o in seen
    ):
        cause = next(o.error for o in seen if o.error).rpartition("\n")[2]
        return {f"On random labels the program stops early ({cause}). Let it run to its end."}
    if not scores or not any(score.is_reported for score in seen[0].scores.values()):
        return {
            "No validation score was seen. Score rows of this file that the model was not fitted "
            "on, with a function of sklearn.metrics."
        }
    error = min(probe.effect.chance_error for probe in scores if probe.effect)
    if error > _LARGEST_ERROR:
        return {
            f"With so few validation rows, a leak of {4 * error:.2f} AUC can be missed. It would "
            "take more rows."
        }
    return set()


def _has_a_derived_target(
    runner: ProgramRunner, exam: Examination, real: Observation, random: np.random.Generator
) -> bool:
    """A growth rate or a price a unit holds features, which predict it under any labels.

    Given two labels in equal shares, any function of the label alone has two such values too.
    """
    case, key = exam.case, next(reversed(real.stages))
    y, other = real.stages[key].y, exam.observations[0].stages.get(key)
    is_the_label = np.isin(y, case.y).all() and len(np.unique(y)) > 2
    if case.task != "regression" or is_the_label or (other and np.array_equal(y, other.y)):
        return False
    two = np.argsort(case.y)[[len(case) // 20, -len(case) // 20]][random.integers(0, 2, len(case))]
    try:
        (seen,) = runner.run(case, [two], [])
    except UsageError:
        return False
    counts = np.unique(seen.stages.get(key, real.stages[key]).y, return_counts=True)[1]
    return len(counts) > 2 or counts.min() < 0.4 * counts.sum()


def _test_labels_in_training(exam: Examination) -> Iterator[Probe]:
    """The labels of rows that are scored but never trained on must reach no feature."""
    case, fits = exam.case, [s for s in exam.series.values() if s.is_training]
    if case.time is not None or not all(
        series.has_rows and len(series.stages) == len(exam.draws) for series in fits
    ):
        return
    rows, labels = [], []
    rows_of_fits = [series.codes(np.arange(len(case))) for series in fits]
    for i, (seen, draw) in enumerate(zip(exam.observations, exam.draws, strict=True)):
        scored = [
            found for s in seen.scores.values() if (found := rows_of(s, case.y[draw])) is not None
        ]
        trained = [of_each_draw[i] for of_each_draw in rows_of_fits]
        if (
            not scored
            or not fits
            or len(own := np.setdiff1d(np.concatenate(scored), np.concatenate(trained))) < 50
        ):
            return
        rows.append(own)
        labels.append(case.y[draw[own]])
    largest = max(fits, key=lambda series: series.encoded_rows)
    yield from through_levels(largest, list(exam.suspects(largest)), rows, labels)


def _placed(finding: Finding, pieces: dict[str, str]) -> Finding:
    """With the line that first names the column too, which is mostly where it is made."""
    pattern = re.compile(
        rf"""(['"]){re.escape(finding.column)}\1\]\s*=|\b{re.escape(finding.column)}="""
    )
    lines = (
        (name, i, line)
        for name, code in pieces.items()
        for i, line in enumerate(code.split("\n"), 1)
    )
    made = next((f"{name}, line {i}" for name, i, line in lines if pattern.search(line)), None)
    return (
        replace(finding, place=f"{finding.place} (made in {made})")
        if made and finding.place
        else finding
    )
