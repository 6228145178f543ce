"""Which setting of one result is which setting of another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Ints
from leakbench._utils.errors import UsageError
from leakbench.results.parsing import canonical, number_rows
from leakbench.results.runs import Keys, key_columns
from leakbench.trial import GROUPS


@dataclass(frozen=True)
class Matching:
    settings: list[Keys]
    """The settings of both sides, with "old -> new" for a fixed parameter that differs."""
    a: Ints
    b: Ints
    """For each of a side's own settings, its row in `settings`."""
    changes: list[str]

    @property
    def shared(self) -> Ints:
        return np.intersect1d(self.a, self.b)

    @property
    def one_sided(self) -> tuple[Ints, Ints]:
        return np.setdiff1d(self.a, self.b), np.setdiff1d(self.b, self.a)


def match(a: list[Keys], b: list[Keys], sides: tuple[str, str]) -> Matching:
    """By parameters alone: the experiment's name is no part of a setting."""
    spelling = {key.lower(): key for key in key_columns(a)}
    renamed = {
        key: spelling[key.lower()]
        for key in key_columns(b)
        if spelling.get(key.lower(), key) != key
    }
    b = (
        [{renamed.get(key, key): value for key, value in keys.items()} for keys in b]
        if renamed
        else b
    )
    both = pd.DataFrame({key: _column([*a, *b], key) for key in key_columns([*a, *b])[1:]})
    in_a = np.arange(len(both)) < len(a)
    changes = [change for group in GROUPS for change in _bridge(both, in_a, group)]
    number = number_rows(both)
    if not np.intersect1d(number[in_a], number[~in_a]).size:
        raise UsageError(_why_nothing_matches(both, in_a, sides))
    distinct = both[~pd.Series(number).duplicated()]
    names, rows = list(distinct), distinct.to_numpy().tolist()
    settings = [{k: v for k, v in zip(names, row, strict=True) if v} for row in rows]
    return Matching(settings, number[in_a], number[~in_a], changes)


def _column(settings: list[Keys], key: str) -> pd.Series:
    return canonical(pd.Series([keys.get(key, "") for keys in settings], name=key, dtype=object))


def _bridge(both: pd.DataFrame, in_a: np.ndarray, group: str) -> list[str]:
    """Make the sides agree on what each holds fixed at another value, and say what that was."""
    if group not in both:
        return []
    changes = []
    # Scores on two kinds of data say nothing about each other.
    if group != "data" and (swap := _fixed_change(both[group], in_a)):
        both[group] = swap
        changes.append(f"{group}: {swap}")
    for option in both[group].unique():
        rows = (both[group] == option).to_numpy()
        for key in (key for key in both if key.startswith(f"{group}.")):
            if change := _fixed_change(both.loc[rows, key], in_a[rows]):
                both.loc[rows, key] = change
                changes.append(f"{key}: {change}" + ("" if rows.all() else f" (in {option})"))
    return changes


def _fixed_change(values: pd.Series, in_a: np.ndarray) -> str | None:
    old, new = values[in_a].unique(), values[~in_a].unique()
    if len(old) == len(new) == 1 and old[0] != new[0]:
        return f"{old[0] or 'unset'} -> {new[0] or 'unset'}"
    return None


def _why_nothing_matches(both: pd.DataFrame, in_a: np.ndarray, sides: tuple[str, str]) -> str:
    for key, values in both.items():
        old, new = values[in_a].unique(), values[~in_a].unique()
        if not set(old) & set(new):
            a, b = (", ".join(value or "unset" for value in side[:5]) for side in (old, new))
            is_ambiguous = (len(old) == 1) != (len(new) == 1) and key != "data"
            verdict = "The match is ambiguous" if is_ambiguous else "Nothing can be compared"
            return f"{verdict}: {key} is {a} in {sides[0]}, but {b} in {sides[1]}."
    return f"Nothing can be compared: {' and '.join(sides)} have no setting in common."
