"""A sweep's means as a table of text, for the terminal and the page alike."""

from collections.abc import Iterable

import numpy as np

from leakbench.report.console import with_error
from leakbench.results import Sheet
from leakbench.results.runs import Runs, varying


def summary_sheet(
    runs: Runs, places: list[int], metrics: Iterable[str], most: int
) -> tuple[Sheet, int]:
    """The first `most` of these settings, and how many columns name a row."""
    keys = varying([runs.settings[i] for i in places])
    found = {m: e for m in metrics if not np.isnan((e := runs.estimate(m)).mean[places]).all()}
    rows = [
        [*(runs.settings[i].get(key, "") for key in keys), str(runs.counts[i])]
        + [with_error(e.mean[i], e.stderr[i]) for e in found.values()]
        for i in places[:most]
    ]
    return Sheet([*keys, "n", *found], rows), len(keys)
