"""The scores of a sweep's trials: `runs.csv` in memory, and its summary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leakbench._utils.arrays import Floats, Ints
from leakbench.results.cells import Sheet
from leakbench.results.statistics import Estimate, estimate

NAME_KEYS = ("experiment", "data", "encoder", "model")
OVERLAP = "overlap"
Keys = dict[str, str]
"""What defines a setting, by column name. A parameter that it lacks is absent."""


def is_metric(column: str) -> bool:
    return column.startswith(("train_", "valid_"))


def key_columns(settings: Iterable[Keys]) -> list[str]:
    """The names first, and then each group's parameters in alphabetical order."""
    groups = {"data": 0, "split": 1, "encoder": 2, "model": 3}
    rest = {key for keys in settings for key in keys} - set(NAME_KEYS)
    return [*NAME_KEYS, *sorted(rest, key=lambda key: (groups.get(key.split(".")[0], 4), key))]


def varying(settings: Sequence[Keys]) -> list[str]:
    """The keys that tell the settings apart, less the parameters that follow from their option."""

    def varies(key: str) -> bool:
        group = key.partition(".")[0] if "." in key else None
        first: dict[str | None, str | None] = {}
        return any(first.setdefault(s.get(group or ""), s.get(key)) != s.get(key) for s in settings)

    # A key that only some settings have, such as cv, follows from one that all have: the scheme.
    columns, holders = key_columns(settings), Counter(key for s in settings for key in s)
    chosen: list[str] = []
    distinct = 1
    for key in sorted(filter(varies, columns), key=lambda key: ("." in key, -holders[key])):
        count = len({tuple(s.get(k) for k in (*chosen, key)) for s in settings})
        if count > distinct or key in NAME_KEYS:
            chosen, distinct = [*chosen, key], count
    return [key for key in columns if key in chosen]


def describe(keys: Keys, shown: Iterable[str]) -> str:
    return " ".join(f"{key}={keys[key]}" for key in shown if key in keys)


def label(setting: Keys, keys: Sequence[str]) -> str:
    """A short name, such as "kfold + lightgbm, cv=3"."""
    names = " + ".join(setting[key] for key in keys if "." not in key and key in setting)
    given = (key for key in keys if "." in key and key in setting)
    values = [f"{key.partition('.')[2]}={setting[key].removesuffix('.0')}" for key in given]
    return ", ".join(filter(None, [names, *values])) or "default"


@dataclass(frozen=True)
class Runs:
    settings: list[Keys]
    setting: Ints
    """For each trial, its place in `settings`."""
    seed: Ints
    scores: dict[str, Floats]
    """For each metric, and for `overlap`, a value a trial."""

    def __len__(self) -> int:
        return len(self.seed)

    @property
    def metrics(self) -> list[str]:
        return list(filter(is_metric, self.scores))

    @property
    def ids(self) -> Ints:
        """One number for each pair of a setting and a seed."""
        return self.setting << 32 | self.seed

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.setting, minlength=len(self.settings))

    @cached_property
    def overlap(self) -> Floats:
        """For each setting, validation rows / training rows where seeds re-split one table."""
        values = np.nan_to_num(self.scores.get(OVERLAP, np.zeros(len(self))))
        return np.bincount(self.setting, values, len(self.settings)) / np.maximum(self.counts, 1)

    def values(self, metric: str) -> Floats:
        return self.scores[metric] if metric in self.scores else np.full(len(self), np.nan)

    def estimate(self, metric: str) -> Estimate:
        return estimate(self.values(metric), self.setting, len(self.settings), self.overlap)

    def paired_changes(self, metric: str, setting: int, base: int) -> Floats:
        """For each trial of `setting`, its score less that of `base` under the same seed."""
        own, other, values = self.setting == setting, self.setting == base, self.values(metric)
        by_seed = dict(zip(self.seed[other].tolist(), values[other].tolist(), strict=True))
        return values[own] - np.array([by_seed.get(seed, np.nan) for seed in self.seed[own]])

    def sheet(self, **columns: Sequence[object]) -> Sheet:
        """One row a trial, with its scores or with other `columns`."""
        columns = columns or {name: values.tolist() for name, values in self.scores.items()}
        keys, split = key_columns(self.settings), len(NAME_KEYS)
        cells = [[setting.get(key, "") for key in keys] for setting in self.settings]
        trials = zip(self.setting.tolist(), self.seed.tolist(), *columns.values(), strict=True)
        return Sheet(
            [*keys[:split], "seed", *keys[split:], *columns],
            [(*cells[i][:split], seed, *cells[i][split:], *rest) for i, seed, *rest in trials],
        )

    def summary(self) -> Sheet:
        columns = {"n": self.counts.tolist()}
        for metric in self.metrics:
            found = self.estimate(metric)
            parts = (found.mean, found.stderr, *found.interval())
            for name, values in zip(("mean", "stderr", "ci_low", "ci_high"), parts, strict=True):
                columns[f"{metric}_{name}"] = values.tolist()
        return keyed_sheet(list(columns), list(zip(self.settings, *columns.values(), strict=True)))


def keyed_sheet(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> Sheet:
    """Each row starts with a setting's keys, which get a column each."""
    keys = key_columns(row[0] for row in rows)
    cells = [(*(setting.get(key, "") for key in keys), *rest) for setting, *rest in rows]
    return Sheet([*keys, *header], cells)
