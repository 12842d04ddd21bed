"""The units that are written beside numbers: currencies, periods and a column's own word."""

# ruff: noqa: RUF001

import re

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


def is_standard(word: str) -> bool:
    """Tell whether a word is a unit in any column, and not only in one that is written in it."""
    word = word.removesuffix(".")
    return word in ("", "%") or unit_named(word) in PERIODS or bool(re.fullmatch(CURRENCY, word))


def is_currency(unit: str) -> bool:
    return unit in _CURRENCY_WORDS or bool(re.fullmatch(CURRENCY, unit))
