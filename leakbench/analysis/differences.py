"""B - A for each setting and metric of two results whose settings have common numbers."""

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Ints, Mask
from leakbench._utils.errors import UsageError
from leakbench.analysis.comparison import difference_rows
from leakbench.analysis.means import Means
from leakbench.results import Runs
from leakbench.results.statistics import Estimate, agree, estimate, is_worth_pairing, welch


def renumbered(runs: Runs, places: Ints, size: int, side: str) -> Runs:
    """A trial that two experiments share counts once."""
    trials = pd.DataFrame(runs.scores | {"setting": places[runs.setting], "seed": runs.seed})
    if len(np.unique(places)) < len(places):
        trials = trials[~trials.round(9).duplicated()]  # a file keeps ten decimals
        if trials.duplicated(["setting", "seed"]).any():
            raise UsageError(f"The match is ambiguous: {side} has one trial with two results.")
    columns = {name: values.to_numpy() for name, values in trials.items()}
    return Runs([{}] * size, columns.pop("setting"), columns.pop("seed"), columns)


class TrialPairs:
    """Both sides' trials, and the pairs among them that share a setting and a seed."""

    def __init__(self, a: Runs, b: Runs, tolerance: float, shared_only: bool) -> None:
        _, in_a, in_b = np.intersect1d(a.ids, b.ids, return_indices=True)
        self.shared_a, self.shared_b = a.trials(in_a), b.trials(in_b)
        self.a, self.b = (self.shared_a, self.shared_b) if shared_only else (a, b)
        self._tolerance = tolerance

    def moved(self, metric: str) -> Mask:
        old, new = self.shared_a.scores[metric], self.shared_b.scores[metric]
        return ~agree(old, new, self._tolerance)

    def differences(self, metric: str) -> pd.DataFrame:
        old, new, size = self.shared_a, self.shared_b, len(self.a.settings)
        overlap = np.maximum(self.a.overlap, self.b.overlap)
        paired = estimate(new.scores[metric] - old.scores[metric], old.setting, size, overlap)
        use_pairs = is_worth_pairing(old.counts, self.a.counts, self.b.counts)
        a, b = self.a.estimate(metric), self.b.estimate(metric)
        mean_a, mean_b = (
            np.where(use_pairs, shared.estimate(metric).mean, whole.mean)
            for shared, whole in ((old, a), (new, b))
        )
        n_a, n_b = (np.where(use_pairs, old.counts, side.counts) for side in (self.a, self.b))
        found = Estimate(*np.where(use_pairs, paired, welch(a, b)))
        moved = np.bincount(old.setting, self.moved(metric), size).astype(int)
        return difference_rows(
            metric, (n_a, n_b), (mean_a, mean_b), found, paired=use_pairs, trials_moved=moved
        )


def mean_differences(a: Means, b: Means, metric: str) -> pd.DataFrame:
    old, new = a.scores[metric], b.scores[metric]
    return difference_rows(
        metric, (a.counts, b.counts), (old.mean, new.mean), welch(old, new), paired=False
    )
