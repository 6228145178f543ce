"""`rank` is an ordinary sweep: the experiment of that name, on a user's file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from leakbench._utils.errors import UsageError
from leakbench.data.dataset import Dataset
from leakbench.data.frames import text_frame
from leakbench.ranking.pipeline import can_be_written, pipeline_code
from leakbench.ranking.profile import describe_task
from leakbench.ranking.verdicts import rank
from leakbench.results import Result
from leakbench.results.folder import add_files
from leakbench.results.manifest import read_manifest
from leakbench.sweep.execute.execution import Progress, RunOptions
from leakbench.sweep.plan.live import Live
from leakbench.sweep.plan.tables import FRAME
from leakbench.sweep.sweep import Sweep, open_sweep
from leakbench.trial import Component
from leakbench.trial.models import stopping_share

RANKING_FILES = ("ranking.csv", "pipeline.py")
MIN_ROWS = 20
_ROWS_TO_AUDIT = 20_000
_MANY = 20  # folds or permutations, past which a scheme drifts toward leave-one-out


@contextmanager
def open_ranking(
    given: dict[str, Any], overrides: Sequence[str], options: RunOptions, live: Live | None = None
) -> Iterator[tuple[Sweep, Dataset]]:
    """`given` holds the parameters of the data, under their override names."""
    with open_sweep(overrides, options, ["rank"], given, live) as sweep:
        names = {entry.setting.data.name for entry in sweep.plan.entries}
        if names not in ({"file"}, {FRAME}) or len(sweep.tables) > 1:
            raise UsageError("rank reads one table in one way. To sweep it, use run data=file.")
        if "default" not in (metric.name for metric in sweep.plan.entries[0].setting.metrics):
            raise UsageError(
                "rank needs the usual metrics. Add yours to them: metric=default,brier"
            )
        if any(stopping_share(entry.setting.model) for entry in sweep.plan.entries):
            raise UsageError(
                "The pipeline that rank writes cannot stop early. Use run data=file for that."
            )
        (data,) = sweep.tables.values()
        if len(data) < MIN_ROWS:
            raise UsageError(
                f"A ranking needs {MIN_ROWS} labelled rows, and there are {len(data)}."
            )
        if not data.categorical:
            raise UsageError(
                " ".join([*data.notes, "No column is categorical. Name some with --categorical."])
            )
        yield sweep, data


def run_ranking(sweep: Sweep, data: Dataset, command: Sequence[str], progress: Progress) -> Result:
    """Run the sweep, and add the ranking and the winner's pipeline to its folder."""
    encoders = {
        entry.setting.encoder.identity: entry.setting.encoder for entry in sweep.plan.entries
    }
    leaks = {identity: _leaks(encoder, data) for identity, encoder in encoders.items()}
    result = sweep.run(command, progress)
    if not len(result.scores):
        return result
    entries = sweep.entries_of(result.scores)
    leaky = [leaks[entry.setting.encoder.identity] for entry in entries]
    ranking, winner = rank(result.scores, result.times.estimate("seconds").mean, leaky)
    files = {"ranking.csv": ranking.sheet().csv()}
    if winner is not None and can_be_written((best := entries[winner]).setting):
        folders = sweep.plugins.folders_for(best.setting.parts.values())
        files["pipeline.py"] = pipeline_code(best.setting, data, best.seeds[0], folders)
    reading = [describe_task(data), *data.notes]
    add_files(result.folder, files, ranking=ranking.notes, reading=reading)
    ranking = replace(ranking, pipeline=files.get("pipeline.py", ""))
    return replace(result, ranking=ranking, manifest=read_manifest(result.folder))


def _leaks(encoder: Component, data: Dataset) -> bool:
    """Known from its config, or else found by an audit."""
    if encoder.traits.leaks is not None:
        return encoder.traits.leaks
    if encoder.is_builtin and isinstance(encoder.params.get("cv", 0), int):
        counts = [encoder.params.get(name) for name in ("cv", "permutations")]
        is_many = any(isinstance(count, int) and count > _MANY for count in counts)
        return is_many or encoder.params.get("scheme") in ("naive", "loo")
    from leakbench.leaks.audit import audit
    from leakbench.leaks.configs import as_subject

    rows = data.take(np.random.default_rng(0).permutation(len(data))[:_ROWS_TO_AUDIT])
    try:
        return audit(as_subject(encoder), text_frame(rows), rows.y, task=data.task).leaks
    except UsageError as error:
        raise UsageError(
            f"Cannot tell whether encoder={encoder.name} leaks: {error} "
            "Give it a config that says so, with _leaks_: true or false."
        ) from error
