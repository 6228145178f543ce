"""Load a result from its folder, or its scores from one file."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from leakbench._utils.errors import UsageError
from leakbench.results.figures import Figure, PublishedTable, Verdict
from leakbench.results.manifest import read_manifest
from leakbench.results.parsing import ParsedFile
from leakbench.results.ranking import Ranking, Standing
from leakbench.results.result import Failure, Result
from leakbench.results.runs import NAME_KEYS, OVERLAP, Runs, describe, is_metric, varying

ResultLike: TypeAlias = Result | pd.DataFrame | str | PathLike[str]
_NO_TIMES = Runs([], np.zeros(0, np.intp), np.zeros(0, np.intp), {})


def load(folder: str | PathLike[str]) -> Result:
    """The result in a folder that `leakbench run` or `rank` wrote."""
    folder = Path(folder)
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a result folder.")
    found = replace(load_scores(folder), manifest=read_manifest(folder))
    notes, pipeline = found.manifest.get("ranking", []), folder / "pipeline.py"

    def file(name: str, anchor: str) -> ParsedFile | None:
        return ParsedFile(folder / name, anchor) if (folder / name).is_file() else None

    times, failures = file("timings.csv", "seconds"), file("failures.csv", "cause")
    figures, ranking = file("published.csv", "verdict"), file("ranking.csv", "verdict")
    return Result(
        folder,
        found.manifest,
        found.scores,
        _times(times) if times else _NO_TIMES,
        _failures(failures) if failures else [],
        _figures(figures, found.scores) if figures else [],
        {name: PublishedTable.from_json(t) for name, t in found.manifest.get("tables", {}).items()},
        _ranking(ranking, notes, pipeline) if ranking else None,
    )


def load_scores(source: ResultLike) -> Result:
    """Only the scores, of a result, its folder, or a runs.csv as a file or DataFrame."""
    if isinstance(source, Result):
        return source
    with opened(source) as (file, folder, manifest):
        if "seed" not in file.frame:
            raise UsageError("It has no trials' scores. Name a result folder, or its runs.csv.")
        return with_scores(file, folder, manifest)


@contextmanager
def opened(source: ResultLike) -> Iterator[tuple[ParsedFile, Path, dict[str, Any]]]:
    """A result file with its folder and manifest. A complaint about it gets its name."""
    if isinstance(source, pd.DataFrame):
        yield ParsedFile(source), Path(), {}
        return
    if not isinstance(source, str | PathLike):
        raise UsageError(f"Give a result, a DataFrame or a path, not a {type(source).__name__}.")
    path = Path(source) / "runs.csv" if Path(source).is_dir() else Path(source)
    file, manifest = ParsedFile(path), {}
    with suppress(UsageError) if path.name != "runs.csv" else nullcontext():
        manifest = read_manifest(path.parent)
    try:
        yield file, path.parent, manifest if path.name in manifest.get("files", ()) else {}
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error


def with_scores(file: ParsedFile, folder: Path, manifest: dict[str, Any]) -> Result:
    scores = _scores(file)
    _check_complete(scores, manifest.get("trials", len(scores)))
    return Result(folder, manifest, scores, _NO_TIMES)


def _scores(file: ParsedFile) -> Runs:
    names = [name for name in file.frame if is_metric(name) or name in (OVERLAP, "seconds")]
    if missing := [name for name in NAME_KEYS[1:] if name not in file.frame]:
        raise UsageError(f"It has no column {missing[0]!r}, so it is not a runs.csv.")
    if len(file.frame) and not names:
        raise UsageError("It needs columns such as valid_auc.")
    if np.isnan(seeds := file.numbers("seed")).any():
        raise UsageError(f"Trial {np.isnan(seeds).argmax() + 1} has no seed.")
    return Runs(*file.settings(), seeds.astype(np.intp), {n: file.numbers(n) for n in names})


def _check_complete(runs: Runs, expected: int) -> None:
    if len(twice := np.flatnonzero(pd.Series(runs.ids).duplicated())):
        setting = runs.settings[runs.setting[twice[0]]]
        which = (
            f"{describe(setting, varying(runs.settings) or NAME_KEYS)} seed={runs.seed[twice[0]]}"
        )
        raise UsageError(f"It has {len(twice):,} duplicate trials, such as {which}.")
    if len(runs) != expected:
        raise UsageError(
            f"It has {len(runs):,} trials, but its manifest says {expected:,}: it was cut "
            "short or edited. To use it anyway, copy it under another name."
        )


def _times(file: ParsedFile) -> Runs:
    cached = 1.0 * (file.frame["cached"].str.lower() == "true").to_numpy()
    measured = {"seconds": file.numbers("seconds"), "cached": cached}
    return Runs(*file.settings(), file.numbers("seed").astype(np.intp), measured)


def _failures(file: ParsedFile) -> list[Failure]:
    settings, places = file.settings()
    rows = zip(places, file.numbers("seed"), file.texts("cause"), strict=True)
    return [Failure(settings[i], int(seed), cause) for i, seed, cause in rows]


def _figures(file: ParsedFile, runs: Runs) -> list[Figure]:
    settings, places = file.settings()
    in_runs = {frozenset(setting.items()): i for i, setting in enumerate(runs.settings)}
    digits = (len(text.partition(file.mark)[2]) for text in file.texts("published"))
    columns = (file.numbers(name).tolist() for name in ("published", "reproduced", "stderr"))
    rows = zip(places, file.texts("metric"), digits, *columns, file.texts("verdict"), strict=True)
    return [
        Figure(settings[i], metric, published, decimals, mean, stderr, Verdict(verdict), place)
        for i, metric, decimals, published, mean, stderr, verdict in rows
        for place in [in_runs.get(frozenset(settings[i].items()))]
    ]


def _ranking(file: ParsedFile, notes: list[str], pipeline: Path) -> Ranking:
    header, words = list(file.frame), ("learner", "encoder", "verdict")
    columns = (file.texts(n) if n in words else file.numbers(n).tolist() for n in header)
    standings = [Standing(*row) for row in zip(*columns, strict=True)]
    loss, score = (name.removeprefix("valid_") for name in header[3:5])
    code = pipeline.read_text("utf-8") if pipeline.is_file() else ""
    return Ranking(loss, score, standings, notes, code)
