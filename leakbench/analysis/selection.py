"""The trials, keys and metrics that a user's words pick from one or more results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Mask
from leakbench._utils.errors import UsageError
from leakbench._utils.wording import suggest
from leakbench.analysis.differences import renumbered
from leakbench.results import Keys, Result, Runs
from leakbench.results.cells import as_number
from leakbench.results.parsing import canonical
from leakbench.results.runs import grouped, key_columns, varying

Names = str | Sequence[str] | None
RESULT = "result"
"""The key that tells several results apart."""


@dataclass(frozen=True)
class Selection:
    runs: Runs
    results: Sequence[Result]

    def keys(self, names: Names) -> list[str]:
        return [find_key(name, self.runs.settings) for name in _listed(names)]

    def metrics(self, names: Names) -> list[str]:
        """By default the first validation metric, and a further one for settings that lack it."""
        scored = [m for m in self.runs.metrics if not np.isnan(self.runs.scores[m]).all()]
        if not scored:
            raise UsageError("These trials have no scores.")
        if chosen := find_metrics(names, scored):
            return chosen
        headline = [m for result in self.results for m in result.headline if m in scored] or scored
        covered = np.zeros(len(self.runs), bool)
        for metric in [m for m in headline if m.startswith("valid_")] or headline:
            known = self.runs.has(metric)[self.runs.setting]
            chosen += [metric] * bool((known & ~covered).any())
            covered |= known
        return chosen

    def higher_is_better(self, metric: str) -> bool | None:
        said = {r.higher_is_better(metric) for r in self.results if metric in r.scores.scores}
        return said.pop() if len(said) == 1 else None

    def other_keys(self, used: Iterable[str]) -> list[str]:
        """What else tells the settings apart. No table or plot averages over it."""
        keys = [key for key in varying(self.runs.settings) if key != "experiment"]
        used = list(used)
        if len(grouped(self.runs.settings, [*used, *keys])[0]) < len(self.runs.settings):
            keys.insert(0, "experiment")
        return [key for key in keys if key not in used]


def select(
    results: Sequence[Result], where: Names = None, named: Sequence[Names] = ()
) -> Selection:
    """The results' trials together. They stay apart only if one of the keys `named` is `result`."""
    if not all(len(result.scores) for result in results):
        raise UsageError("A result without a finished trial has nothing to show.")
    is_apart = any(RESULT in _listed(names) for names in named)
    runs = _pooled(results, is_apart) if len(results) > 1 or is_apart else results[0].scores
    if where:
        runs = runs.only(np.flatnonzero(matching(runs.settings, where)[0]).tolist())
    return Selection(runs, results)


def matching(settings: list[Keys], conditions: Names) -> tuple[Mask, list[str]]:
    """The settings that meet each `key=value` or `key=a,b`, and those keys."""
    words = conditions.split() if isinstance(conditions, str) else conditions or ()
    meets, keys = np.ones(len(settings), bool), []
    for name, is_pair, wanted in (word.partition("=") for word in words):
        if not is_pair:
            raise UsageError(f"Write {name!r} as key=value, such as encoder=kfold.")
        keys.append(find_key(name, settings))
        distinct, group = grouped(settings, keys[-1:])
        values = {_value(text) for text in (wanted, *wanted.split(","))}
        fits = np.array([_value(text) in values for (text,) in distinct])
        if not (meets & fits[group]).any():
            hint = suggest(
                wanted, (distinct[i][0] for i in np.unique(group[meets]) if distinct[i][0])
            )
            raise UsageError(f"No setting has {' '.join(words[: len(keys)])}. {hint}")
        meets &= fits[group]
    return meets, keys


def find_key(name: str, settings: list[Keys]) -> str:
    """A parameter may go without its group, where only one group has it."""
    keys = key_columns(settings)
    found = [name] if name in keys else [key for key in keys if key.partition(".")[2] == name]
    if len(found) != 1:
        raise UsageError(f"There is no key {name!r}. {suggest(name, found or [*keys, RESULT])}")
    return found[0]


def find_metrics(names: Names, known: Sequence[str]) -> list[str]:
    """A metric without its side is the validation rows'."""
    found = [name if name in known else f"valid_{name}" for name in _listed(names)]
    for name, metric in zip(_listed(names), found, strict=True):
        if metric not in known:
            raise UsageError(f"There are no scores for the metric {name!r}. {suggest(name, known)}")
    return list(dict.fromkeys(found))


def _listed(names: Names) -> list[str]:
    texts = [names] if isinstance(names, str) else names or ()
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def _value(text: str) -> object:
    return text if (number := as_number(text)) is None else number


def _pooled(results: Sequence[Result], is_apart: bool) -> Runs:
    names = [result.folder.name for result in results]
    names = names if len(set(names)) == len(names) else [str(result.folder) for result in results]
    names = names if len(set(names)) == len(names) else [str(i + 1) for i in range(len(names))]
    settings = [
        keys | ({RESULT: name} if is_apart else {})
        for name, result in zip(names, results, strict=True)
        for keys in result.scores.settings
    ]
    for key in key_columns(settings):  # a spreadsheet may have respelled one result's numbers
        spelled = canonical(pd.Series([s.get(key, "") for s in settings], name=key, dtype=object))
        for setting, text in zip(settings, spelled.tolist(), strict=True):
            setting.update({key: text} if text else {})
    parts = [result.scores for result in results]
    starts = np.cumsum([0, *(len(part.settings) for part in parts)])
    metrics = dict.fromkeys(name for part in parts for name in part.scores)
    whole = Runs(
        settings,
        np.concatenate([part.setting + start for part, start in zip(parts, starts, strict=False)]),
        np.concatenate([part.seed for part in parts]),
        {name: np.concatenate([part.values(name) for part in parts]) for name in metrics},
    )
    distinct, places = grouped(settings, key_columns(settings)[1:])
    try:
        merged = renumbered(whole, places, len(distinct), "")
    except UsageError as error:
        raise UsageError(
            "These results give one trial two different scores. To set them side by side, use the "
            f"key `{RESULT}`, as in --cols {RESULT}."
        ) from error
    return replace(merged, settings=[settings[i] for i in np.unique(places, return_index=True)[1]])
