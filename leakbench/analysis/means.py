"""Result files that hold no trials, such as summary.csv, ranking.csv and an article's tables."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from leakbench._utils.arrays import Floats, Ints
from leakbench._utils.errors import UsageError
from leakbench.results import Keys, Runs
from leakbench.results.parsing import ParsedFile, is_key
from leakbench.results.statistics import Estimate

_MEASURED = r"(?:^|_)(?:train|valid|te|difference|ci|percent|prediction|encoded)(?:_|$)"
_NOT_COMPARED = ("seconds", "verdict")  # a time never repeats, and a verdict follows the numbers


@dataclass(frozen=True)
class Means:
    settings: list[Keys]
    scores: dict[str, Estimate]
    """A standard error is NaN where the file has none."""
    counts: Floats

    @classmethod
    def of(cls, runs: Runs) -> "Means":
        return cls(
            runs.settings, {m: runs.estimate(m) for m in runs.metrics}, runs.counts.astype(float)
        )

    def placed(self, places: Ints, size: int) -> "Means":
        """Under the settings' common numbers, with NaN for one that it lacks."""

        def spread(values: Floats) -> Floats:
            found = np.full(size, np.nan)
            found[places] = values
            if not np.array_equal(found[places], values, equal_nan=True):
                raise UsageError("The match is ambiguous: one setting has two results.")
            return found

        scores = {name: Estimate(*map(spread, found)) for name, found in self.scores.items()}
        return Means([{}] * size, scores, spread(self.counts))


def read_means(file: ParsedFile) -> Means:
    frame = file.frame
    names = [name.removesuffix("_mean") for name in frame if name.endswith("_mean")]
    if names and "n" in frame and all(f"{name}_stderr" in frame for name in names):
        n, (settings, places) = file.numbers("n"), file.settings()
        scores = {
            m: Estimate(file.numbers(f"{m}_mean"), file.numbers(f"{m}_stderr"), n - 1)
            for m in names
        }
        return Means([settings[i] for i in places], scores, n)
    if {"metric", "reproduced"} <= set(frame):
        (settings, places), metrics = file.settings(), np.array(file.texts("metric"))
        values = np.full(
            (len(distinct := list(dict.fromkeys(metrics.tolist()))), len(settings)), np.nan
        )
        values[[distinct.index(m) for m in metrics], places] = file.numbers("reproduced")
        return _without_errors(settings, dict(zip(distinct, values, strict=True)))
    # Any other table: the columns that hold scores are compared, and the rest name the rows.
    columns = [name for name in frame if name not in _NOT_COMPARED]
    measured = [name for name in columns if not is_key(name) and _holds_scores(file, name)]
    if not measured:
        raise UsageError("It has no column of scores, such as valid_auc.")
    settings, places = file.settings([name for name in columns if name not in measured])
    seen = Counter[int]()
    rows = []
    for i in places.tolist():
        seen[i] += 1
        rows.append(settings[i] | ({"repeat": str(seen[i])} if seen[i] > 1 else {}))
    return _without_errors(rows, {name: file.numbers(name) for name in measured})


def _without_errors(settings: list[Keys], values: dict[str, Floats]) -> Means:
    unknown = np.full(len(settings), np.nan)
    return Means(settings, {k: Estimate(v, unknown, unknown) for k, v in values.items()}, unknown)


def _holds_scores(file: ParsedFile, name: str) -> bool:
    is_precise = file.frame[name].str.fullmatch(r"-?\d+[.,]\d{6,}(?:e-\d+)?").any()
    return bool(is_precise or (re.search(_MEASURED, name) and not name.endswith("_mark")))
