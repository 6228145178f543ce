"""What moved between two results."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Floats, Ints
from leakbench._utils.bounds import Between
from leakbench._utils.errors import UsageError
from leakbench.results.loading import load_scores
from leakbench.results.matching import match
from leakbench.results.result import Result
from leakbench.results.runs import Runs
from leakbench.results.statistics import Estimate, estimate, holm, welch

ALPHA = 0.05


@dataclass(frozen=True, repr=False)
class Comparison:
    same: bool
    verdict: str
    settings: pd.DataFrame
    differences: pd.DataFrame
    """A row for each shared `setting` (a row of `settings`) and `metric`."""
    only_a: Ints
    only_b: Ints
    """The rows of `settings` that one side lacks."""
    notes: list[str]

    @property
    def table(self) -> pd.DataFrame:
        """Each shared setting and metric: its keys, the means, and B - A with its interval."""
        keys = self.settings.iloc[self.differences["setting"]].reset_index(drop=True)
        return keys.join(self.differences.drop(columns="setting"))

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"


def compare(
    a: str | PathLike[str], b: str | PathLike[str], tolerance: float = 1e-6, test: bool = False
) -> Comparison:
    """Whether each trial reproduced or, with `test` or no shared seeds, whether the means moved."""
    Between(0).check("--tolerance", tolerance)
    left, right = load_scores(Path(a)), load_scores(Path(b))
    matching = match(left.scores.settings, right.scores.settings)
    size = len(matching.settings)
    sides = _Sides(
        _matched(left.scores, matching.a, size, "A"), _matched(right.scores, matching.b, size, "B")
    )
    shared = np.intersect1d(matching.a, matching.b)
    metrics = [metric for metric in left.scores.metrics if metric in right.scores.metrics]
    rows = [sides.differences(metric, tolerance).iloc[shared] for metric in metrics]
    if not rows or (table := pd.concat(rows).dropna(how="all", subset=["a", "b"])).empty:
        raise UsageError("Nothing can be compared: A and B have no metric in common.")
    table = table.sort_values("setting", kind="stable", ignore_index=True)
    table["p_holm"] = holm(table.pop("p").to_numpy())

    notes = [f"Compared across {change}." for change in matching.changes]
    notes += _version_notes(left, right)
    if lone := sorted(set(left.scores.metrics) ^ set(right.scores.metrics)):
        notes.append(f"On one side only, and not compared: {', '.join(lone)}.")
    if test or not len(sides.setting):
        same, verdict = _test_means(table, tolerance, notes)
    else:
        same, verdict = sides.reproduced(table, metrics, tolerance)
    only_a, only_b = np.setdiff1d(matching.a, shared), np.setdiff1d(matching.b, shared)
    return Comparison(same, verdict, matching.settings, table, only_a, only_b, notes)


def _matched(runs: Runs, places: Ints, size: int, side: str) -> Runs:
    """Under the settings' common numbers. A trial that two experiments share counts once."""
    trials = pd.DataFrame(runs.scores | {"setting": places[runs.setting], "seed": runs.seed})
    if len(np.unique(places)) < len(places):
        trials = trials.drop_duplicates()
        if trials.duplicated(["setting", "seed"]).any():
            raise UsageError(f"The match is ambiguous: {side} has one trial with two results.")
    columns = {name: values.to_numpy() for name, values in trials.items()}
    return Runs([{}] * size, columns.pop("setting"), columns.pop("seed"), columns)


class _Sides:
    """Both sides' trials, and the pairs among them that share a setting and a seed."""

    def __init__(self, a: Runs, b: Runs) -> None:
        self.a, self.b, self.size = a, b, len(a.settings)
        shared, self.in_a, self.in_b = np.intersect1d(a.ids, b.ids, return_indices=True)
        self.setting, self.n_a, self.n_b = shared >> 32, a.counts, b.counts
        self.pairs = np.bincount(self.setting, minlength=self.size)

    def differences(self, metric: str, tolerance: float) -> pd.DataFrame:
        a, b, (old, new) = self.a.estimate(metric), self.b.estimate(metric), self._paired(metric)
        overlap = np.maximum(self.a.overlap, self.b.overlap)
        paired = estimate(new - old, self.setting, self.size, overlap)
        # Pairing is sharper, unless it would throw most of the seeds away.
        fewest = np.minimum(self.n_a, self.n_b)
        use_pairs = self.pairs >= np.maximum(fewest / 2, np.minimum(fewest, 2))
        mean_a, mean_b = (
            np.where(use_pairs, estimate(shared, self.setting, self.size).mean, whole.mean)
            for shared, whole in ((old, a), (new, b))
        )
        found = Estimate(*np.where(use_pairs, paired, welch(a, b)))
        low, high = found.interval()
        moved = np.bincount(self.setting, self._moved(metric, tolerance), self.size)
        return pd.DataFrame(
            {
                "setting": np.arange(self.size),
                "metric": metric,
                "n_a": np.where(use_pairs, self.pairs, self.n_a),
                "n_b": np.where(use_pairs, self.pairs, self.n_b),
                "a": mean_a,
                "b": mean_b,
                "difference": found.mean,
                "ci_low": low,
                "ci_high": high,
                "paired": use_pairs,
                "trials_moved": moved.astype(int),
                "p": found.p_value(),
            }
        )

    def reproduced(
        self, table: pd.DataFrame, metrics: list[str], tolerance: float
    ) -> tuple[bool, str]:
        pairs = len(self.setting)
        unpaired = (self.n_a + self.n_b - 2 * self.pairs)[table["setting"]]
        table["differs"] = (table["trials_moved"] > 0) | (unpaired > 0)
        moved = np.any([self._moved(metric, tolerance) for metric in metrics], axis=0).sum()
        lone = {"A": len(self.a) - pairs, "B": len(self.b) - pairs}
        if not moved and not any(lone.values()):
            return True, f"Same: all {pairs:,} trials agree to within {tolerance:g}."
        parts = [f"{moved:,} of {pairs:,} shared trials moved by more than {tolerance:g}"]
        parts += [f"{count:,} only in {side}" for side, count in lone.items() if count]
        return False, f"Different: {'; '.join(parts)}."

    def _paired(self, metric: str) -> tuple[Floats, Floats]:
        return self.a.scores[metric][self.in_a], self.b.scores[metric][self.in_b]

    def _moved(self, metric: str, tolerance: float) -> Floats:
        old, new = self._paired(metric)
        return 1.0 * ~np.isclose(old, new, rtol=0, atol=tolerance, equal_nan=True)


def _test_means(table: pd.DataFrame, tolerance: float, notes: list[str]) -> tuple[bool, str]:
    tested = table["p_holm"].notna()
    if not tested.any():
        raise UsageError("Nothing can be compared: a test needs two seeds or more on each side.")
    if not tested.all():
        notes.append(f"{(~tested).sum():,} means have too few seeds for a test.")
    table["differs"] = (table["p_holm"] < ALPHA) & (table["difference"].abs() > tolerance)
    moved = table["differs"].sum()
    kinds = " and ".join("paired" if p else "Welch" for p in table["paired"][tested].unique())
    finding = f"{moved:,} of {tested.sum():,} means moved ({kinds} tests, Holm-corrected at 5%)."
    return not moved, f"{'Different' if moved else 'Same'}: {finding}"


def _version_notes(a: Result, b: Result) -> list[str]:
    notes = []
    old, new = a.manifest.get("platform"), b.manifest.get("platform")
    if old and new and old != new:
        notes.append(
            f"A ran on {old} and B on {new}. The platform is a likely cause of small differences, "
            "above all in CatBoost's scores."
        )
    for section, noun in (("versions", "The version of"), ("data_hashes", "The content of")):
        old, new = a.manifest.get(section, {}), b.manifest.get(section, {})
        notes += [
            f"{noun} {name} differs: {old[name][:12]} in A, {new[name][:12]} in B."
            for name in old
            if name in new and old[name] != new[name]
        ]
    return notes
