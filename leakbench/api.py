"""The commands, for Python."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from leakbench.report.progress import progress_bar
from leakbench.results import Result
from leakbench.sweep.execute.execution import RunOptions
from leakbench.sweep.plan.overrides import as_words
from leakbench.sweep.sweep import open_sweep

PathName = str | PathLike[str]


def run(
    overrides: str | Sequence[str] = (),
    *,
    out: PathName | None = None,
    jobs: int | None = None,
    cache: bool = True,
    config_dir: PathName | None = None,
    dask: str | None = None,
) -> Result:
    """Run a sweep, as `leakbench run` does, and write its result folder.

    Bad input raises `UsageError`. A failed trial does not: it is in `Result.failures`, and a
    warning says so.
    """
    words = [word for word in as_words(overrides) if word not in ("-m", "--multirun")]
    folder, configs = (None if name is None else Path(name) for name in (out, config_dir))
    options = RunOptions(folder, jobs, cache, configs, dask)
    with open_sweep(words, options) as sweep, progress_bar() as progress:
        sweep.check_out()
        result = sweep.run(["run", *words], progress)
    notes = [f"Skipped {pair}: {reason}." for pair, reason in result.skipped.items()]
    if result.failures:
        notes.append(f"{len(result.failures)} trials failed. The first: {result.failures[0].cause}")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return result
