"""One function a command. Each imports what it needs, so that none waits for another's."""

import json
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

REPORT_FILES = ("report.html", "figures/*.png")  # a figure takes any name that is free
_READING = ("target", "categorical", "numeric", "drop", "task", "above", "decimal", "dates")


def reproduce_command(arguments: Namespace) -> int:
    from leakbench.sweep.sweep import ARTICLE

    return run_command(arguments, ARTICLE, "article")


def run_command(arguments: Namespace, experiments: Sequence[str] = (), name: str = "") -> int:
    from leakbench.report.console import progress_bar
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
        report_command(Namespace(folder=result.folder))
    return 0 if result.ok else 1


def rank_command(arguments: Namespace) -> int:
    from leakbench.report.console import progress_bar, say
    from leakbench.report.ranking import save_ranking, show_ranking, show_understanding
    from leakbench.report.sweep import show_ending, show_plan
    from leakbench.sweep.rank import open_ranking, rank_result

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
        ranking = rank_result(result, data)
        code = save_ranking(ranking, result, data)
    show_ranking(ranking)
    show_ending(result)
    report_command(Namespace(folder=result.folder))
    if code:
        say(f"\n```python\n{code}```")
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
    from leakbench.report.console import say
    from leakbench.report.page import write_report

    say(f"Report: {write_report(arguments.folder)}")
    return 0


def cache_command(arguments: Namespace) -> int:
    from leakbench.report.console import say
    from leakbench.sweep.cache import Cache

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
    from leakbench.sweep.catalog import Catalog

    show_options(Catalog(arguments.config_dir))
    return 0


def _options(arguments: Namespace) -> Any:
    from leakbench.sweep.execution import Options

    return Options(
        arguments.out, arguments.jobs, not arguments.no_cache, arguments.config_dir, arguments.dask
    )
