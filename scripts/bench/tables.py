"""`rank` and `audit`, as whole commands."""

from collections.abc import Iterator
from pathlib import Path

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

    subject = ("leakbench", "audit", "sklearn.preprocessing:TargetEncoder")
    (seconds,) = side_by_side(module(scratch, *subject))
    yield limit("`audit` of scikit-learn's encoder", seconds, 5)
    on_file = module(scratch, *subject, "--data", "100000.csv", "--target", "y")
    yield limit("the same on 100,000 rows by 10 columns", side_by_side(on_file, repeats=1)[0], 30)
