"""How values are spelled in the result files."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def parameter_text(value: Any) -> str:
    """As on the command line: 0.05, true, null, [1,2]."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def score_text(value: float) -> str:
    """Ten decimals, or ten digits of a tiny value. An undefined score is left empty."""
    if math.isnan(value):
        return ""
    return f"{value:.9e}" if 0 < abs(value) < 1e-4 else f"{value:.10f}"


def guarded(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    is_formula = text.lstrip("'").startswith(("=", "+", "-", "@", "\t", "\r"))
    return "'" + text if is_formula and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(guarded, header))
    writer.writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return score_text(value)
    return guarded(value) if isinstance(value, str) else value
