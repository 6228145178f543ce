"""What a finished sweep hands back."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from leakbench.results.layout import PublishedTable
from leakbench.results.published import Figure, Verdict
from leakbench.results.runs import Keys, Runs
from leakbench.sweep.plan import Entry

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Failure:
    keys: Keys
    seed: int
    cause: str


@dataclass(frozen=True, repr=False)
class Result:
    """`runs`, `summary`, `published` and `timings` are the folder's files as DataFrames."""

    folder: Path
    entries: list[Entry]
    """What was run for each setting of `scores`."""
    scores: Runs
    seconds: list[float]
    failures: list[Failure]
    skipped: dict[str, str]
    figures: list[Figure]
    tables: dict[str, PublishedTable]
    cached: int
    files: dict[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """Whether every trial ran and no published figure differs."""
        return not self.failures and all(f.verdict != Verdict.DIFFERS for f in self.figures)

    @cached_property
    def runs(self) -> "pd.DataFrame":
        return self._frame("runs.csv")

    @cached_property
    def summary(self) -> "pd.DataFrame":
        return self._frame("summary.csv")

    @cached_property
    def published(self) -> "pd.DataFrame":
        return self._frame("published.csv")

    @cached_property
    def timings(self) -> "pd.DataFrame":
        return self._frame("timings.csv")

    def _frame(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        if name not in self.files:
            return pd.DataFrame()
        text = io.StringIO(self.files[name])
        return pd.read_csv(text, keep_default_na=False, na_values=[""], low_memory=False)

    def __repr__(self) -> str:
        return f"<Result: {len(self.scores)} trials, {len(self.failures)} failed, in {self.folder}>"
