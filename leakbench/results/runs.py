"""The scores of a sweep's trials: `runs.csv` in memory, and its summary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from leakbench._utils.arrays import Floats, Ints, Mask
from leakbench.results.cells import Sheet
from leakbench.results.statistics import Estimate, estimate, is_worth_pairing, welch

NAME_KEYS = ("experiment", "data", "encoder", "model")
OVERLAP = "overlap"
Keys = dict[str, str]
"""What defines a setting, by column name. A parameter that it lacks is absent."""


def is_metric(column: str) -> bool:
    return column.startswith(("train_", "valid_"))


def key_columns(settings: Iterable[Keys]) -> list[str]:
    """The names first, and then each group's parameters in alphabetical order."""
    groups = {"data": 0, "split": 1, "encoder": 2, "model": 3}
    rest = set[str]().union(*settings) - set(NAME_KEYS)
    return [*NAME_KEYS, *sorted(rest, key=lambda key: (groups.get(key.split(".")[0], 4), key))]


def varying(settings: Sequence[Keys]) -> list[str]:
    """The keys that tell the settings apart, less the parameters that follow from their option."""

    def varies(key: str) -> bool:
        group = key.partition(".")[0] if "." in key else None
        first: dict[str | None, str | None] = {}
        return any(first.setdefault(s.get(group or ""), s.get(key)) != s.get(key) for s in settings)

    # A key that only some settings have, such as cv, follows from one that all have: the scheme.
    pairs = Counter(chain.from_iterable(setting.items() for setting in settings))
    holders = Counter[str]()
    for (key, _), count in pairs.items():
        holders[key] += count if count < len(settings) else 0
    columns = [key for key in key_columns([dict.fromkeys(holders, "")]) if holders[key]]
    chosen: list[str] = []
    distinct = 1
    for key in sorted(filter(varies, columns), key=lambda key: ("." in key, -holders[key])):
        count = len(set(values_of(settings, [*chosen, key])))
        # Parameters that move in step are all shown, though one would tell the settings apart.
        is_swept = key.startswith("data.") or (
            holders[key] == len(settings) and not describes_data(key)
        )
        if count > distinct or is_swept or key in NAME_KEYS:
            chosen, distinct = [*chosen, key], count
    return [key for key in columns if key in chosen]


def values_of(settings: Sequence[Keys], keys: Sequence[str]) -> list[tuple[str, ...]]:
    """For each setting, its values for these keys, with "" for one that it lacks."""
    columns = [[setting.get(key, "") for setting in settings] for key in keys]
    return list(zip(*columns, strict=True)) if keys else [()] * len(settings)


def grouped(settings: Sequence[Keys], keys: Sequence[str]) -> tuple[list[tuple[str, ...]], Ints]:
    """The distinct values of these keys as they first appear, and each setting's among them."""
    numbers: dict[tuple[str, ...], int] = {}
    group = [numbers.setdefault(values, len(numbers)) for values in values_of(settings, keys)]
    return list(numbers), np.array(group, np.intp)


def describes_data(key: str) -> bool:
    """Scores that differ in such a key were measured on other rows, and do not compete."""
    return key.partition(".")[0] in ("data", "split")


def by_data(settings: Sequence[Keys]) -> Ints:
    """Equal numbers for the settings that were measured on the same rows."""
    return grouped(settings, list(filter(describes_data, key_columns(settings))))[1]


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

    @cached_property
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

    def has(self, metric: str) -> Mask:
        """The settings with a score for it."""
        return np.bincount(self.setting, ~np.isnan(self.values(metric)), len(self.settings)) > 0

    def estimate(self, metric: str) -> Estimate:
        return estimate(self.values(metric), self.setting, len(self.settings), self.overlap)

    def paired_changes(self, metric: str, base: Ints) -> Floats:
        """Each trial's score less that of its setting's `base` under the same seed, or NaN."""
        values, order = self.values(metric), np.argsort(self.ids)
        wanted = base[self.setting] << 32 | self.seed
        partner = order[np.minimum(self.ids[order].searchsorted(wanted), len(self) - 1)]
        return np.where(self.ids[partner] == wanted, values - values[partner], np.nan)

    def against(self, metric: str, base: Ints) -> tuple[Estimate, Mask]:
        """Each setting's mean less that of its `base`, and whether that is paired by seed."""
        changes, whole = self.paired_changes(metric, base), self.estimate(metric)
        overlap = np.maximum(self.overlap, self.overlap[base])
        paired = estimate(changes, self.setting, len(self.settings), overlap)
        pairs = np.bincount(self.setting, ~np.isnan(changes), len(self.settings))
        use_pairs = is_worth_pairing(pairs, self.counts, self.counts[base])
        unpaired = welch(Estimate(*(part[base] for part in whole)), whole)
        return Estimate(*np.where(use_pairs, paired, unpaired)), use_pairs

    def only(self, places: Sequence[int]) -> "Runs":
        """The trials of these settings."""
        number = np.full(len(self.settings), -1)
        number[list(places)] = np.arange(len(places))
        kept = self.trials(np.flatnonzero(number[self.setting] >= 0))
        return Runs(
            [self.settings[i] for i in places], number[kept.setting], kept.seed, kept.scores
        )

    def trials(self, rows: Ints) -> "Runs":
        scores = {name: values[rows] for name, values in self.scores.items()}
        return Runs(self.settings, self.setting[rows], self.seed[rows], scores)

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
