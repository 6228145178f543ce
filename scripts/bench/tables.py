"""`rank`, `check` and `audit`, as whole commands."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.bench.inputs import mixed_table
from scripts.bench.timing import RATIO_HEADER, ROOT, Ratio, alone, module, side_by_side
from scripts.subjects.tables import table

HEADER = RATIO_HEADER


def measure(scratch: Path) -> Iterator[list[str]]:
    command = partial(module, scratch, "leakbench")

    def python(*words: object) -> None:
        subprocess.run(
            [sys.executable, *map(str, words)], cwd=scratch, capture_output=True, check=True
        )

    for rows in (30_000, 100_000):
        mixed_table(rows).to_csv(scratch / f"{rows}.csv", index=False)
    ours, plain = side_by_side(
        command("rank", "30000.csv", "--target", "y", "--no-cache", "--out", "ranked"),
        module(scratch, "scripts.baselines.plain_rank", "30000.csv"),
        repeats=1,
    )
    yield Ratio("`rank`, 30,000 rows by 10 columns", "loop over the peers", ours, plain).row()
    (seconds,) = side_by_side(partial(python, "ranked/pipeline.py", "100000.csv"))
    yield alone("its `pipeline.py`, scoring 100,000 rows", seconds)

    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 20)).round(4))
    mixed_table(100_000).join(numbers.add_prefix("x")).to_csv(scratch / "wide.csv", index=False)
    (seconds,) = side_by_side(command("check", "wide.csv", "--target", "y"))
    yield alone("`check`, 100,000 rows by 30 columns", seconds)

    subject = ("audit", "sklearn.preprocessing:TargetEncoder")
    yield alone("`audit` of scikit-learn's encoder", *side_by_side(command(*subject)))
    on_file = command(*subject, "--data", "100000.csv", "--target", "y")
    yield alone("the same on 100,000 rows by 10 columns", *side_by_side(on_file, repeats=1))

    table("binary").to_csv(scratch / "data.csv", index=False)
    for name, options in (("kfold_by_hand", ()), ("lag_by_day", ("--time", "date"))):
        script = ROOT / f"scripts/subjects/development/{name}.py"
        audit = command("audit", script, "--data", "data.csv", "--target", "y", *options)
        ours, own = side_by_side(audit, partial(python, script))
        work = f"`audit` of a script on 6,000 rows{', with `--time`' * bool(options)}"
        yield Ratio(work, "the script itself", ours, own).row()
