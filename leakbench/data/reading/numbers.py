"""Numbers as people spell them: 1,234.5 or 1.234,5, with a currency sign or a percent sign."""

import re
from collections.abc import Iterable
from typing import Literal

import pandas as pd
import pyarrow as pa
from pyarrow.compute import match_substring_regex

from leakbench._utils.arrays import Floats, Mask

Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")
_SPACES = " '\u2019\u00a0\u202f"
_UNITS = "[$€£¥%]"


def _grammar(mark: Mark) -> str:
    point, thousands = re.escape(mark), f"[{'.,'.replace(mark, '')}{_SPACES}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    digits = rf"(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    sign, gap = "[-+\u2212]?", f"[{_SPACES}]?"
    before, after = f"(?:{_UNITS}{gap})?", f"(?:{gap}{_UNITS})?"
    number = rf"(?:(?:{sign}{before}|{before}{sign}){digits}{after}|\({before}{digits}{after}\))"
    return number.replace(r"\d", "[0-9]")


def is_number(texts: pd.Series, mark: Mark) -> Mask:
    # Straight to Arrow: pandas would first parse the long pattern in Python, on every call.
    found = match_substring_regex(pa.array(texts, pa.large_string()), f"^{_grammar(mark)}$")
    return found.to_numpy(zero_copy_only=False)


def decimal_marks(columns: Iterable[pd.Series]) -> set[Mark]:
    """The marks that some column of numbers leaves no doubt about. 1,234 alone could be either."""
    proven = set()
    for texts in columns:
        fits = [mark for mark in MARKS if is_number(texts, mark).all()]
        if len(fits) == 1:
            proven.add(fits[0])
    return proven


def to_floats(texts: pd.Series, mark: Mark) -> Floats:
    """`texts` must pass `is_number`. A percentage keeps its digits: 5% is 5."""
    if texts.str.contains(r"[^-0-9.]" if mark == "." else r"[^-0-9]").any():
        signed = texts.str.replace("[(\u2212]", "-", regex=True)
        texts = signed.str.replace(f"[^-0-9eE{mark}]", "", regex=True).str.replace(",", ".")
    return pa.array(texts).cast(pa.float64()).to_numpy(zero_copy_only=False)
