"""Dates written as bare numbers: 20190325, 032019, or a count of days."""

import datetime
import re
from collections.abc import Collection
from itertools import islice
from typing import Literal

from obligor.reading.values.dates import date_of

# The empty layout is for numbers that speak for themselves: year first, or Excel's count of days.
DigitLayout = Literal["", "mmyyyy", "ddmmyyyy", "mmddyyyy", "yymmdd", "ddmmyy", "mmddyy", "sas"]

_FULL_YEARS: tuple[DigitLayout, ...] = ("mmyyyy", "ddmmyyyy", "mmddyyyy")
_SHORT_YEARS: tuple[DigitLayout, ...] = ("yymmdd", "ddmmyy", "mmddyy")
_EXCEL_DAY_ZERO, _SAS_DAY_ZERO = datetime.date(1899, 12, 30), datetime.date(1960, 1, 1)
_DAY_COUNTS = (3_000, 80_000)
# Excel's counts up to 2064. A column that ends before Excel's 1970 is SAS's or Stata's.
_USUAL_COUNTS, _EXCEL_1970 = (5_000, 60_000), 25_569
_NUMBER = re.compile(r"\d{4,8}(\.\d*)?", re.ASCII)
_SHARE_OF_SLIPS = 0.02
_LEAST_DATES, _LEAST_MONTHS = 12, 6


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
    if not cells or (not named and len(cells) < _LEAST_DATES):
        return None
    if named and _are_day_counts(cells):
        return "sas" if max(map(float, cells)) < _EXCEL_1970 else ""
    for rivals in (("",), _FULL_YEARS, _SHORT_YEARS if named else ()):
        fitting = [layout for layout in rivals if _fits(cells, layout)]
        if len(fitting) == 1 and (named or _run_through_months(cells, fitting[0])):
            return fitting[0]
    return None


def _are_day_counts(cells: Collection[str]) -> bool:
    low, high = _USUAL_COUNTS
    return all(
        _NUMBER.fullmatch(cell) and cell[0] != "0" and low <= float(cell) <= high for cell in cells
    )


def _spelt_date(cell: str, layout: DigitLayout) -> datetime.date | None:
    """Read digits that spell a month at least, and so are no year and no count of days."""
    spelt = _NUMBER.fullmatch(cell) and (layout or float(cell) > _DAY_COUNTS[1])
    return number_as_date(float(cell), layout) if spelt else None


def _fits(cells: Collection[str], layout: DigitLayout) -> bool:
    misfits = (cell for cell in cells if _spelt_date(cell, layout) is None)
    return next(islice(misfits, int(_SHARE_OF_SLIPS * len(cells)), None), None) is None


def _run_through_months(cells: Collection[str], layout: DigitLayout) -> bool:
    return (
        len({date.month for cell in cells if (date := _spelt_date(cell, layout))}) >= _LEAST_MONTHS
    )
