"""The units that are written beside numbers: currencies, periods and a column's own word."""

# ruff: noqa: RUF001

import re
from typing import Literal

MONTHS_IN = {"months": 1, "years": 12}

# In the languages of the vocabulary of names.
_PERIOD_WORDS = {
    "days": "day days día días dia dias jour jours tag tage tagen giorno giorni gg hari "
    "dag dagen день дня дней дни днях дн 天",
    "weeks": "week weeks wk wks semana semanas semaine semaines woche wochen settimana settimane "
    "weken minggu неделя недели недель неделях нед 周 週",
    "months": "month months mth mths mo mos mon mons mes meses mês mois monat monate monaten mese "
    "mesi maand maanden mnd bulan bln месяц месяца месяцев месяцы месяцах мес 月 个月 個月",
    "years": "year years yr yrs año años anio anios ano anos an ans année années jahr jahre jahren "
    "anno anni jaar jaren tahun thn год года лет годах 年",
}
PERIODS = tuple(_PERIOD_WORDS)

RatePeriod = Literal["", "monthly", "yearly"]
# What follows a rate's per cent sign, without gaps or marks.
_RATE_PERIODS: dict[RatePeriod, str] = {
    "monthly": "am pm pcm monthly permonth amonth month mo mensual mensuales almes mes em tem mv "
    "mensal aomês aomes mês mensuel parmois mois monatlich mtl promonat monat mensile almese mese "
    "permaand maand perbulan bulan bln sebulan вмесяц вмес мес 月 每月",
    "yearly": "aa pa apr aprc annual annually yearly perannum peryear ayear year yr anual anuales "
    "alaño año ea tae tea tna tin aoano ano annuel paran lan an taeg jährlich projahr jahr effpa "
    "annuo annui allanno anno tan perjaar jaar pj jkp pertahun tahun thn setahun годовых вгод год "
    "年 每年",
}

# Words for "a period or more" before it and after it, and for "less than" it.
OVER = (
    ">=?|≥|over|more than|above|at least|m[aá]s de|mais de|acima de|plus de|über|ueber|mehr als|ab|"
    "oltre|pi[uù] di|meer dan|lebih dari|di atas|более|больше|свыше|от|超过|超過"
)
OR_MORE = (
    r"\+|plus|(?:or|and|&) (?:more|over|above|longer|up)|[oy] m[aá]s|(?:ou|e) mais|(?:ou|et) plus|"
    "(?:oder|und) (?:mehr|länger)|[oe] (?:pi[uù]|oltre)|(?:of|en) (?:meer|langer)|atau lebih|"
    "ke atas|(?:и|или) (?:более|больше)|[及或]?以上"
)
UNDER = (
    "<|less than|under|below|menos de|moins d[e']|unter|weniger als|meno di|minder dan|korter dan|"
    "kurang dari|di bawah|менее|меньше|до|不足|不到|不满|少于"
)
ONE = "1|one |a |un |um |einem |ein |een |één |satu |одного |一"

_SYMBOLS = "$€£¥₹₩₽₺₪₱₦฿"
_CODES = "usd|eur|gbp|chf|jpy|cad|aud|nzd|inr|cny|brl|mxn|sek|nok|dkk|pln|czk|zar|dm|kr|rs|zł"
# These are a currency in any column.
CURRENCY = f"[a-z]{{0,2}}[{_SYMBOLS}]|{_CODES}"
# The spellings of one currency, after the one that a model file keeps.
_CURRENCY_WORDS = {
    "$": "usd us$",
    "€": "eur euro euros",
    "£": "gbp",
    "₹": "inr rs",
    "₽": "rub руб р рубль рубля рублей",
    "cny": "rmb 元",
    "rp": "idr",
    "rm": "myr",
    "ksh": "kes kshs",
    "zar": "r",
}
_UNITS = {
    word: unit
    for unit, words in (_PERIOD_WORDS | _CURRENCY_WORDS).items()
    for word in (unit, *words.split())
}

# Letters, with the vowel signs of South Asian scripts, and the marks of `Rs.`, `S/` and `€/month`.
_LETTER = r"(?:[^\W\d_]|[\u0900-\u0eff])"
_SYMBOL = r"[$¢-¥\u20a0-\u20cf]"
WORD = rf"(?:{_LETTER}\.?|{_SYMBOL})(?:{_LETTER}\.?|{_SYMBOL}|/\.?)*"


def unit_named(word: str) -> str:
    """Return the unit that a word in lower case stands for.

    >>> [unit_named(word) for word in ("monate", "rs.", "km")]
    ['months', '₹', 'km']
    """
    word = word.removesuffix(".")
    return _UNITS.get(word, word)


def rate_period(cell: str) -> RatePeriod:
    """Return the period that is written after a per cent sign.

    >>> [rate_period(cell) for cell in ("0,9% a.m.", "12% APR", "5% off", "5%")]
    ['monthly', 'yearly', '', '']
    """
    suffix = "".join(filter(str.isalnum, cell.replace("％", "%").partition("%")[2])).lower()
    if not suffix:
        return ""
    return next((each for each, words in _RATE_PERIODS.items() if suffix in words.split()), "")


def names_period(text: str) -> bool:
    """Tell whether a text in lower case has a word for a period."""
    return any(
        _UNITS.get(word) in PERIODS for word in re.findall(r"[年月周週天]|[a-zà-ÿа-я]+", text)
    )


def is_standard(word: str) -> bool:
    """Tell whether a word is a unit in any column, and not only in one that is written in it."""
    word = word.removesuffix(".")
    return word in ("", "%") or unit_named(word) in PERIODS or bool(re.fullmatch(CURRENCY, word))


def is_currency(unit: str) -> bool:
    return unit in _CURRENCY_WORDS or bool(re.fullmatch(CURRENCY, unit))
