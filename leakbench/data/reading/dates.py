"""Dates as people spell and count them, as days since 1970."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Floats, Mask
from leakbench._utils.errors import UsageError
from leakbench.data.reading import names
from leakbench.data.reading.numbers import matches

_TIME = r"((?:[ T,]+\d{1,2}:\d\d.*)?)"
_YEAR_FIRST = rf"(\d{{4}})[-/.年](\d\d?)[-/.月](\d\d?)日?{_TIME}"
_YEAR_LAST = rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_TIME}"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"((?i:{'|'.join(_MONTHS)}))[A-Za-z]*\.?"
_DAY_MONTH = rf"(\d\d?)[- ]{_MONTH},?[- ](\d{{4}}|\d\d){_TIME}"
_MONTH_DAY = rf"{_MONTH} (\d\d?),?[- ](\d{{4}}|\d\d){_TIME}"
_LATEST_YEAR, _LATEST_BIRTH = 2049, 2029
# What a date may be counted in: the range that is plausible, the count at 1970, and that of a day.
_COUNTS = {
    "days": (10_000, 25_000, 0, 1),
    "Excel's days": (3_000, 60_000, 25_569, 1),
    "seconds": (3e8, 4e9, 0, 86_400),
    "milliseconds": (3e11, 4e12, 0, 86_400_000),
}
_DIGITS = "digits"  # as in 20240730


class DateStyle(NamedTuple):
    """What a single date does not show. None where the column gave no occasion to decide it."""

    dayfirst: bool | None = None
    first_year: int | None = None
    """Two-digit years fall into the hundred years from this one."""
    counted_in: str = ""


def are_dates(texts: pd.Series) -> Mask:
    return matches(texts, "|".join([_YEAR_FIRST, _YEAR_LAST, _DAY_MONTH, _MONTH_DAY]))


def may_be_versions(texts: pd.Series) -> bool:
    """1.3.11 is no date, unless the column is named like one or has the variety of dates."""
    if names.is_date(str(texts.name)) or not matches(texts, r"\d+\.\d+\.\d+").all():
        return False
    is_padded = matches(texts, r"\d\d\.\d\d\.\d\d|.*\d{4}.*").all()
    parts = texts.str.split(".", expand=True)
    is_varied = parts[0].nunique() > 20 and parts[1].nunique() <= 12
    return names.is_version(str(texts.name)) or not (is_padded or is_varied)


def style_of(texts: pd.Series, known: DateStyle) -> DateStyle:
    """`texts` must pass `are_dates`."""
    if known.dayfirst is None:
        known = known._replace(dayfirst=_is_day_first(texts))
    if known.first_year is None:
        years = _year_first(texts, known.dayfirst).str.replace("(?s)-.*", "", regex=True).unique()
        if short := sorted(int(year) for year in years if len(year) == 2):
            latest = _LATEST_BIRTH if names.is_birth(str(texts.name)) else _LATEST_YEAR
            known = known._replace(first_year=_first_year(short, latest))
    return known


def to_days(texts: pd.Series, style: DateStyle) -> Floats:
    """NaN for what is no day of the calendar, such as 0000-00-00."""
    texts = _year_first(texts, style.dayfirst)
    if (short := matches(texts, r"\d\d-.*")).any():
        first = style.first_year or _LATEST_YEAR - 99
        years = first + (texts[short].str[:2].astype(int) - first) % 100
        texts = texts.mask(short, years.astype(str) + texts[short].str[2:])
    days = _since_1970(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
    for form in ("%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p", "mixed"):  # the last is slow
        if not (rest := np.isnan(days) & matches(texts, r".*:.*")).any():
            break
        days[rest] = _since_1970(
            pd.to_datetime(texts[rest], format=form, errors="coerce", utc=True)
        )
    return days


def count_of(values: Floats) -> str:
    """What numbers count, if they can all be dates."""
    low, high = np.nanmin(values), np.nanmax(values)
    if 1800_00_00 < low <= high < 2200_00_00:
        is_date = np.isnan(counted_days(values, _DIGITS)).sum() == np.isnan(values).sum()
        return _DIGITS * bool(is_date)
    return next((name for name, (a, b, *_) in _COUNTS.items() if a <= low <= high <= b), "")


def counted_days(values: Floats, counted_in: str) -> Floats:
    if counted_in == _DIGITS:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        texts = pd.Series([f"{value:.0f}" for value in distinct])
        return _since_1970(pd.to_datetime(texts, format="%Y%m%d", errors="coerce", utc=True))[codes]
    *_, origin, a_day = _COUNTS[counted_in]
    return (values - origin) / a_day


def calendar(days: Floats) -> dict[str, Floats]:
    """The parts of a date that come round again. Monday is 0."""
    known = ~np.isnan(days)
    seconds = np.where(known, days * 86_400, 0).round().astype(np.int64)
    day = (seconds // 86_400).astype("datetime64[D]")
    month = day.astype("datetime64[M]")
    parts = {
        "month": month.astype(np.int64) % 12 + 1,
        "monthday": (day - month).astype(np.int64) + 1,
        "weekday": (day.astype(np.int64) + 3) % 7,
        "hour": seconds // 3600 % 24,
    }
    return {name: np.where(known, values, np.nan) for name, values in parts.items()}


def _since_1970(dates: pd.Series) -> Floats:
    moments = dates.dt.tz_localize(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _year_first(texts: pd.Series, dayfirst: bool | None) -> pd.Series:
    """One spelling for all, which pandas parses without looking at each date in Python."""
    orders = {_YEAR_LAST: r"\3-\2-\1\4" if dayfirst else r"\3-\1-\2\4"}
    orders |= {_DAY_MONTH: r"\3-\2-\1\4", _MONTH_DAY: r"\3-\1-\2\4", _YEAR_FIRST: r"\1-\2-\3\4"}
    if matches(texts, r"\d{4}-\d\d-\d\d.*").all():
        return texts
    for pattern, order in orders.items():
        texts = texts.str.replace(f"^{pattern}$", order, regex=True)
    if matches(texts, r"\d+-\pL.*").any():
        for number, month in enumerate(_MONTHS, 1):
            texts = texts.str.replace(f"(?i)-{month}-", f"-{number}-", regex=True)
    return texts


def _first_year(years: list[int], latest: int) -> int:
    """The years lie as close together as they can, and the last is not after `latest`."""
    gaps = np.diff(years, append=years[0] + 100)
    last = latest - (latest - years[int(gaps.argmax())]) % 100
    return min(last + int(gaps.max()) // 2, latest) - 99


def _is_day_first(texts: pd.Series) -> bool | None:
    texts = texts[matches(texts, _YEAR_LAST)]
    first, second = (
        texts.str.replace(f"^{_YEAR_LAST}$", part, regex=True).astype(int)
        for part in (r"\1", r"\2")
    )
    # A slip in one cell must not outweigh the others.
    votes = int((first > 12).sum()) - int((second > 12).sum())
    if votes and min((first > 12).sum(), (second > 12).sum()) * 20 <= abs(votes):
        return votes > 0
    if (first == second).all():
        return None
    if matches(texts, r"\d+\..*").all() and not (second > 12).any():
        return True  # with dots, the day always comes first
    example = texts[(first != second).idxmax()]
    raise UsageError(
        f"The dates in {texts.name!r}, such as {example}, do not show whether the day or the month "
        "comes first. Say which with --dates dmy or --dates mdy."
    )
