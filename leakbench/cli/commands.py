"""One function a command. Each imports what it needs, so that none waits for another's."""

import json
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leakbench.results import Result
    from leakbench.sweep.execute.execution import RunOptions

REPORT_FILES = ("report.html", "figures/*.png")  # a figure takes any name that is free
_READING = ("target", "categorical", "numeric", "drop", "task", "above", "decimal", "dates")


def reproduce_command(arguments: Namespace) -> int:
    from leakbench.sweep.sweep import ARTICLE

    return run_command(arguments, ARTICLE, "article")


def run_command(arguments: Namespace, experiments: Sequence[str] = (), name: str = "") -> int:
    from leakbench.report.progress import progress_bar
    from leakbench.report.sweep import show_plan, show_reading_notes, show_result
    from leakbench.sweep.sweep import open_sweep

    with open_sweep(arguments.overrides, _options(arguments), experiments) as sweep:
        if arguments.dry_run:
            show_plan(sweep)
            return 0
        sweep.check_out(REPORT_FILES if arguments.report else ())
        show_reading_notes(sweep)
        with progress_bar() as progress:
            result = sweep.run(arguments.words, progress, name)
    show_result(result)
    if arguments.report and len(result.scores):
        _report(result)
    return 0 if result.ok else 1


def rank_command(arguments: Namespace) -> int:
    from leakbench.ranking.run import add_ranking, open_ranking
    from leakbench.report.console import say
    from leakbench.report.progress import progress_bar
    from leakbench.report.ranking import show_ranking, show_understanding
    from leakbench.report.sweep import show_ending, show_plan

    reading = {name: getattr(arguments, name) for name in ("path", *_READING, "group", "time")}
    with open_ranking(reading, arguments.overrides, _options(arguments)) as (sweep, data):
        show_understanding(data, sweep.plan.entries[0])
        if arguments.dry_run:
            show_plan(sweep)
            return 0
        sweep.check_out([*REPORT_FILES, "ranking.csv", "pipeline.py"])
        with progress_bar() as progress:
            result = sweep.run(arguments.words, progress)
        if not len(result.scores):
            show_ending(result)
            return 1
        result = add_ranking(sweep, result, data)
    assert result.ranking
    show_ranking(result.ranking)
    show_ending(result)
    _report(result)
    if result.ranking.pipeline:
        say(f"\n```python\n{result.ranking.pipeline}```")
    return 0 if result.ok else 1


def audit_command(arguments: Namespace) -> int:
    from leakbench.cli.subjects import find_subject, read_rows
    from leakbench.leaks.audit import audit
    from leakbench.report.console import say

    rows = read_rows(arguments.data, {name: getattr(arguments, name) for name in _READING})
    with find_subject(arguments.subject, arguments.config_dir) as subject:
        report = audit(subject, **rows, threshold=arguments.threshold, seed=arguments.seed)
    say(json.dumps(report.to_dict(), indent=1) if arguments.json else report)
    return 1 if report.leaks else 0


def compare_command(arguments: Namespace) -> int:
    from leakbench.report.comparison import show_comparison
    from leakbench.results.compare import compare

    comparison = compare(arguments.a, arguments.b, arguments.tolerance, arguments.test)
    show_comparison(comparison, arguments.format)
    return 0 if comparison.same else 1


def report_command(arguments: Namespace) -> int:
    from leakbench.results.loading import load

    _report(load(arguments.folder))
    return 0


def cache_command(arguments: Namespace) -> int:
    from leakbench.report.console import say
    from leakbench.sweep.cache.store import Cache

    cache = Cache()
    trials, size = cache.size()
    if arguments.action == "clear":
        cache.clear()
    done = "Removed " if arguments.action == "clear" else ""
    say(f"{done}{trials:,} trials, {size / 1e6:.1f} MB: {cache.path}")
    cache.close()
    return 0


def list_command(arguments: Namespace) -> int:
    from leakbench.report.sweep import show_options
    from leakbench.sweep.plan.catalog import Catalog

    show_options(Catalog(arguments.config_dir))
    return 0


def _report(result: "Result") -> None:
    from leakbench.report.console import say
    from leakbench.report.page import write_report

    say(f"Report: {write_report(result)}")


def _options(arguments: Namespace) -> "RunOptions":
    from leakbench.sweep.execute.execution import RunOptions

    return RunOptions(
        arguments.out, arguments.jobs, not arguments.no_cache, arguments.config_dir, arguments.dask
    )
