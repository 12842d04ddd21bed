"""Dates, as people write them."""

import datetime
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from obligor.base.arrays import Array
from obligor.base.settings.tape import DateOrder

# These two are in the syntax that Python and Polars share.
TIME_OF_DAY = r"(?i)(?:t|,? +|:)\d{1,2}:\d\d.*$"
ORDER_MATTERS = r"^\s*\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d\d|\d{4})\s*$"

# A year written in two digits is parked in this century, whose leap years match those from
# 2000, until the loan's own date says where it belongs.
_PARKED = 400
_FIRST_YEAR, _LAST_YEAR = 1800, 2200
_LONGEST = 64
_MANY_DAYS = 20
_MONTH_ENDS = {28, 29, 30, 31}

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
).split()
_MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3])
} | {"sept": 9}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b( of\b)?")
_PARTS = re.compile(
    r"(\d{1,4}(?!\d)|[a-z]+(?![a-z]))[-/., ']*(\d{1,4}(?!\d)|[a-z]+(?![a-z]))"
    r"(?:[-/., ']*(\d{1,4}))?\.?",
    re.ASCII,
)
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})", re.ASCII)
_PLACEHOLDER = re.compile(r"\s*(9999|0000|0001)-\d\d-\d\d|\s*\d\d[/.]\d\d[/.](9999|0000)")


class DateOrderError(Exception):
    """A date could be in more than one order, or is not in the order that was expected."""


def is_placeholder(cell: str) -> bool:
    """Tell whether a cell is a database's way to say "no date"."""
    return cell in ("0", "99991231") or _PLACEHOLDER.match(cell) is not None


def readings(cell: str) -> dict[DateOrder | None, datetime.date]:
    """Return the date that a cell is in each order, or under None if its order is plain.

    >>> readings("5 March 2019")
    {None: datetime.date(2019, 3, 5)}
    >>> list(readings("01/02/2024")), list(readings("13/02/2024")), readings("soon")
    (['dmy', 'mdy'], ['dmy'], {})
    """
    return _readings(cell) if len(cell) <= _LONGEST else {}


@lru_cache(maxsize=4096)
def _readings(cell: str) -> dict[DateOrder | None, datetime.date]:
    text = re.sub(TIME_OF_DAY, "", " ".join(cell.lower().split()))
    if quarter := _QUARTER.fullmatch(text):
        year, number = quarter[1] or quarter[4], quarter[2] or quarter[3]
        text = f"{year}-{3 * int(number) - 2}"
    match = _PARTS.fullmatch(_ORDINAL.sub("", _WEEKDAY.sub("", text)))
    if match is None:
        return {}
    candidates = _arrangements([part for part in match.groups() if part])
    dates = {order: date_of(*parts) for order, parts in candidates.items()}
    return {order: date for order, date in dates.items() if date}


def _arrangements(parts: list[str]) -> dict[DateOrder | None, tuple[str, str, str]]:
    """Return the ways in which two or three parts could be a year, a month and a day."""
    first, second = parts[:2]
    if len(parts) == 2:
        if first.isalpha() or (second.isdigit() and len(second) == 4):
            return {None: (second, first, "1")}
        # Excel saves Mar-01 as 1-Mar.
        return {None: (first.zfill(2), second, "1")} if second.isalpha() or len(first) == 4 else {}
    third = parts[2]
    if first.isalpha():
        return {None: (third, first, second)}
    if len(first) == 4:
        return {None: (first, second, third)}
    if second.isalpha():
        return {None: (third, second, first)}
    return {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
        "ymd": (first, second, third),
    }


def date_of(year: str, month: str, day: str) -> datetime.date | None:
    """Return the date with these parts, if there is one. A short year lacks its century."""
    try:
        if len(year) != 2 and not _FIRST_YEAR <= int(year) <= _LAST_YEAR:
            return None
        full_year = int(year) + (_PARKED if len(year) == 2 else 0)
        return datetime.date(full_year, _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return None


def parse_date(cell: str, order: DateOrder | None) -> datetime.date | None:
    """Read a written date. Pass the result through ``with_century``."""
    dates = readings(cell)
    if not dates or None in dates or order in dates:
        return dates.get(None) or dates.get(order)
    usual = {date for other, date in dates.items() if other != "ymd"}
    if not usual:
        return None
    if order is None and len(usual) == 1 and not ("ymd" in dates and "-" in cell):
        return usual.pop()
    raise DateOrderError(cell)


def order_shown_by(cells: Sequence[str]) -> DateOrder | None:
    """Return the order that most of the telling dates among ``cells`` are in."""
    year_first = _are_year_first(cells)
    if year_first is not False:
        return "ymd" if year_first else None
    votes: dict[DateOrder, int] = {"dmy": 0, "mdy": 0}
    dotted = False
    for cell in cells:
        possible = [order for order in votes if order in readings(cell)]
        if len(possible) == 1:
            votes[possible[0]] += 1
        dotted |= bool(possible) and cell.count(".") == 2
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # No country writes the month first between dots.
    return "dmy" if dotted else None


def _are_year_first(cells: Sequence[str]) -> bool | None:
    """Tell 19-03-25 from 25-03-19 by which end runs through the days of a month.

    Where neither does, custom puts the year last between slashes or dots. Dashes leave it open.
    """
    dated = [dates for dates in map(readings, cells) if dates]
    if not dated or not all("ymd" in dates for dates in dated):
        return False
    firsts = {dates["ymd"].year % 100 for dates in dated}
    lasts = {dates["ymd"].day for dates in dated}
    if firsts <= _MONTH_ENDS:
        return False
    if len(lasts) >= _MANY_DAYS and (len(lasts) > len(firsts) or len(firsts - set(range(32))) > 1):
        return True
    by_month = lasts == {1} or lasts <= _MONTH_ENDS
    day_first = len(firsts) >= _MANY_DAYS and len(firsts) > len(lasts) and not by_month
    return None if not day_first and any("-" in cell for cell in cells) else False


def lacks_century(dates: Array) -> Array:
    return dates < np.datetime64("1000-01-01")


def with_century(dates: Array, latest_year: Array | int) -> Array:
    """Move each two-digit year to the last such year that is not after ``latest_year``."""
    months = dates.astype("datetime64[M]")
    year = year_of(dates)
    gap = np.where(lacks_century(dates), (latest_year - year) // 100 * 100, 0)
    return (months + 12 * gap).astype("datetime64[D]") + (dates - months)


def year_of(dates: Array) -> Array:
    """Return each date's year, and 0 for a blank."""
    return np.where(np.isnat(dates), 0, dates.astype("datetime64[Y]").astype(np.int64) + 1970)
