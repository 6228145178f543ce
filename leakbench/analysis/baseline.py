"""The settings of one result, each against the baseline that it differs from."""

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Ints
from leakbench._utils.errors import UsageError
from leakbench.analysis.comparison import Comparison, difference_rows
from leakbench.analysis.selection import Names, matching, select
from leakbench.results import Keys, Result
from leakbench.results.runs import describe, values_of, varying
from leakbench.results.statistics import ALPHA, holm


def against_baseline(result: Result, baseline: Names, metric: Names) -> Comparison:
    selection = select([result])
    runs, parts = selection.runs, []
    base, alone = _baselines(runs.settings, baseline)
    compared = np.flatnonzero(base != np.arange(len(base)))
    if not len(compared):
        raise UsageError(
            "No other setting differs from a baseline in its keys alone. If the model or the data "
            "differs too, name it as well: --baseline encoder=kfold --baseline model=lightgbm"
        )
    for name in selection.metrics(metric):
        (found, paired), mean = runs.against(name, base), runs.estimate(name).mean
        counts, higher = (runs.counts[base], runs.counts), selection.higher_is_better(name)
        rows = difference_rows(name, counts, (mean[base], mean), found, paired=paired)
        # A higher score on the training rows is no merit.
        has_direction = higher is not None and name.startswith("valid_")
        word = (
            np.where((found.mean > 0) == higher, "better", "worse") if has_direction else "differs"
        )
        parts.append(rows.assign(status=word).iloc[compared].dropna(subset="difference"))
    table = pd.concat(parts).sort_values("setting", kind="stable", ignore_index=True)
    table["p_holm"] = holm(table.pop("p").to_numpy())
    if not (tested := table["p_holm"].notna()).any():
        raise UsageError("Nothing can be compared: a test needs two seeds or more on each side.")
    table["differs"] = table["p_holm"] < ALPHA
    table["status"] = table.pop("status").where(table["differs"], np.where(tested, "", "untested"))

    kinds = " and ".join("paired" if p else "Welch" for p in table["paired"][tested].unique())
    moved = table["differs"].sum()
    verdict = (
        f"{moved:,} of {tested.sum():,} means differ from the baseline's ({kinds} tests, "
        "Holm-corrected at 5%)."
    )
    notes = [f"Left out for want of a matching baseline: {alone:,} settings."] * bool(alone)
    notes += filter(None, [result.shortfall])
    return Comparison(not moved, verdict, notes, runs.settings, table, ("baseline", "setting"))


def _baselines(settings: list[Keys], conditions: Names) -> tuple[Ints, int]:
    """Each setting's baseline, or itself, and the number of those that have none."""
    is_baseline, named = matching(settings, conditions)
    candidates = np.flatnonzero(is_baseline).tolist()
    among = [settings[i] for i in candidates]
    # An option's parameters go with it, unless several baselines differ in one of them.
    free = [key for key in varying(settings) if key not in named and key.split(".")[0] not in named]
    telling = varying(among)
    by_values = dict(zip(values_of(among, telling), candidates, strict=True))
    base, alone = np.arange(len(settings)), 0
    for i, values in enumerate(values_of(settings, telling)):
        own, j = settings[i], by_values.get(values)
        if is_baseline[i]:
            continue
        if j is not None and all(
            own.get(k) == settings[j].get(k, own.get(k)) for k in free if k in own
        ):
            base[i] = j
        else:
            alone += 1
    if unclear := [k for k in telling if k not in free and k != "experiment" and alone]:
        example = describe(among[0], unclear)
        if (base == np.arange(len(base))).all():
            raise UsageError(f"Several settings are such a baseline. Add --baseline {example}.")
    return base, alone
