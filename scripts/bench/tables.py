"""`rank`, `check` and `audit`, as whole commands."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.bench.inputs import mixed_table
from scripts.bench.timing import RATIO_HEADER, Ratio, limit, module, side_by_side

HEADER = RATIO_HEADER


def measure(scratch: Path) -> Iterator[list[str]]:
    for rows in (30_000, 100_000):
        mixed_table(rows).to_csv(scratch / f"{rows}.csv", index=False)
    ours, plain = side_by_side(
        module(scratch, "leakbench", "rank", "30000.csv", "--target", "y", "--no-cache"),
        module(scratch, "scripts.baselines.plain_rank", "30000.csv"),
        repeats=1,
    )
    yield Ratio("`rank`, 30,000 rows by 10 columns", "loop over the peers", ours, plain, 2).row()
    yield limit("the same", ours, 60)

    for rows in (100_000, 1_000_000):
        numbers = np.random.default_rng(0).normal(size=(rows, 20)).round(4)
        mixed_table(rows).join(pd.DataFrame(numbers).add_prefix("x")).to_csv(
            scratch / "wide.csv", index=False
        )
        (seconds,) = side_by_side(
            module(scratch, "leakbench", "check", "wide.csv", "--target", "y")
        )
        yield limit(f"`check`, {rows:,} rows by 30 columns", seconds, 3 * rows / 100_000)

    subject = ("leakbench", "audit", "sklearn.preprocessing:TargetEncoder")
    (seconds,) = side_by_side(module(scratch, *subject))
    yield limit("`audit` of scikit-learn's encoder", seconds, 5)
    on_file = module(scratch, *subject, "--data", "100000.csv", "--target", "y")
    yield limit("the same on 100,000 rows by 10 columns", side_by_side(on_file, repeats=1)[0], 30)
