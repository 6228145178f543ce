"""A sweep in the terminal: its plan, and its result."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from leakbench._utils.wording import counted
from leakbench.report.console import number, plain, say, show_table, with_error
from leakbench.report.summary import summary_sheet
from leakbench.results import Cell, Failure, Figure, PublishedTable, Result, Verdict
from leakbench.results.cells import parameter_text
from leakbench.results.runs import Keys, Runs, describe, varying
from leakbench.sweep.plan.catalog import CONFIG_GROUPS, Catalog
from leakbench.sweep.sweep import Sweep

MAX_ROWS_SHOWN = 100
_COLOURS: dict[str, str] = {Verdict.CLOSE: "yellow", Verdict.DIFFERS: "bold red"}


def show_options(catalog: Catalog) -> None:
    for group in CONFIG_GROUPS:
        rows = [[name, catalog.description(group, name)] for name in catalog.options(group)]
        show_table("", [f"{group}=", ""], rows, names=2, wraps=True)


def show_reading_notes(sweep: Sweep) -> None:
    names = {entry.setting.data.identity: entry.setting.data.name for entry in sweep.plan.entries}
    for identity, table in sweep.tables.items():
        for note in table.notes:
            say(f"data={names[identity]}: {note}", stderr=True)


def show_plan(sweep: Sweep) -> None:
    for entry in sweep.plan.entries:
        say(f"{entry.experiment}: {entry.arm}, seed={_seeds(entry.seeds)}", "bold")
        keys = sweep.naming.keys(entry)
        for group, part in entry.setting.parts.items():
            own = describe(keys, (key for key in keys if key.split(".")[0] == group))
            say(f"  {own}  ({part.target})")
    _show_skipped(sweep.plan.skipped)
    trials, settings = sweep.plan.trials, len(sweep.plan.entries)
    say(f"{counted(trials, 'trial')} in {counted(settings, 'setting')}. Nothing was run.")


def show_result(result: Result) -> None:
    for table in result.tables.values():
        _show_published(table)
    runs = result.scores
    rest = [i for i, keys in enumerate(runs.settings) if keys["experiment"] not in result.tables]
    if rest:
        _show_summary(runs, rest)
    if result.figures:
        _show_verdicts(result.figures)
    show_ending(result)


def show_ending(result: Result) -> None:
    _show_skipped(result.skipped)
    _show_failures(result.failures, result.scores.settings)
    cached = f", {result.cached:,} from the cache" if result.cached else ""
    say(f"{counted(len(result.scores), 'trial')}{cached}. Results: {result.folder}")


def _show_summary(runs: Runs, places: list[int]) -> None:
    wanted = ("train_auc", "valid_auc", "train_rmse", "valid_rmse")
    (header, rows), names = summary_sheet(runs, places, wanted, MAX_ROWS_SHOWN)
    fixed = (key for key in ("data", "encoder", "model") if key not in header)
    shared = describe(runs.settings[places[0]], fixed)
    title = f"{shared}: mean ± standard error" if shared else "Mean ± standard error"
    show_table(title, [*short_names(header[:names]), *header[names:]], rows, names)
    if len(places) > MAX_ROWS_SHOWN:
        say(f"summary.csv has {len(places) - MAX_ROWS_SHOWN:,} more settings.")


def short_names(keys: Sequence[str]) -> list[str]:
    """Parameters without their group, where that leaves no doubt."""
    short = [key.partition(".")[2] or key for key in keys]
    return [name if short.count(name) == 1 else key for name, key in zip(short, keys, strict=True)]


def _show_published(table: PublishedTable) -> None:
    if table.values:
        rows = zip(*table.values.values(), strict=True)
        texts = [[number(v) if isinstance(v, float) else str(v) for v in row] for row in rows]
        show_table("Toy: encoded values", list(table.values), texts)
    columns, lines = table.columns, []
    for label, cells in list(table.rows.items())[:MAX_ROWS_SHOWN]:
        row = [cells.get(name) for name in columns]
        if len(columns) <= 2:
            lines.append([*label, *(part for cell in row for part in _parts(cell))])
            continue
        # Four columns of three parts each would not fit a terminal side by side.
        stacked = zip(*(_parts(cell) for cell in row), strict=True)
        for kind, parts in zip(("published", "reproduced", ""), stacked, strict=True):
            if any(parts):
                lines.append([*label, kind, *parts])
                label = ("",) * len(label)
    if len(columns) <= 2:
        header = [part for name in columns for part in (f"{name}\npublished", "reproduced", "")]
        show_table(table.title, [*table.labels, *header], lines, len(table.labels))
    else:
        header = ["\n".join(name.rsplit(" ", 1)) for name in columns]
        show_table(table.title, [*table.labels, "", *header], lines, len(table.labels))


def _parts(cell: Cell | None) -> tuple[str | Text, ...]:
    """The published figure, the reproduced one, and the verdict."""
    if cell is None:
        return "", "", ""
    verdict = plain(cell.verdict, _COLOURS.get(cell.verdict, "green"))
    return cell.published, with_error(cell.mean, cell.stderr, cell.digits), verdict


def _show_verdicts(figures: list[Figure]) -> None:
    counts = Counter(figure.verdict for figure in figures)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    say(f"{counted(len(figures), 'published figure')}: {tally}.", "bold")
    for reason, count in Counter(f.why_not_judged for f in figures if f.why_not_judged).items():
        say(f"Not judged ({count}): {reason}.")


def _show_skipped(skipped: dict[str, str]) -> None:
    for pair, reason in skipped.items():
        say(f"Skipped {pair}: {reason}.", "yellow")


def _show_failures(failures: list[Failure], finished: list[Keys]) -> None:
    swept = varying([*finished, *(failure.keys for failure in failures)]) if failures else []
    shown = dict.fromkeys(["data", "encoder", "model", *swept])
    seeds: dict[tuple[str, str], list[int]] = {}
    for failure in failures:
        seeds.setdefault((describe(failure.keys, shown), failure.cause), []).append(failure.seed)
    for (setting, cause), failed in list(seeds.items())[:10]:
        say(f"Failed: {setting} seed={_seeds(failed)}\n  {cause}", "red", stderr=True)
    if failures:
        say(f"{counted(len(failures), 'trial')} failed; see failures.csv.", "bold red", stderr=True)


def _seeds(seeds: Sequence[int]) -> str:
    if len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1:
        return f"range({seeds[0]},{seeds[-1] + 1})"
    return parameter_text(list(seeds)).strip("[]")
