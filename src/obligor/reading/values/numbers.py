"""Parsing one number, with its sign, thousands marks and unit."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from obligor.reading.values.units import (
    CURRENCY,
    MONTHS_IN,
    ONE,
    OR_MORE,
    OVER,
    PERIODS,
    UNDER,
    WORD,
    is_currency,
    is_standard,
    names_period,
    rate_period,
    unit_named,
)

# The rupiah has no thousandths, so either mark before three digits is one of thousands.
RUPIAH = "rp"

_MAX_LENGTH = 400
# The share of a column's numbers that carry its own word, and of its amounts that look like money.
_MIN_WORD_SHARE, _MIN_MONEY_SHARE = 0.99, 0.8
_MIN_AMOUNTS, _MIN_AMOUNT = 12, 100

_FORMATTED = re.compile(
    rf"""'?(?P<lead>[-+(]?)\s*(?:(?P<before>{WORD})\s*(?P<inner>[-(]?)\s*)?
    (?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>e[-+]?[0-9]+)?
    \+?(?P<closed>\)?)\s*(?P<after>%|{WORD}(?:\ {WORD}){{0,2}})?\s*(?P<trail>[-)]?)""",
    re.VERBOSE,
)
# A dash in place of the cents, as in 3.200,- and 500/-, is no minus sign.
_NO_CENTS = re.compile(r"(?<=[0-9])(?:([.,])|/)[-=]{1,2}(?![0-9])")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_MONEY_MARKS = re.compile(r"[0-9][.,' ][0-9]{3}(?![0-9])|[.,][0-9]{2}$")
# Where both fit, as in 1,234 and 1.234, the point is the decimal mark. See ``decimals``.
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?")
# These are compiled only if a cell needs them.
_UNDER_ONE = rf"(?:{UNDER}) ?(?:{ONE})? ?({WORD})|1 ?({WORD})(?:以下|以内)"
_AT_LEAST = (
    rf"(?:{OVER}) ?([0-9]+) ?({WORD})|([0-9]+) ?({WORD}) ?(?:{OR_MORE})"
    rf"|([0-9]+) (?:{OR_MORE}) ({WORD})"
)
_YEARS_AND_MONTHS = re.compile(rf"([0-9]{{1,2}})\s*({WORD}),?\s*([0-9]+)\s*({WORD})")
_ACCOUNTING_ZERO = re.compile(rf"({CURRENCY})\s*-|-\s*({CURRENCY})")
_PLAIN_MARKS = str.maketrans("\u2212\u2013\u2019", "--'")


class Quantity(NamedTuple):
    """A number at face value, and its unit: ``%``, a period, a currency, another word or none."""

    value: float
    unit: str = ""


def parse_quantity(cell: str, own_unit: str = "") -> Quantity | None:
    """Read a number with its sign, thousands marks and unit, or return None.

    The unit is a standard one, or the column's ``own_unit``.

    >>> [tuple(parse_quantity(cell)) for cell in ("($1,200.50)", "13,5 %", "< 1 year")]
    [(-1200.5, '$'), (13.5, '%'), (0.0, 'years')]
    >>> parse_quantity("KSh 500"), tuple(parse_quantity("KSh 500", "ksh"))
    (None, (500.0, 'ksh'))
    """
    text = _plain(cell)
    if "%" in text[:-1] and rate_period(text):
        text = text[: text.index("%") + 1]
    if match := _FORMATTED.fullmatch(text):
        word, quantity = match["before"] or match["after"] or "", _quantity(match)
        if quantity is None or (match["before"] and quantity.unit in PERIODS):
            return _band(text)
        if is_standard(word) or quantity.unit == own_unit:
            return quantity
        return Quantity(1.0, own_unit) if _is_singular(quantity, own_unit) else _band(text)
    match = _YEARS_AND_MONTHS.fullmatch(text)
    if match and (unit_named(match[2]), unit_named(match[4])) == ("years", "months"):
        return Quantity(12 * float(match[1]) + float(match[3]), "months")
    if match := _ACCOUNTING_ZERO.fullmatch(text):
        return Quantity(0.0, unit_named(match[1] or match[2]))
    return _band(text)


def _band(text: str) -> Quantity | None:
    """Read an open band of periods as its lower end: "over 10 years" as 10, "under a year" as 0."""
    if not names_period(text):
        return None
    if match := re.fullmatch(_AT_LEAST, text):
        number, word = filter(None, match.groups())
    elif match := re.fullmatch(_UNDER_ONE, text):
        number, word = "0", match[1] or match[2]
    else:
        return None
    return Quantity(float(number), unit_named(word)) if unit_named(word) in PERIODS else None


def shared_unit(counts: Mapping[str, float]) -> str:
    """Return the unit that all of a column's numbers carry, unless they are grades or codes.

    >>> shared_unit({"5 km": 3, "12 km": 1}), shared_unit({"R1": 3, "R2": 1})
    ('km', '')
    """
    found: dict[str, list[re.Match[str]]] = defaultdict(list)
    cells: dict[Quantity | None, float] = defaultdict(float)
    for cell, count in counts.items():
        match = _FORMATTED.fullmatch(_plain(cell))
        quantity = _quantity(match) if match else None
        if match and quantity:
            found[quantity.unit].append(match)
        # A zero and a word such as "unknown" need no unit.
        if re.search("[1-9]", cell):
            cells[quantity] += count
    unit = max(found, key=lambda unit: len(found[unit]), default="")
    carried = sum(
        count
        for quantity, count in cells.items()
        if quantity and (quantity.unit == unit or _is_singular(quantity, unit))
    )
    if not unit or carried < _MIN_WORD_SHARE * sum(cells.values()):
        return ""
    return unit if _are_measured(found[unit], unit) else ""


def _are_measured(cells: list[re.Match[str]], unit: str) -> bool:
    """Tell `R 6000` and `5 km` from `R1`, `Branch 12`, `C10234` and `2A`."""
    if any(re.match("0[0-9]", cell["digits"]) for cell in cells):
        return False
    first = cells[0]
    spaced = " " in first[0].replace(first["digits"], "")
    if first["before"] and unit in PERIODS:
        return False
    if first["after"] and (spaced or len(first["after"]) > 1 or not first["after"].isascii()):
        return True
    values = np.unique([abs(quantity.value) for cell in cells if (quantity := _quantity(cell))])
    many, money = len(values) >= _MIN_AMOUNTS, is_currency(unit)
    marked = np.mean([bool(_MONEY_MARKS.search(cell["digits"])) for cell in cells])
    if marked >= _MIN_MONEY_SHARE and (many or money or spaced):
        return True
    if np.median(values) < _MIN_AMOUNT:
        return False
    if np.mean(values % 10 == 0) >= _MIN_MONEY_SHARE:
        return many or money
    # Codes are handed out in order, or evenly. Amounts have gaps, and crowd at the low end.
    low, median, high = np.quantile(values, [0.01, 0.5, 0.99])
    gaps = np.mean(np.diff(values) != 1) > 0.1 if many else False
    skewed = (
        high > 3 * low and median - low < 0.4 * (high - low) and len(values) >= 4 * _MIN_AMOUNTS
    )
    return bool(gaps and (skewed or (money and (spaced or len(first["before"] or "") > 1))))


def _is_singular(quantity: Quantity, unit: str) -> bool:
    """Tell whether this is `1 cuota` in a column of `cuotas`."""
    return quantity.value == 1 and len(unit) > 3 and quantity.unit[:3] == unit[:3]


def _plain(cell: str) -> str:
    if len(cell) > _MAX_LENGTH:
        return ""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PLAIN_MARKS)
    text = " ".join(cell.lower().split())
    return _NO_CENTS.sub(lambda match: f"{match[1]}00" if match[1] else "", text)


def _quantity(match: re.Match[str]) -> Quantity | None:
    signs = match["lead"] + (match["inner"] or "") + match["closed"] + match["trail"]
    if signs not in ("", "+", "-", "()") or (match["before"] and match["after"]):
        return None
    digits = match["digits"].replace("'", " ")
    unit = unit_named(match["before"] or match["after"] or "")
    if unit == RUPIAH and _THOUSANDS.fullmatch(digits):
        digits = digits.replace(".", ",")
    if _WITH_POINT.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _WITH_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:
        return None
    value = float(digits.replace(" ", "") + (match["exponent"] or ""))
    return Quantity(value if signs in ("", "+") else -value, unit)


def in_unit(quantity: Quantity, unit: str) -> float | None:
    """Return a quantity's value in a column's ``unit``, or None if it cannot be had.

    A percentage stays at face value.

    >>> in_unit(Quantity(3, "years"), "months"), in_unit(Quantity(3, "€"), "$")
    (36.0, None)
    """
    # A model file may keep a word that was its column's own, and has since become standard.
    unit = unit if quantity.unit in ("", unit) else unit_named(unit)
    if quantity.unit in ("", unit) or (unit in ("", *PERIODS) and quantity.unit not in PERIODS):
        return quantity.value
    if quantity.unit in MONTHS_IN and unit in MONTHS_IN:
        return quantity.value * MONTHS_IN[quantity.unit] / MONTHS_IN[unit]
    return None
