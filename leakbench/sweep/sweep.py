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

from leakbench.data.dataset import Dataset
from leakbench.errors import UsageError
from leakbench.results import folder
from leakbench.results.cells import csv_text
from leakbench.results.published import published_csv
from leakbench.results.runs import Runs, key_columns
from leakbench.sweep import environment
from leakbench.sweep.catalog import BUILT_IN, Catalog
from leakbench.sweep.dependencies import existing_file, possible_paths
from leakbench.sweep.execution import Options, Progress, execute
from leakbench.sweep.figures import against_published, read_figures
from leakbench.sweep.naming import Naming, without_folders
from leakbench.sweep.plan import Entry, Planner, pair_name
from leakbench.sweep.plugins import Plugins
from leakbench.sweep.result import Failure, Result
from leakbench.sweep.tables import Tables
from leakbench.sweep.worker import Outcome

ARTICLE = ("toy", "noise", "signal")
_FILES = ("runs.csv", "summary.csv", "timings.csv", "failures.csv")
_METRIC_ORDER = ("auc", "logloss", "accuracy", "rmse", "r2")


@contextmanager
def open_sweep(
    overrides: str | Sequence[str],
    options: Options,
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
        options: Options,
        experiments: Sequence[str],
        literals: dict[str, Any] | None,
        plugins: Plugins,
    ) -> None:
        self._options, self._plugins = options, plugins
        self._tables = Tables()
        catalog = Catalog(options.config_dir)
        planner = Planner(catalog, plugins, self._tables)
        self.plan = planner.plan(overrides, experiments, literals)
        self.naming = Naming(self.plan.entries)
        self._expected = []
        for name, source in self.plan.sources.items():
            # A user's file may shadow a packaged config, and so change a figure's setting.
            packaged = catalog.file("experiment", name).is_relative_to(BUILT_IN)
            may_be_shadowed = packaged and options.config_dir
            original = Planner(Catalog(), plugins, self._tables) if may_be_shadowed else planner
            self._expected += read_figures(original.plan(source.at, [name]))

    @cached_property
    def tables(self) -> dict[str, Dataset]:
        """By their component's identity. Read on first use, so that a dry run downloads nothing."""
        tables, entries = {}, self.plan.entries
        for entry in {
            (e.setting.data.identity, e.setting.split.identity): e for e in entries
        }.values():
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
        outcomes = execute(self.plan, self.tables, self._plugins, self._options, progress)
        entries, finished, failures = self._sort_out(outcomes)
        runs = self._runs(entries, finished)
        figures, tables = against_published(self.plan, self._expected, entries, runs, self.tables)

        files = {f"{name}.csv": table.to_csv() for name, table in tables.items()}
        files |= {"runs.csv": runs.to_csv(), "summary.csv": runs.summary_csv()}
        files["timings.csv"] = runs.to_csv(
            {
                "seconds": [f"{outcome.seconds:.4f}" for outcome in finished],
                "cached": [str(outcome.cached).lower() for outcome in finished],
            }
        )
        if figures:
            files["published.csv"] = published_csv(figures)
        if failures:
            files["failures.csv"] = _failures_csv(failures)
        manifest = self._manifest(command, len(runs), len(failures))
        out = self._write(files, manifest, name or "-".join(self.plan.experiments)[:60], progress)
        cached = sum(outcome.cached for outcome in finished)
        seconds = [outcome.seconds for outcome in finished]
        skipped = self.plan.skipped
        return Result(
            out, entries, runs, seconds, failures, skipped, figures, tables, cached, files
        )

    def _write(
        self, files: dict[str, str], manifest: dict[str, Any], name: str, progress: Progress
    ) -> Path:
        """Into --out, or else into a new folder: neither result is lost for the other."""
        out = self._options.out
        if out and not manifest["trials"] and (out / "runs.csv").exists():
            progress.note(f"Every trial failed, so the result in {out} stays as it was.")
            out = None
        destination = out or folder.new_folder(name)
        try:
            kept = folder.write_results(destination, files, manifest)
        except (UsageError, OSError) as error:
            if not out:
                raise
            folder.write_results(spare := folder.new_folder(name), files, manifest)
            raise UsageError(
                f"{out} stays as it was, and the result is in {spare}: {error}"
            ) from error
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
                    self.plan.skipped[pair_name(entry.setting)] = outcome.skip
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
            if _rank(name)[0] < len(_METRIC_ORDER)
        }
        return Runs(
            [self.naming.keys(entry) for entry in entries],
            np.repeat(np.arange(len(entries)), np.array([len(e.seeds) for e in entries], int)),
            np.array([seed for entry in entries for seed in entry.seeds], np.int64),
            {
                name: np.array([outcome.scores.get(name, math.nan) for outcome in finished])
                for name in sorted(names, key=_rank)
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


def _rank(score: str) -> tuple[int, bool, str]:
    """The tasks' own metrics first, then any others, and `overlap` last."""
    metric = score.partition("_")[2]
    return (*_METRIC_ORDER, metric).index(metric), not metric, score


def _failures_csv(failures: list[Failure]) -> str:
    keys = key_columns(failure.keys for failure in failures)
    rows = ([*(f.keys.get(key, "") for key in keys), f.seed, f.cause] for f in failures)
    return csv_text([*keys, "seed", "cause"], rows)
