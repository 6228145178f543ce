"""The commands that read results. Each imports what it needs, so that none waits for another's."""

import sys
from argparse import Namespace

from leakbench._utils.errors import UsageError
from leakbench.analysis.selection import Selection, select
from leakbench.report.console import say
from leakbench.results.loading import load, load_scores


def compare_command(arguments: Namespace) -> int:
    from leakbench.analysis.compare import compare
    from leakbench.report.comparison import show_comparison

    options = ("tolerance", "test", "shared", "baseline", "metric")
    comparison = compare(*arguments.results, **{name: getattr(arguments, name) for name in options})
    if len(arguments.results) > 2:
        letters = zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", arguments.results, strict=False)
        comparison.notes.insert(0, f"{'; '.join(f'{a} is {b}' for a, b in letters)}.")
    show_comparison(comparison, arguments.format)
    return 0 if comparison.same else 1


def table_command(arguments: Namespace) -> int:
    from leakbench.analysis.pivot import pivot
    from leakbench.analysis.ranks import rank_over_data
    from leakbench.report import tables
    from leakbench.report.formats import MAX_ROWS_SHOWN, show_grid

    named, form = [arguments.rows, arguments.cols], arguments.format
    selection = _selection(arguments, named)
    if arguments.ranks:
        keys = [key for names in named for key in selection.keys(names)]
        ranks = rank_over_data(selection, keys, arguments.metric, arguments.best)
        if form == "csv":
            sys.stdout.write(tables.ranks_sheet(ranks).csv())
        else:
            show_grid(tables.ranks_grid(ranks), form)
        return 0
    table = pivot(selection, arguments.rows, arguments.cols, arguments.metric, arguments.best)
    if form == "csv":
        sys.stdout.write(tables.pivot_sheet(table).csv())
    else:
        most = MAX_ROWS_SHOWN if form == "table" else None
        show_grid(tables.pivot_grid(table, arguments.digits, most), form)
    return 0


def plot_command(arguments: Namespace) -> int:
    form = arguments.out.suffix.lower().lstrip(".")
    if form not in ("pdf", "svg", "png"):
        raise UsageError(f"--out must end in .pdf, .svg or .png, unlike {arguments.out}.")
    from leakbench.report.charts import chosen_chart

    named = [arguments.x, arguments.hue, arguments.facet]
    selection = _selection(arguments, named)
    chart = chosen_chart(selection, arguments.x, arguments.hue, arguments.facet, arguments.metric)
    from leakbench.report.figures import MAKER, saved, style
    from leakbench.report.plots import draw_chart
    from leakbench.results.folder import write_lone_file

    with style():
        write_lone_file(arguments.out, saved(draw_chart(chart), form), MAKER.encode())
    say(f"Figure: {arguments.out}. Its bands and bars are 95% intervals over seeds.")
    return 0


def report_command(arguments: Namespace) -> int:
    from leakbench.report.page import write_report

    say(f"Report: {write_report(load(arguments.folder))}")
    return 0


def _selection(arguments: Namespace, named: list[str]) -> Selection:
    results = list(map(load_scores, arguments.results))
    for line in filter(None, (result.shortfall for result in results)):
        say(line, "yellow", stderr=True)
    return select(results, arguments.where, named)
