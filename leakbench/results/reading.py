"""Read a result back, also after a spreadsheet has saved it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench.arrays import Floats
from leakbench.data.files import Cells, read_cells
from leakbench.data.numbers import Mark, decimal_marks, is_number, to_floats
from leakbench.errors import UsageError
from leakbench.results.cells import unguarded
from leakbench.results.manifest import read_manifest
from leakbench.results.runs import NAME_KEYS, OVERLAP, Runs, describe, is_metric, varying
from leakbench.trial import GROUPS


@dataclass(frozen=True)
class Stored:
    """`settings` has a row of canonical text a setting, with "" for a parameter that it lacks."""

    settings: pd.DataFrame
    trials: pd.DataFrame
    """`setting` (a row of `settings`), `seed`, and the scores."""
    manifest: dict[str, Any]

    @property
    def metrics(self) -> list[str]:
        return list(filter(is_metric, self.trials))

    def runs(self) -> Runs:
        rows = self.settings.to_numpy().tolist()
        settings = [{k: v for k, v in zip(self.settings, row, strict=True) if v} for row in rows]
        columns = {name: values.to_numpy() for name, values in self.trials.items()}
        return Runs(settings, columns.pop("setting"), columns.pop("seed"), columns)


def read_result(path: Path) -> Stored:
    """`path` is a result folder, or a runs.csv under any name."""
    file = path / "runs.csv" if path.is_dir() else path
    if file.name in ("summary.csv", "published.csv", "timings.csv"):
        raise UsageError(f"{file} has no trials' scores. Name its folder, or the runs.csv there.")
    cells = read_cells(file, "seed")
    manifest = read_manifest(file.parent) if file.name == "runs.csv" else {}
    try:
        stored = _interpret(cells, manifest)
        _check_complete(stored, cells)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from error
    return stored


def _interpret(cells: Cells, manifest: dict[str, Any]) -> Stored:
    frame = cells.frame.rename(columns=_standard_name)
    scores = [name for name in frame if is_metric(name) or name == OVERLAP]
    if missing := [name for name in NAME_KEYS[1:] if name not in frame]:
        raise UsageError(f"It has no column {missing[0]!r}, so it is not a runs.csv.")
    if not scores or frame.columns.has_duplicates:
        raise UsageError("It needs columns such as valid_auc, each only once.")
    samples = (frame[name][frame[name] != ""].head(1000) for name in scores)
    mark: Mark = "," if decimal_marks(samples) == {","} else "."

    keys = [name for name in frame if name == "experiment" or name.split(".")[0] in GROUPS]
    settings = pd.DataFrame({key: canonical(frame[key], mark) for key in keys})
    seeds = _numbers(frame["seed"], mark)
    if np.isnan(seeds).any():
        raise UsageError(f"Trial {np.isnan(seeds).argmax() + 1} has no seed.")
    trials = pd.DataFrame({name: _numbers(frame[name], mark) for name in scores})
    trials["setting"], trials["seed"] = number_rows(settings), seeds.astype(np.int64)
    first = ~trials["setting"].duplicated()
    return Stored(settings[first].reset_index(drop=True), trials, manifest)


def number_rows(frame: pd.DataFrame) -> Any:
    """Equal rows get equal numbers, in order of appearance."""
    if frame.columns.empty:
        return np.zeros(len(frame), np.intp)
    return frame.groupby(list(frame), sort=False).ngroup().to_numpy()


def canonical(texts: pd.Series, mark: Mark = ".") -> pd.Series:
    """One spelling for each value: 1 for 1.0 and 1,0; true for TRUE."""
    codes, index = pd.factorize(texts)
    distinct = pd.Series(index, dtype="str")
    # Names are text, and so are long runs of digits, which a float would round.
    is_name = "." not in str(texts.name)
    numeric = is_number(distinct, mark) & ~distinct.str.fullmatch(r"0\d+|\d{16,}") & (not is_name)
    spelled = distinct.to_numpy(object)
    spelled[numeric] = [f"{value:.15g}" for value in to_floats(distinct[numeric], mark).tolist()]
    spelled[~numeric] = [
        text.lower() if text.lower() in ("true", "false") else unguarded(text)
        for text in spelled[~numeric]
    ]
    return pd.Series(pd.array(spelled, dtype="str").take(codes), name=texts.name)


def _standard_name(name: str) -> str:
    """A parameter keeps its case, as in model.C, unless the whole header was recased."""
    group, dot, parameter = name.partition(".")
    if group.islower() and dot:
        return name
    return "_".join(name.lower().split()) if not dot or parameter else name


def _numbers(texts: pd.Series, mark: Mark) -> Floats:
    given = ~texts.str.lower().isin(["", "nan", "na", "n/a", "#n/a", "null"]).to_numpy()
    wrong = texts[given][~is_number(texts[given], mark)]
    if len(wrong):
        place = f"{texts.name} of trial {wrong.index[0] + 1}"
        raise UsageError(f"The {place} is {wrong.iloc[0]!r}, which is not a number.")
    values = np.full(len(texts), np.nan)
    values[given] = to_floats(texts[given], mark)
    return values


def _check_complete(stored: Stored, cells: Cells) -> None:
    trials = stored.trials
    if not cells.ends_with_newline and len(trials) > 1:
        # Scores are written at one width, so a last one that is shorter has lost digits.
        last = cells.frame.iloc[:, -1]
        widths = last[:-1][last[:-1] != ""].str.extract(r"[.,](\d{6,})$")[0].str.len()
        is_regular = widths.notna().all() and widths.nunique() == 1
        if is_regular and len(last.iloc[-1]) < len(last.iloc[-2]) - 1:
            raise UsageError(f"It is cut off mid-row: the last cell is {last.iloc[-1]!r}.")
    twice = trials[trials.duplicated(["setting", "seed"])]
    if len(twice):
        settings = stored.runs().settings
        which = describe(settings[twice["setting"].iloc[0]], varying(settings) or NAME_KEYS)
        seed = twice["seed"].iloc[0]
        raise UsageError(f"It has {len(twice):,} duplicate trials, such as {which} seed={seed}.")
    expected = stored.manifest.get("trials", len(trials))
    if len(trials) != expected:
        raise UsageError(
            f"It has {len(trials):,} trials, but its manifest says {expected:,}: it was cut "
            "short or edited. To use it anyway, copy it under another name."
        )
