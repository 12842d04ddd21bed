"""Parsing dates: written ones, and bare numbers such as 20190325 or a count of days."""

import datetime
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal

import numpy as np

from obligor.base.arrays import Array
from obligor.base.settings.tape import DateOrder
from obligor.reading.values.months import ENGLISH_MONTHS, in_english

# These two are in the syntax that Python and Polars share.
TIME_OF_DAY = r"(?i)(?:t|,? +|:)\d{1,2}:\d\d.*$"
ORDER_MATTERS = r"^\s*\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d\d|\d{4})\s*$"

# A year written in two digits is held in this century, whose leap years match those from
# 2000, until the loan's own date says where it belongs.
_TEMPORARY_CENTURY = 400
_FIRST_YEAR, _LAST_YEAR = 1800, 2200
_MAX_LENGTH = 64
_MANY_DAYS = 20
_MONTH_ENDS = {28, 29, 30, 31}

_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b( of\b)?")
_PARTS = re.compile(
    r"(\d{1,4}(?!\d)|[a-z]+(?![a-z]))[-/., ']*(\d{1,4}(?!\d)|[a-z]+(?![a-z]))"
    r"(?:[-/., ']*(\d{1,4}))?\.?",
    re.ASCII,
)
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})", re.ASCII)
_PLACEHOLDER = re.compile(r"\s*(9999|0000|0001)-\d\d-\d\d|\s*\d\d[/.]\d\d[/.](9999|0000)")

# The empty layout is for numbers that need none: year first, or Excel's count of days.
DigitLayout = Literal["", "mmyyyy", "ddmmyyyy", "mmddyyyy", "yymmdd", "ddmmyy", "mmddyy", "sas"]

_FULL_YEARS: tuple[DigitLayout, ...] = ("mmyyyy", "ddmmyyyy", "mmddyyyy")
_SHORT_YEARS: tuple[DigitLayout, ...] = ("yymmdd", "ddmmyy", "mmddyy")
_EXCEL_DAY_ZERO, _SAS_DAY_ZERO = datetime.date(1899, 12, 30), datetime.date(1960, 1, 1)
_DAY_COUNTS = (3_000, 80_000)
# Excel's counts up to 2064. A column that ends before Excel's 1970 is SAS's or Stata's.
_USUAL_COUNTS, _EXCEL_1970 = (5_000, 60_000), 25_569
_NUMBER = re.compile(r"\d{4,8}(\.\d*)?", re.ASCII)
_MAX_TYPO_SHARE = 0.02
_MIN_DATES, _MIN_MONTHS = 12, 6


class DateOrderError(Exception):
    """A date could be in more than one order, or is not in the order that was expected."""


def is_ambiguous(cell: object) -> bool:
    """Tell whether a cell is another date in another order of day, month and year."""
    return isinstance(cell, str) and len(set(readings(cell).values())) > 1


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
    return _readings(cell) if len(cell) <= _MAX_LENGTH else {}


@lru_cache(maxsize=4096)
def _readings(cell: str) -> dict[DateOrder | None, datetime.date]:
    text = re.sub(TIME_OF_DAY, "", " ".join(cell.lower().split()))
    text = in_english(text)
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
        full_year = int(year) + (_TEMPORARY_CENTURY if len(year) == 2 else 0)
        return datetime.date(full_year, ENGLISH_MONTHS.get(month) or int(month), int(day))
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
    """Return the order that most of the unambiguous dates among ``cells`` are in."""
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


def number_as_date(number: float, layout: DigitLayout = "") -> datetime.date | None:
    """Read a number in its column's layout, or as yyyymmdd, yyyymm, a year or Excel's count.

    >>> [str(number_as_date(number)) for number in (20190305, 201903, 43529)]
    ['2019-03-05', '2019-03-01', '2019-03-05']
    >>> str(number_as_date(32019, "mmyyyy")), str(number_as_date(21613, "sas"))
    ('2019-03-01', '2019-03-05')
    """
    if layout in ("", "sas") and _DAY_COUNTS[0] <= number <= _DAY_COUNTS[1]:
        return (_SAS_DAY_ZERO if layout else _EXCEL_DAY_ZERO) + datetime.timedelta(int(number))
    if not 0 < number < 1e8 or number % 1 or layout == "sas":
        return None
    digits = str(int(number)).zfill(len(layout))
    places = layout or "yyyymmdd"[: len(digits) // 2 * 2]
    if len(digits) != len(places) or (not layout and places == "yy"):
        return None
    year, month, day = (
        "".join(digit for digit, place in zip(digits, places, strict=True) if place == part)
        for part in "ymd"
    )
    return date_of(year, month or "1", day or "1")


def digit_layout(cells: Collection[str], *, named: bool) -> DigitLayout | None:
    """Return the one layout in which these distinct cells are dates, if there is one.

    A column that is not ``named`` as a date must show it beyond chance, with full years.
    """
    if not cells or (not named and len(cells) < _MIN_DATES):
        return None
    if named and _are_day_counts(cells):
        return "sas" if max(map(float, cells)) < _EXCEL_1970 else ""
    for layouts in (("",), _FULL_YEARS, _SHORT_YEARS if named else ()):
        fitting = [layout for layout in layouts if _fits(cells, layout)]
        if len(fitting) == 1 and (named or _cover_many_months(cells, fitting[0])):
            return fitting[0]
    return None


def _are_day_counts(cells: Collection[str]) -> bool:
    low, high = _USUAL_COUNTS
    return all(
        _NUMBER.fullmatch(cell) and cell[0] != "0" and low <= float(cell) <= high for cell in cells
    )


def _digit_date(cell: str, layout: DigitLayout) -> datetime.date | None:
    """Read digits that give a month at least, and so are no year and no count of days."""
    has_month = _NUMBER.fullmatch(cell) and (layout or float(cell) > _DAY_COUNTS[1])
    return number_as_date(float(cell), layout) if has_month else None


def _fits(cells: Collection[str], layout: DigitLayout) -> bool:
    failures = (cell for cell in cells if _digit_date(cell, layout) is None)
    return next(islice(failures, int(_MAX_TYPO_SHARE * len(cells)), None), None) is None


def _cover_many_months(cells: Collection[str], layout: DigitLayout) -> bool:
    return len({date.month for cell in cells if (date := _digit_date(cell, layout))}) >= _MIN_MONTHS
