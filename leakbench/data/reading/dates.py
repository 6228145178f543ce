"""Dates as people spell them."""

import pandas as pd

from leakbench._utils.errors import UsageError

_TIME = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
_YEAR_LAST = rf"(\d\d?)([-/.])(\d\d?)[-/.](?:\d{{4}}|\d\d){_TIME}"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_IN_WORDS = rf"(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](?:\d{{4}}|\d\d){_TIME}"


def to_days(texts: pd.Series, dayfirst: bool | None) -> pd.Series | None:
    """Days since 1970, or None unless all of `texts` are dates."""
    texts = texts.str.replace(r"^(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3", regex=True)
    if not texts.str.fullmatch(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}").all():
        return None
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if len(rest := texts[dates.isna()]):
        order = _is_day_first(rest) if dayfirst is None else dayfirst
        others = pd.to_datetime(rest, format="mixed", dayfirst=order, errors="coerce", utc=True)
        dates = others.dt.as_unit("us").reindex(texts.index).fillna(dates)
    if dates.isna().any():
        return None
    return (dates - pd.Timestamp("1970-01-01", tz="UTC")).dt.total_seconds() / 86_400


def _is_day_first(texts: pd.Series) -> bool:
    parts = texts.str.extract(f"^{_YEAR_LAST}$").dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    if (first > 12).any() != (second > 12).any():
        return bool((first > 12).any())
    if (first == second).all() or ((parts[1] == ".").all() and not (second > 12).any()):
        return not parts.empty  # with dots, the day always comes first
    example = texts[(first != second).idxmax()]
    raise UsageError(
        f"The dates in {texts.name!r}, such as {example}, do not show whether the day or the month "
        "comes first. Say which with --dates dmy or --dates mdy."
    )
