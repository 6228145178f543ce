"""The tables of docs/leaderboard.md."""

from functools import cache, partial
from pathlib import Path

import numpy as np

import leakbench
from leakbench.analysis.leaderboard import Board, boards
from leakbench.report.leaderboard import board_grid
from scripts.doc_tables.cells import RESULTS, Tables, markdown, with_margin

_BY_TABLE = {
    "lightgbm": ("auto", "rich", "native catboost"),
    "logistic": ("auto", "rich", "onehot"),
}


@cache
def _boards() -> dict[str, Board]:
    return {board.learner: board for board in boards(leakbench.load(RESULTS / "leaderboard"))}


def _standings(learner: str) -> str:
    grid = board_grid(_boards()[learner])
    return markdown(grid.header, grid.rows)


def _by_table() -> str:
    columns = {
        f"{learner}: {name}": place.by_table
        for learner, names in _BY_TABLE.items()
        for name in names
        for place in _boards()[learner].places
        if place.name == name
    }
    tables = [Path(t.removeprefix("path=")).stem for t in _boards()["lightgbm"].tables]
    rows = (
        [tables[i], *(with_margin(found, i, "+.1f") for found in columns.values())]
        for i in np.argsort(tables).tolist()
    )
    return markdown(["table", *columns], rows)


TABLES: Tables = {
    "leaderboard lightgbm": partial(_standings, "lightgbm"),
    "leaderboard logistic": partial(_standings, "logistic"),
    "leaderboard by table": _by_table,
}
