"""Get an outcome for every trial of a plan."""

import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from leakbench.data.dataset import Dataset
from leakbench.errors import UsageError, cause_of
from leakbench.limits import Between
from leakbench.sweep import environment
from leakbench.sweep.cache import Cache
from leakbench.sweep.keys import Keys
from leakbench.sweep.plan import Entry, Plan
from leakbench.sweep.plugins import Plugins, is_plugin
from leakbench.sweep.worker import Outcome, Trial
from leakbench.trial import draw

Progress = Callable[[int, int], None]
"""Called with the number of trials done, and their total."""


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    jobs: int | None = None
    cache: bool = True
    config_dir: Path | None = None
    dask: str | None = None

    def __post_init__(self) -> None:
        Between(1, whole=True, or_none=True).check("--jobs", self.jobs)


def read_tables(plan: Plan) -> dict[str, Dataset]:
    """The data that no seed changes, by its component's identity."""
    tables = {}
    for data in {e.setting.data.identity: e.setting.data for e in plan.entries}.values():
        try:
            with redirect_stdout(sys.stderr):
                if not data.takes_seed():
                    tables[data.identity] = draw(data, 0)
        except UsageError:
            raise
        except (Exception, SystemExit) as error:  # a user's own generator
            raise UsageError(f"data={data.name}: {cause_of(error)}") from error
    # Splitting is cheap, and one that cannot work would otherwise fail every trial.
    pairs = {(e.setting.data.identity, e.setting.split.identity): e for e in plan.entries}
    for (identity, _), entry in pairs.items():
        if identity in tables and entry.setting.split.is_builtin:
            entry.setting.split.build(entry.seeds[0], tables[identity])
    return tables


def execute(
    plan: Plan, tables: dict[str, Dataset], plugins: Plugins, options: Options, progress: Progress
) -> list[list[Outcome]]:
    """For each entry, the outcome of each seed. A trial that stands twice is fitted once."""
    trials, places = _distinct_trials(plan.entries, tables)
    fitting = partial(_fitting, plugins, options, _generation(trials))
    keys: list[bytes | None] = [None] * len(trials)
    if options.cache:
        keys = list(map(Keys(plugins, _hash_drawn_data(trials, fitting)), trials))
    with closing(Cache()) as cache:
        known = cache.get([key for key in keys if key]) if options.cache else {}
        outcomes = {i: known[key] for i, key in enumerate(keys) if key and key in known}
        missing = [i for i in range(len(trials)) if i not in outcomes]
        if missing:
            progress(len(outcomes), len(trials))
            with fitting([trials[i] for i in missing]) as batches:
                for batch in batches:
                    finished = {missing[position]: outcome for position, outcome in batch}
                    outcomes |= finished
                    scored = [
                        (key, o) for i, o in finished.items() if o.scores and (key := keys[i])
                    ]
                    if scored:
                        cache.put(scored)
                    progress(len(outcomes), len(trials))
    return [[outcomes[place] for place in row] for row in places]


def _hash_drawn_data(
    trials: list[Trial], fitting: Callable[..., Any]
) -> dict[tuple[str, int], str | None]:
    """A user's generator may take its rows from anywhere, so only the rows themselves tell."""
    draws = {
        (trial.setting.data.identity, trial.seed): trial._replace(only_hash_data=True)
        for trial in trials
        if trial.table is None and not trial.setting.data.is_builtin
    }
    if not draws:
        return {}
    with fitting(list(draws.values())) as batches:
        outcomes = dict(pair for batch in batches for pair in batch)
    return {which: outcomes[i].data_digest for i, which in enumerate(draws)}


@contextmanager
def _fitting(
    plugins: Plugins, options: Options, generation: str, trials: list[Trial]
) -> Iterator[Iterator[list[tuple[int, Outcome]]]]:
    """Batches of outcomes. Leaving early stops the workers."""
    from leakbench.sweep.runner import LocalWorkers, run_trials

    with ExitStack() as stack:
        workers: object
        if options.dask:
            from leakbench.sweep.cluster import connect

            workers = stack.enter_context(connect(options.dask, options.jobs, plugins))
        else:
            workers = LocalWorkers(options.jobs, generation)
        yield stack.enter_context(closing(run_trials(trials, workers)))


def _distinct_trials(
    entries: list[Entry], tables: dict[str, Dataset]
) -> tuple[list[Trial], list[list[int]]]:
    trials: list[Trial] = []
    known: dict[tuple[str, ...], dict[int, int]] = {}
    places = []
    for entry in entries:
        by_seed = known.setdefault(entry.setting.identity, {})
        for seed in (seed for seed in entry.seeds if seed not in by_seed):
            by_seed[seed] = len(trials)
            trials.append(Trial(entry.setting, seed, tables.get(entry.setting.data.identity)))
        places.append([by_seed[seed] for seed in entry.seeds])
    return trials, places


def _generation(trials: list[Trial]) -> str:
    """Idle workers hold the code that they imported, so they serve only while that is current."""
    parts = {part for s in {trial.setting for trial in trials} for part in s.parts.values()}
    if any(map(is_plugin, parts)):
        return uuid.uuid4().hex
    return repr(environment.signature())
