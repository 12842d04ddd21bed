"""Parsing one number, with its sign, thousands marks and unit."""

import re
import unicodedata
from typing import NamedTuple

MONTHS_IN = {"months": 1, "years": 12}
PERIODS = ("days", "weeks", "months", "years")

_MAX_LENGTH = 400
_SYMBOLS = "$€£¥₹₩₽₺₪₱₦฿"
_CODES = "usd|eur|gbp|chf|jpy|cad|aud|nzd|inr|cny|brl|mxn|sek|nok|dkk|pln|czk|zar|dm|kr|rs|zł"
CURRENCY = f"[a-z]{{0,2}}[{_SYMBOLS}]|{_CODES}"
_SAME_CURRENCY = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹"}
_YEARS, _MONTHS = r"years?|yrs?", r"months?|mths?|mos?|mons?"
_PERIOD = rf"{_YEARS}|{_MONTHS}|weeks?|wks?|days?"
_PERIOD_BY_INITIAL = {period[0]: period for period in PERIODS}

_FORMATTED = re.compile(
    rf"""'?(?P<lead>[-+(]?)\s*(?:(?P<before>{CURRENCY})\s*(?P<inner>[-(]?)\s*)?
    (?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>e[-+]?\d+)?
    \+?(?P<closed>\)?)\s*(?P<after>%|{CURRENCY}|{_PERIOD})?\s*(?P<trail>[-)]?)""",
    re.VERBOSE | re.ASCII,
)
# Where both fit, as in 1,234 and 1.234, the point is the decimal mark. See ``decimals``.
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?")
_UNDER_ONE = re.compile(rf"(?:<|less than|under)\s*1\s*({_PERIOD})")
_YEARS_AND_MONTHS = re.compile(rf"(\d+)\s*(?:{_YEARS}),?\s*(\d+)\s*(?:{_MONTHS})")
_ACCOUNTING_ZERO = re.compile(rf"({CURRENCY})\s*-|-\s*({CURRENCY})")
_PLAIN_MARKS = str.maketrans("\u2212\u2013\u2019", "--'")


class Quantity(NamedTuple):
    """A number at face value, and its unit: ``%``, a period, a currency or nothing."""

    value: float
    unit: str = ""


def parse_quantity(cell: str) -> Quantity | None:
    """Read a number with its sign, thousands marks and unit, or return None.

    >>> [tuple(parse_quantity(cell)) for cell in ("($1,200.50)", "13,5 %", "< 1 year")]
    [(-1200.5, '$'), (13.5, '%'), (0.0, 'years')]
    """
    if len(cell) > _MAX_LENGTH:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PLAIN_MARKS)
    text = " ".join(cell.lower().split())
    if match := _FORMATTED.fullmatch(text):
        return _quantity(match)
    if match := _UNDER_ONE.fullmatch(text):
        return Quantity(0.0, _unit(match[1]))
    if match := _YEARS_AND_MONTHS.fullmatch(text):
        return Quantity(12 * float(match[1]) + float(match[2]), "months")
    if match := _ACCOUNTING_ZERO.fullmatch(text):
        return Quantity(0.0, _unit(match[1] or match[2]))
    return None


def _quantity(match: re.Match[str]) -> Quantity | None:
    signs = match["lead"] + (match["inner"] or "") + match["closed"] + match["trail"]
    if signs not in ("", "+", "-", "()") or (match["before"] and match["after"]):
        return None
    digits = match["digits"].replace("'", " ")
    if _WITH_POINT.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _WITH_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:
        return None
    value = float(digits.replace(" ", "") + (match["exponent"] or ""))
    unit = match["before"] or match["after"]
    return Quantity(value if signs in ("", "+") else -value, _unit(unit) if unit else "")


def _unit(text: str) -> str:
    if re.fullmatch(_PERIOD, text):
        return _PERIOD_BY_INITIAL[text[0]]
    return _SAME_CURRENCY.get(text, text)


def in_unit(quantity: Quantity, unit: str) -> float | None:
    """Return a quantity's value in a column's ``unit``, or None if it cannot be had.

    A percentage stays at face value.

    >>> in_unit(Quantity(3, "years"), "months"), in_unit(Quantity(3, "€"), "$")
    (36.0, None)
    """
    if quantity.unit in ("", unit) or (unit in ("", *PERIODS) and quantity.unit not in PERIODS):
        return quantity.value
    if quantity.unit in MONTHS_IN and unit in MONTHS_IN:
        return quantity.value * MONTHS_IN[quantity.unit] / MONTHS_IN[unit]
    return None
