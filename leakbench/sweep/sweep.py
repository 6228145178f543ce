"""A sweep from its overrides to its result folder."""

import math
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from leakbench._utils.errors import UsageError
from leakbench.data.dataset import Dataset
from leakbench.published.locate import against_published, read_figures
from leakbench.results import Failure, Figure, Result, Runs, folder
from leakbench.results.naming import Naming, without_folders
from leakbench.sweep import environment
from leakbench.sweep.cache.dependencies import existing_file, possible_paths
from leakbench.sweep.execute.execution import Progress, RunOptions, execute
from leakbench.sweep.plan.catalog import BUILT_IN, Catalog
from leakbench.sweep.plan.planner import Planner
from leakbench.sweep.plan.tables import Tables
from leakbench.sweep.plugins import Plugins
from leakbench.trial import Entry, Outcome

ARTICLE = ("toy", "noise", "signal")
_FILES = ("runs.csv", "summary.csv", "timings.csv", "failures.csv")
_TIMES = ("seconds", "cached")
_METRIC_ORDER = ("auc", "logloss", "accuracy", "rmse", "r2")


@contextmanager
def open_sweep(
    overrides: str | Sequence[str],
    options: RunOptions,
    experiments: Sequence[str] = (),
    literals: dict[str, Any] | None = None,
) -> Iterator["Sweep"]:
    with Plugins(options.config_dir) as plugins:
        yield Sweep(overrides, options, experiments, literals, plugins)


class Sweep:
    """Planned and checked on creation, so that bad input is refused before any fit."""

    def __init__(
        self,
        overrides: str | Sequence[str],
        options: RunOptions,
        experiments: Sequence[str],
        literals: dict[str, Any] | None,
        plugins: Plugins,
    ) -> None:
        self._options, self.plugins = options, plugins
        self._tables = Tables()
        catalog = Catalog(options.config_dir)
        planner = Planner(catalog, plugins, self._tables)
        self.plan = planner.plan(overrides, experiments, literals)
        self.naming = Naming(self.plan.entries)
        self._expected: list[tuple[Entry, Figure]] = []
        for name, source in self.plan.sources.items():
            # A user's file may shadow a packaged config, and so change a figure's setting.
            packaged = catalog.file("experiment", name).is_relative_to(BUILT_IN)
            may_be_shadowed = packaged and options.config_dir
            original = Planner(Catalog(), plugins, self._tables) if may_be_shadowed else planner
            self._expected += read_figures(source, original.plan(source.at, [name]).entries)

    @cached_property
    def tables(self) -> dict[str, Dataset]:
        """By their component's identity. Read on first use, so that a dry run downloads nothing."""
        tables = {}
        for entry in {e.setting.identity[:2]: e for e in self.plan.entries}.values():
            if (table := self._tables.get(entry.setting.data)) is not None:
                tables[entry.setting.data.identity] = table
                # Splitting is cheap, and one that cannot work would otherwise fail every trial.
                if entry.setting.split.is_builtin:
                    entry.setting.split.build(entry.seeds[0], table)
        return tables

    def check_out(self, later: Sequence[str] = ()) -> None:
        """Find out before the fits whether the result, and files added `later`, can be written."""
        if self._options.out is None:
            folder.check_writable(folder.RUNS)
            return
        published = [f"{name}.csv" for name in self.plan.sources]
        names = [*_FILES, *later, *published, *["published.csv"] * bool(published)]
        parts = {part for entry in self.plan.entries for part in entry.setting.parts.values()}
        texts = {text for part in parts for text in possible_paths(part)}
        folder.check_replaceable(
            self._options.out, names, [*filter(None, map(existing_file, texts))]
        )

    def run(self, command: Sequence[str], progress: Progress, name: str = "") -> Result:
        """Fit every trial and write the result folder. `command` goes into its manifest."""
        outcomes = execute(self.plan, self.tables, self.plugins, self._options, progress)
        entries, finished, failures = self._sort_out(outcomes)
        runs, sources = self._runs(entries, finished), self.plan.sources
        measured = {name: np.array([getattr(o, name) for o in finished], float) for name in _TIMES}
        figures, tables = against_published(sources, self._expected, entries, runs, self.tables)
        manifest = self._manifest(command, len(runs), len(failures))
        result = Result(
            Path(), manifest, runs, replace(runs, scores=measured), failures, figures, tables
        )
        name = name or "-".join(self.plan.experiments)[:60]
        return replace(result, folder=self._write(result, name, progress))

    def entries_of(self, runs: Runs) -> list[Entry]:
        """What was run for each setting of a result."""
        by_keys = {frozenset(self.naming.keys(entry).items()): entry for entry in self.plan.entries}
        return [by_keys[frozenset(keys.items())] for keys in runs.settings]

    def _write(self, result: Result, name: str, progress: Progress) -> Path:
        """Into --out, or else into a new folder: neither result is lost for the other."""
        out, files = self._options.out, result.files()
        if out and not len(result.scores) and (out / "runs.csv").exists():
            progress.note(f"Every trial failed, so the result in {out} stays as it was.")
            out = None
        destination = out or folder.new_folder(name)
        try:
            kept = folder.write_results(destination, files, result.manifest)
        except (UsageError, OSError) as error:
            if not out:
                raise
            folder.write_results(spare := folder.new_folder(name), files, result.manifest)
            message = f"{out} stays as it was, and the result is in {spare}: {error}"
            raise UsageError(message) from error
        if kept:
            progress.note(f"The earlier files had no hashes to show edits, so {kept} keeps them.")
        return destination

    def _sort_out(
        self, outcomes: list[list[Outcome]]
    ) -> tuple[list[Entry], list[Outcome], list[Failure]]:
        """The entries with the seeds that gave scores, those outcomes, and the failures."""
        entries, finished, failures = [], [], []
        for entry, row in zip(self.plan.entries, outcomes, strict=True):
            seeds = []
            for seed, outcome in zip(entry.seeds, row, strict=True):
                if outcome.failure:
                    failures.append(Failure(self.naming.keys(entry), seed, outcome.failure))
                elif outcome.skip:
                    self.plan.skipped[entry.setting.pair] = outcome.skip
                else:
                    seeds.append(seed)
                    finished.append(outcome)
            if seeds:
                entries.append(replace(entry, seeds=tuple(seeds)))
        if not finished and not failures:
            raise UsageError(self.plan.why_empty())
        return entries, finished, failures

    def _runs(self, entries: list[Entry], finished: list[Outcome]) -> Runs:
        names = {name for outcome in finished for name in outcome.scores}
        names |= {
            name.replace("train_", "valid_")
            for name in names
            if _column_order(name)[0] < len(_METRIC_ORDER)
        }
        return Runs(
            [self.naming.keys(entry) for entry in entries],
            np.repeat(np.arange(len(entries)), np.array([len(e.seeds) for e in entries], int)),
            np.array([seed for entry in entries for seed in entry.seeds], np.int64),
            {
                name: np.array([outcome.scores.get(name, math.nan) for outcome in finished])
                for name in sorted(names, key=_column_order)
            },
        )

    def _manifest(self, command: Sequence[str], trials: int, failed: int) -> dict[str, Any]:
        config: dict[str, dict[str, Any]] = {}
        hashes = {}
        for entry in self.plan.entries:
            for group, part in entry.setting.parts.items():
                options = config.setdefault(group, {}).setdefault(part.name, {})
                options[part.identity] = options.get(part.identity) or self.naming.config(part)
        for entry in {entry.setting.data: entry for entry in self.plan.entries}.values():
            if table := self.tables.get(entry.setting.data.identity):
                keys = self.naming.keys(entry).items()
                label = " ".join(f"{k}={v}" for k, v in keys if k.split(".")[0] == "data")
                hashes[label] = table.digest
        return {
            "command": shlex.join(["leakbench", *map(without_folders, command)]),
            "trials": trials,
            "failed": failed,
            "skipped": self.plan.skipped,
            "platform": environment.machine(),
            "versions": environment.versions(),
            "data_hashes": hashes,
            "config": {
                group: {name: list(variants.values()) for name, variants in options.items()}
                for group, options in config.items()
            },
        }


def _column_order(score: str) -> tuple[int, bool, str]:
    """The tasks' own metrics first, then any others, and `overlap` last."""
    metric = score.partition("_")[2]
    return (*_METRIC_ORDER, metric).index(metric), not metric, score
