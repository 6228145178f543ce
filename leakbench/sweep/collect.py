"""From a plan's outcomes to its scores and its manifest."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from leakbench._utils.errors import UsageError
from leakbench.data.dataset import Dataset
from leakbench.results import Failure, Keys, Runs
from leakbench.results.naming import Naming, without_folders
from leakbench.sweep import environment
from leakbench.sweep.cache.dependencies import digests
from leakbench.sweep.plan.plan import Plan
from leakbench.sweep.plugins import Plugins
from leakbench.trial import Component, Entry, Outcome
from leakbench.trial.component import Traits

_USUAL_ORDER = ("auc", "logloss", "accuracy", "rmse", "r2")


class Collected(NamedTuple):
    entries: list[Entry]
    """With the seeds that gave scores."""
    scores: Runs
    times: Runs
    failures: list[Failure]


def collect(plan: Plan, outcomes: list[list[Outcome | None]], naming: Naming) -> Collected:
    """A pair that proved unable to work is added to the plan's skipped ones."""
    entries, finished, failures = [], [], []
    for entry, row in zip(plan.entries, outcomes, strict=True):
        seeds = []
        for seed, outcome in zip(entry.seeds, row, strict=True):
            if outcome and outcome.failure:
                failures.append(Failure(naming.keys(entry), seed, outcome.failure))
            elif outcome and outcome.skip:
                plan.skipped[entry.setting.pair] = outcome.skip
            elif outcome:
                seeds.append(seed)
                finished.append(outcome)
        if seeds:
            entries.append(replace(entry, seeds=tuple(seeds)))
    if not finished and not failures:
        raise UsageError(plan.why_empty())

    times = Runs(
        [naming.keys(entry) for entry in entries],
        np.repeat(np.arange(len(entries)), np.array([len(e.seeds) for e in entries], int)),
        np.array([seed for entry in entries for seed in entry.seeds], np.intp),
        {
            key: np.array([getattr(o, key) for o in finished], float)
            for key in ("seconds", "cached")
        },
    )
    names = _columns({name for o in finished for name in o.scores}, plan.entries[0].setting.metrics)
    scores = {name: np.array([o.scores.get(name, math.nan) for o in finished]) for name in names}
    return Collected(entries, replace(times, scores=scores), times, failures)


def _columns(scored: set[str], metrics: Sequence[Component]) -> list[str]:
    """Both sides of each metric, as they were asked for; then any others, and `overlap` last."""
    asked = (n for m in metrics for n in (_USUAL_ORDER if m.name == "default" else [m.name]))
    pairs = [f"{side}_{n}" for n in asked if f"train_{n}" in scored for side in ("train", "valid")]
    return list(dict.fromkeys([*pairs, *sorted(scored, key=lambda n: (n == "overlap", n))]))


def describe_run(
    plan: Plan, command: Sequence[str], naming: Naming, tables: dict[str, Dataset], plugins: Plugins
) -> dict[str, Any]:
    """The manifest's account of what ran, from which it can be run again."""
    config: dict[str, dict[str, dict[str, Any]]] = {}
    for part, group in plan.components.items():
        variants = config.setdefault(group, {}).setdefault(part.name, {})
        variants[part.identity] = variants.get(part.identity) or _config(part, naming)
    by_data = {entry.setting.data.identity: entry for entry in plan.entries}
    return {
        "command": shlex.join(["leakbench", *map(without_folders, command)]),
        "skipped": plan.skipped,
        "platform": environment.machine(),
        "versions": environment.versions(),
        "data_hashes": {data_label(naming.keys(by_data[i])): t.digest for i, t in tables.items()},
        "plugin_hashes": plugin_hashes(plan, plugins),
        "config": {
            group: {name: list(variants.values()) for name, variants in options.items()}
            for group, options in config.items()
        },
    }


def data_label(keys: Keys) -> str:
    return " ".join(f"{key}={value}" for key, value in keys.items() if key.split(".")[0] == "data")


def plugin_hashes(plan: Plan, plugins: Plugins) -> dict[str, str]:
    """Of each of the user's own modules, and of each file that a config names."""
    distinct = {part.identity: part for part in plan.components}.values()
    files = {path: found for part in distinct for path, found in digests(part).items() if found}
    return plugins.own_sources() | {without_folders(path): found for path, found in files.items()}


def _config(part: Component, naming: Naming) -> dict[str, Any]:
    traits = {} if part.traits == Traits() else asdict(part.traits)
    given = {f"_{name}_": value for name, value in traits.items() if value != getattr(Traits, name)}
    return {"_target_": part.target, **naming.shortened(part.params | given)}
