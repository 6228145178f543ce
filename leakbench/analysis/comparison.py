"""What a comparison hands back."""

from dataclasses import dataclass

import pandas as pd

from leakbench._utils.arrays import Array
from leakbench.results import Keys
from leakbench.results.cells import html_table
from leakbench.results.runs import key_columns, varying
from leakbench.results.statistics import Estimate


@dataclass(frozen=True, repr=False)
class Comparison:
    same: bool
    verdict: str
    notes: list[str]
    settings: list[Keys]
    differences: pd.DataFrame
    """A row for each `setting` (a place in `settings`) and `metric`."""
    sides: tuple[str, str] = ("A", "B")

    @property
    def table(self) -> pd.DataFrame:
        """Each shared setting and metric: its keys, the means, and B - A with its interval."""
        keys = pd.DataFrame(self.settings, columns=key_columns(self.settings), dtype=object)
        keys = keys.dropna(axis=1, how="all").fillna("").iloc[self.differences["setting"]]
        return keys.reset_index(drop=True).join(self.differences.drop(columns="setting"))

    def _repr_html_(self) -> str:
        shown = [*varying(self.settings), "metric", "a", "b", "difference", "ci_low", "ci_high"]
        return html_table(self.table[[*shown, "status"]], [*self.notes, self.verdict])

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"


def difference_rows(
    metric: str,
    counts: tuple[Array, Array],
    means: tuple[Array, Array],
    found: Estimate,
    **more: object,
) -> pd.DataFrame:
    """One row a setting."""
    low, high = found.interval()
    columns = {"setting": range(len(low)), "metric": metric, "n_a": counts[0], "n_b": counts[1]}
    columns |= {"a": means[0], "b": means[1], "difference": found.mean}
    return pd.DataFrame(columns | {"ci_low": low, "ci_high": high, **more, "p": found.p_value()})
