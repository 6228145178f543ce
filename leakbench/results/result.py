"""A result: what a sweep hands back, and what loading its folder gives."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from leakbench._utils.wording import counted
from leakbench.results.cells import Sheet, html_table
from leakbench.results.figures import Figure, PublishedTable, Verdict
from leakbench.results.ranking import Ranking
from leakbench.results.runs import Keys, Runs, keyed_sheet, varying

if TYPE_CHECKING:
    import pandas as pd

_IS_HIGHER_BETTER = dict.fromkeys(["auc", "accuracy", "average_precision", "r2"], True)
_IS_HIGHER_BETTER |= dict.fromkeys(["logloss", "brier", "rmse", "mae", "level_rmse"], False)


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
    def shortfall(self) -> str:
        """A sentence on the trials that its scores lack, or "" if there are none."""
        failed, not_run = self.manifest.get("failed", 0), self.manifest.get("not_run", 0)
        stopped = f", and --fail-fast stopped it with {not_run:,} not run" * bool(not_run)
        return f"In {self.folder}, {counted(failed, 'trial')} failed{stopped}." * bool(failed)

    @property
    def cached(self) -> int:
        return int((self.times.values("cached") == 1).sum())

    @property
    def headline(self) -> list[str]:
        """The columns that a short table shows: those of the metrics asked for, or AUC and RMSE."""
        asked = self.manifest.get("config", {}).get("metric", ["default"])
        names = (n for name in asked for n in (("auc", "rmse") if name == "default" else [name]))
        columns = (f"{side}_{name}" for name in names for side in ("train", "valid"))
        return [c for c in dict.fromkeys(columns) if c in self.scores.scores] or self.scores.metrics

    def higher_is_better(self, metric: str) -> bool | None:
        """None where nothing says so. scikit-learn says it by how its functions' names end."""
        name = metric.partition("_")[2]
        (config,) = self.manifest.get("config", {}).get("metric", {}).get(name, [{}])
        target = config.get("_target_", "leakbench.")
        if "_higher_is_better_" in config:
            return bool(config["_higher_is_better_"])
        if target.startswith("sklearn.metrics") and target.endswith(("_score", "_loss", "_error")):
            return target.endswith("_score")
        return _IS_HIGHER_BETTER.get(name) if target.startswith("leakbench.") else None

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

    def _repr_html_(self) -> str:
        """For a notebook: the ranking, or else each setting's means."""
        notes = [repr(self).strip("<>"), *(self.ranking.notes if self.ranking else ())]
        if self.ranking:
            return html_table(self.ranking.table, notes)
        columns = [
            f"{metric}_{part}" for metric in self.headline for part in ("mean", "ci_low", "ci_high")
        ]
        return html_table(self.summary[[*varying(self.scores.settings), "n", *columns]], notes)

    def __repr__(self) -> str:
        return f"<Result: {len(self.scores)} trials, {len(self.failures)} failed, in {self.folder}>"
