"""One trial, row by row."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakbench._utils.errors import Skip, UsageError
from leakbench._utils.seeding import global_generators_kept
from leakbench._utils.tracebacks import cause_of
from leakbench.data.dataset import Dataset
from leakbench.results.runs import describe, varying
from leakbench.sweep.execute.execution import RunOptions
from leakbench.sweep.plan.live import Live
from leakbench.sweep.sweep import Sweep, open_sweep
from leakbench.trial.trial import Side, fit_trial

MAX_ENCODED_COLUMNS = 500


class Inspection(NamedTuple):
    title: str
    rows: pd.DataFrame
    encoded: list[str]
    """The names of the encoded columns."""
    is_regression: bool
    inputs: list[Path]


def inspect_trial(
    overrides: Sequence[str],
    options: RunOptions,
    literals: dict[str, Any] | None = None,
    live: Live | None = None,
) -> Inspection:
    """Without a seed among the overrides, it takes the sweep's first."""
    with open_sweep(overrides, options, (), literals, live) as sweep, global_generators_kept():
        return _inspect(
            sweep, has_seed=any(word.lstrip("+").startswith("seed=") for word in overrides)
        )


def _inspect(sweep: Sweep, has_seed: bool) -> Inspection:
    entry, *others = sweep.plan.entries
    if others or (has_seed and len(entry.seeds) > 1):
        keys = varying([sweep.naming.keys(each) for each in sweep.plan.entries]) or ["seed"]
        raise UsageError(f"inspect shows one trial. Give one value for {', '.join(keys)}.")
    setting, seed = entry.setting, entry.seeds[0]
    data = sweep.source.sample(setting.data, seed)
    numbered = replace(data, truth={"row": np.arange(len(data), dtype=np.float64)})
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
            sides, _ = fit_trial(setting, numbered, seed)
    except Skip as reason:
        raise UsageError(f"{setting.pair} cannot work: {reason}.") from reason
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"The trial failed: {cause_of(error)}") from error
    names = _encoded_names(data, sides["train"])
    rows = pd.concat([_frame(name, side, names) for name, side in sides.items()], ignore_index=True)
    title = describe(sweep.naming.keys(entry), ("data", "encoder", "model"))
    return Inspection(f"{title} seed={seed}", rows, names, data.task == "regression", sweep.inputs)


def _encoded_names(data: Dataset, train: Side) -> list[str]:
    count, sources = train.features.encoded.shape[1], list(data.categorical)
    if count > MAX_ENCODED_COLUMNS:
        raise UsageError(
            f"The encoder gives {count:,} columns; inspect shows {MAX_ENCODED_COLUMNS}."
        )
    # Another library's columns are taken for its inputs only where there is no doubt.
    names = train.features.names or (sources if count == len(sources) == 1 else range(count))
    return [f"encoded_{name}" for name in names]


def _frame(name: str, side: Side, encoded_names: list[str]) -> pd.DataFrame:
    rows, encoded = side.features.rows, side.features.encoded
    dense = encoded if isinstance(encoded, np.ndarray) else encoded.toarray()
    ours: dict[str, Any] = {"label": np.array(rows.classes)[rows.y] if rows.classes else rows.y}
    ours |= dict(zip(encoded_names, dense.T, strict=True))
    if side.prediction.ndim == 1:
        ours["prediction"] = side.prediction
    else:
        ours |= {f"prediction_{c}": p for c, p in zip(rows.classes, side.prediction.T, strict=True)}
    first = {"side": name, "row": rows.truth["row"].astype(np.intp)}
    given = {key: c.level_names()[c.codes] for key, c in rows.categorical.items()} | rows.numeric
    theirs = {f"{k} (input)" if k in ours or k in first else k: v for k, v in given.items()}
    return pd.DataFrame(first | theirs | ours)
