"""One result file as text cells and numbers, also after a spreadsheet has saved it."""

import csv
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from leakbench._utils.arrays import Floats, Ints
from leakbench._utils.errors import UsageError
from leakbench.data.reading.files import read_cells
from leakbench.data.reading.numbers import Mark, decimal_marks, is_number, to_floats
from leakbench.results.cells import unguarded
from leakbench.results.folder import is_as_written
from leakbench.results.runs import Keys
from leakbench.trial import GROUPS


class ParsedFile:
    """`anchor` names a column that the header must have."""

    def __init__(self, path: Path, anchor: str) -> None:
        self.mark: Mark = "."
        if is_as_written(path):
            self.frame = _read_exactly(path)
            return
        cells = read_cells(path, anchor)
        self.frame = cells.frame.rename(columns=_standard_name)
        if self.frame.columns.has_duplicates:
            raise UsageError(f"{path}: It has a column twice.")
        samples = (texts[texts != ""].head(1000) for _, texts in self._values().items())
        self.mark = "," if decimal_marks(samples) == {","} else "."
        if not cells.ends_with_newline and _has_lost_digits(self.frame.iloc[:, -1]):
            raise UsageError(f"{path} is cut off mid-row, at {self.frame.iloc[-1, -1]!r}.")

    def settings(self) -> tuple[list[Keys], Ints]:
        """The distinct settings, and each row's place among them."""
        texts = self.frame.drop(columns=self._values().columns)
        spelled = number_rows(texts)
        texts = texts[~pd.Series(spelled).duplicated()].reset_index(drop=True)
        same = pd.DataFrame({key: canonical(texts[key], self.mark) for key in texts}, texts.index)
        place = number_rows(same)
        shown = (texts if self.mark == "." else same)[~pd.Series(place).duplicated()]
        names, rows = list(shown), shown.to_numpy().tolist()
        keys = [{k: unguarded(v) for k, v in zip(names, row, strict=True) if v} for row in rows]
        return keys, place[spelled]

    def texts(self, name: str) -> list[str]:
        return list(map(unguarded, self.frame[name]))

    def numbers(self, name: str) -> Floats:
        texts = self.frame[name]
        with suppress(pa.ArrowInvalid):
            if self.mark == ".":
                plain = pa.array(texts.mask(texts == ""), pa.large_string(), from_pandas=True)
                return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
        given = ~texts.str.lower().isin(["", "nan", "na", "n/a", "#n/a", "null"]).to_numpy()
        if len(wrong := texts[given][~is_number(texts[given], self.mark)]):
            place = f"{name} of row {wrong.index[0] + 1}"
            raise UsageError(f"The {place} is {wrong.iloc[0]!r}, which is not a number.")
        values = np.full(len(texts), np.nan)
        values[given] = to_floats(texts[given], self.mark)
        return values

    def _values(self) -> pd.DataFrame:
        is_key = (name.partition(".")[0] in ("experiment", *GROUPS) for name in self.frame)
        return self.frame.loc[:, [not key for key in is_key]]


def number_rows(frame: pd.DataFrame) -> Ints:
    """Equal rows get equal numbers, in order of appearance."""
    if frame.columns.empty:
        return np.zeros(len(frame), np.intp)
    return frame.groupby(list(frame), sort=False).ngroup().to_numpy()


def canonical(texts: pd.Series, mark: Mark = ".") -> pd.Series:
    """One spelling for each value: 1 for 1.0 and 1,0; true for TRUE."""
    codes, index = pd.factorize(texts)
    distinct = pd.Series(index, dtype="str")
    # Names are text, and so are long runs of digits, which a float would round.
    is_name = "." not in str(texts.name)
    numeric = is_number(distinct, mark) & ~distinct.str.fullmatch(r"0\d+|\d{16,}") & (not is_name)
    spelled = np.array(
        [t.lower() if t.lower() in ("true", "false") else t for t in distinct], object
    )
    spelled[numeric] = [f"{value:.15g}" for value in to_floats(distinct[numeric], mark).tolist()]
    return pd.Series(spelled[codes], name=texts.name)


def _read_exactly(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8", newline="") as file:
        as_text = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(next(csv.reader(file)), pa.string())
        )
    multiline = arrow_csv.ParseOptions(newlines_in_values=True)
    return arrow_csv.read_csv(path, parse_options=multiline, convert_options=as_text).to_pandas()


def _standard_name(name: str) -> str:
    """A parameter keeps its case, as in model.C, unless the whole header was recased."""
    group, dot, parameter = name.partition(".")
    if group.islower() and dot:
        return name
    return "_".join(name.lower().split()) if not dot or parameter else name


def _has_lost_digits(column: pd.Series) -> bool:
    """Scores are written at one width, so a last one that is shorter was cut."""
    *earlier, last = column.tolist()
    decimals = (re.search(r"[.,](\d{6,})$", text) for text in earlier if text)
    widths = {found and len(found[1]) for found in decimals}
    return len(widths) == 1 and None not in widths and len(last) < len(earlier[-1]) - 1
