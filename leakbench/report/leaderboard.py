"""A leaderboard as tables of text."""

import numpy as np

from leakbench.analysis.leaderboard import Board, Place
from leakbench.report.formats import Grid

_NOTE = (
    "Changes are in validation log loss, or RMSE for a regression. ± is a 95% interval over "
    "tables. Better and worse count the tables whose own 95% interval, paired by split, leaves "
    "out zero."
)


def board_title(board: Board) -> str:
    return f"Loss against {board.baseline}'s, under {board.learner}"


def board_grid(board: Board) -> Grid:
    header = ["encoder", "mean change", "median", "worst table", "better", "worse", "tables"]
    return Grid([*header, "mean rank", "seconds"], list(map(_row, board.places)), 1, [_NOTE])


def _row(place: Place) -> list[str]:
    changes, (low, high) = place.by_table.mean, place.by_table.interval()
    margin = "" if np.isnan(place.margin) else f" ± {place.margin:.1f}"
    return [
        place.name,
        f"{place.change:+.1f}%{margin}",
        *(f"{summary(changes):+.1f}%" for summary in (np.nanmedian, np.nanmax)),
        *("" if np.isnan(low).all() else str(clear.sum()) for clear in (high < 0, low > 0)),
        str(np.isfinite(changes).sum()),
        f"{place.mean_rank:.1f}",
        f"{place.seconds:.2f}",
    ]
