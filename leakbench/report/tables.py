"""Pivots and ranks as grids of text, and as CSV."""

import math

import numpy as np

from leakbench.analysis.pivot import BEST, TIED, Pivot
from leakbench.analysis.ranks import Ranks
from leakbench.report.console import number, with_margin
from leakbench.report.formats import Grid, marked
from leakbench.report.summary import short_names
from leakbench.results import Sheet
from leakbench.results.statistics import ALPHA


def pivot_grid(table: Pivot, digits: int = 3, most: int | None = None) -> Grid:
    rows = [[*names, *[""] * len(table.columns)] for names in table.rows]
    for (row, column), mean in table.cells.items():
        if most is None or row < most:
            text = marked(with_margin(mean.value, mean.margin, digits), mean.mark)
            rows[row][len(table.row_keys) + column] = text
    fewest, largest = table.seeds
    seeds = f"{fewest:,}" + f" to {largest:,}" * (largest > fewest)
    notes = [f"Mean {', '.join(table.directions)} over {seeds} seeds; ± is a 95% interval."]
    if any(mean.mark for mean in table.cells.values()):
        ends = {
            "highest" if higher else "lowest"
            for higher in table.directions.values()
            if higher is not None
        }
        notes.append(
            f"{{best}} marks the {ends.pop() if len(ends) == 1 else 'best'} on the same data, and "
            "{tied} those that cannot be told from it (t-tests by seed, at 5% over all pairs)."
        )
    for metric in (name for name, higher in table.directions.items() if higher is None):
        notes.append(f"To mark the best {metric}, say --best highest or --best lowest.")
    return Grid(
        [*short_names(table.row_keys), *_column_names(table)], rows, len(table.row_keys), notes
    )


def pivot_sheet(table: Pivot) -> Sheet:
    """Each column of means is followed by its interval and its mark."""
    rows = [
        [*names, *[math.nan, math.nan, math.nan, ""] * len(table.columns)] for names in table.rows
    ]
    for (row, column), (value, margin, mark) in table.cells.items():
        start = len(table.row_keys) + 4 * column
        rows[row][start : start + 4] = value, value - margin, value + margin, mark
    parts = ("", "_ci_low", "_ci_high", "_mark")
    return Sheet(
        [*table.row_keys, *(n + part for n in _column_names(table) for part in parts)], rows
    )


def _column_names(table: Pivot) -> list[str]:
    prefixes = [
        f"{n}=" if "." in k else ""
        for k, n in zip(table.column_keys, short_names(table.column_keys), strict=True)
    ]
    named = (zip([*prefixes, ""], values, strict=False) for values in table.columns)
    return [" ".join(prefix + value for prefix, value in pairs if value) for pairs in named]


def ranks_sheet(ranks: Ranks) -> Sheet:
    """Each contender, with the corrected p against each other one."""
    # Differences between two are trusted only where the test over all finds any.
    is_apart = (ranks.pairwise[0] < ALPHA) & (ranks.friedman < ALPHA)
    marks = np.where(ranks.mean_rank == ranks.mean_rank[0], BEST, np.where(is_apart, "", TIED))
    columns = zip(ranks.mean_rank.tolist(), ranks.wins.tolist(), marks.tolist(), strict=True)
    rows = [
        [*names, *own, ranks.friedman, *p_values]
        for names, own, p_values in zip(
            ranks.contenders, columns, ranks.pairwise.tolist(), strict=True
        )
    ]
    against = (f"p against {' '.join(filter(None, names))}" for names in ranks.contenders)
    return Sheet([*ranks.keys, "mean_rank", "wins", "mark", "friedman_p", *against], rows)


def ranks_grid(ranks: Ranks) -> Grid:
    names, rows = len(ranks.keys), []
    for row in ranks_sheet(ranks).rows:
        rank, wins, mark, _, p_value = row[names : names + 5]
        rows.append([*row[:names], marked(f"{rank:.2f}", mark), f"{wins:.3g}", number(p_value)])
    found = "differ" if ranks.friedman < ALPHA else "cannot be told apart"
    notes = [
        f"Ranks by {', '.join(ranks.metrics)} on {ranks.data_sets:,} data sets. Friedman test: "
        f"p = {number(ranks.friedman)}, so the contenders {found}.",
        "{best} marks the best mean rank, and {tied} those that cannot be told from it (Wilcoxon "
        "signed-rank tests, Holm-corrected over all pairs).",
    ]
    pairs = len(rows) * (len(rows) - 1) / 2
    if (needed := math.floor(math.log2(2 * pairs / ALPHA)) + 1) > ranks.data_sets:
        notes.append(
            f"No pair of so many contenders can be told apart on under {needed} data sets."
        )
    if ranks.left_out:
        notes.append(f"Left out, as a contender has no score there: {ranks.left_out} data sets.")
    return Grid(
        [*short_names(ranks.keys), "mean rank", "wins", "p against the best"], rows, names, notes
    )
