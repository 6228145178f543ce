"""A result: what a sweep hands back, and what loading its folder gives."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from leakbench.results.cells import Sheet
from leakbench.results.figures import Figure, PublishedTable, Verdict
from leakbench.results.ranking import Ranking
from leakbench.results.runs import Keys, Runs, keyed_sheet

if TYPE_CHECKING:
    import pandas as pd


class Failure(NamedTuple):
    keys: Keys
    seed: int
    cause: str


@dataclass(frozen=True, repr=False)
class Result:
    """`runs`, `summary`, `published` and `timings` are the folder's files as DataFrames."""

    folder: Path
    manifest: dict[str, Any]
    scores: Runs
    times: Runs
    """Each trial's `seconds`, and 1 if it was `cached`."""
    failures: list[Failure] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    tables: dict[str, PublishedTable] = field(default_factory=dict)
    ranking: Ranking | None = None

    @property
    def ok(self) -> bool:
        """Whether every trial ran and no published figure differs."""
        return not self.failures and all(f.verdict != Verdict.DIFFERS for f in self.figures)

    @property
    def skipped(self) -> dict[str, str]:
        return self.manifest.get("skipped", {})

    @property
    def cached(self) -> int:
        return int((self.times.values("cached") == 1).sum())

    @cached_property
    def runs(self) -> "pd.DataFrame":
        return self.scores.sheet().frame()

    @cached_property
    def summary(self) -> "pd.DataFrame":
        return self.scores.summary().frame()

    @cached_property
    def published(self) -> "pd.DataFrame":
        return self._published().frame()

    @cached_property
    def timings(self) -> "pd.DataFrame":
        return self._timings().frame()

    def files(self) -> dict[str, str]:
        sheets = {name: table.sheet() for name, table in self.tables.items()}
        sheets |= {"runs": self.scores.sheet(), "summary": self.scores.summary()}
        sheets["timings"] = self._timings()
        if self.figures:
            sheets["published"] = self._published()
        if self.failures:
            sheets["failures"] = keyed_sheet(["seed", "cause"], self.failures)
        return {f"{name}.csv": sheet.csv() for name, sheet in sheets.items()}

    def _timings(self) -> Sheet:
        return self.times.sheet(
            seconds=[f"{seconds:.4f}" for seconds in self.times.values("seconds").tolist()],
            cached=[
                "true" if cached else "false" for cached in self.times.values("cached").tolist()
            ],
        )

    def _published(self) -> Sheet:
        rows = [
            (f.keys, f.metric, f.printed(f.published), f.reproduced, f.stderr, str(f.verdict))
            for f in self.figures
        ]
        return keyed_sheet(["metric", "published", "reproduced", "stderr", "verdict"], rows)

    def __repr__(self) -> str:
        return f"<Result: {len(self.scores)} trials, {len(self.failures)} failed, in {self.folder}>"
