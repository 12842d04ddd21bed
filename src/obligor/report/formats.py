"""How values and column names are printed."""

import math
import re
from typing import Any

import polars as pl

from obligor.stats.bands import plain_digits

BLANK = "\N{EN DASH}"
# A format spec of our own, since a p-value is never zero.
P_VALUE = "p"

_P_VALUE_COLUMN = re.compile(r"p|p_[a-z_]+|[a-z_]+_p(_value)?")
_LONG_FRACTION = re.compile(r"\d+\.\d{9,}(e-\d+)?")
_COUNT_COLUMNS = ("loans", "open", "in_arrears", "defaults", "tn", "fp", "fn", "tp")
_HEADINGS = {
    "p_value": "p-value",
    "p_delong": "p (DeLong)",
    "p_corrected_t": "p (corrected t)",
    "p_independent_t": "p (independent t)",
    "p_wilcoxon": "p (Wilcoxon)",
    "p_corrected": "p (corrected)",
    "p_friedman": "p (Friedman)",
    "p_holm": "p (Holm)",
    "g_mean": "G-mean",
}
_CAPITALS = {
    "anova": "ANOVA",
    "auc": "AUC",
    "brier": "Brier",
    "ead": "EAD",
    "ecl": "ECL",
    "emp": "EMP",
    "f": "F",
    "f1": "F1",
    "fn": "FN",
    "fp": "FP",
    "gini": "Gini",
    "iv": "IV",
    "ks": "KS",
    "lgd": "LGD",
    "mcc": "MCC",
    "npv": "NPV",
    "p": "p",
    "pca": "PCA",
    "pd": "PD",
    "pr": "PR",
    "psi": "PSI",
    "sd": "SD",
    "smote": "SMOTE",
    "t": "t",
    "tn": "TN",
    "tp": "TP",
    "vif": "VIF",
    "whitney": "Whitney",
    "woe": "WoE",
}


def heading(column: str) -> str:
    """Turn one of our column names into a heading.

    >>> heading("auc_low"), heading("default_rate")
    ('AUC low', 'Default rate')
    """
    if column in _HEADINGS:
        return _HEADINGS[column]
    first, *rest = column.split("_")
    opening = _CAPITALS.get(first, first[:1].upper() + first[1:])
    return " ".join([opening, *(_CAPITALS.get(word, word) for word in rest)])


def column_format(values: pl.Series, spec: str | None) -> str | None:
    """Return a column's format: p-values and counts look the same in every table."""
    if _P_VALUE_COLUMN.fullmatch(values.name):
        return P_VALUE
    if spec is not None or not values.dtype.is_float():
        return spec
    known = values.filter(values.is_finite())
    is_whole = (known == known.round()).all() and (known > 1).any()
    return ",.0f" if is_whole or values.name in _COUNT_COLUMNS else None


def counted(count: int, noun: str) -> str:
    """Put a count before a noun with a regular plural.

    >>> counted(1, "leak"), counted(1200, "loan")
    ('1 leak', '1,200 loans')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printed(value: Any, spec: str | None = None) -> str:
    """Print a cell: by ``spec`` if it is a number, and otherwise as its type suggests.

    >>> printed(12345), printed(0.70512), printed(0.151, ".1%"), printed(True)
    ('12,345', '0.705', '15.1%', 'yes')
    >>> printed(0.00002, P_VALUE), printed(29.0)
    ('<0.001', '29')
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return BLANK
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(printed(item, spec) for item in value)
    if not isinstance(value, int | float):
        return str(value)
    if spec == P_VALUE:
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if spec is not None:
        text = format(value, spec)
        # A figure that rounds to nothing has no sign.
        return text if any(digit in text for digit in "123456789") else text.lstrip("+-")
    if isinstance(value, int) or abs(value) >= 1000 or (value > 1 and value.is_integer()):
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def without_noise(label: str) -> str:
    """Shorten the numbers in a bin's label that have more digits than anyone would write.

    >>> without_noise("0.30000000000000004 to < 46.475800154489"), without_noise("< 1234567.25")
    ('0.3 to < 46.4758', '< 1234567.25')
    """
    return _LONG_FRACTION.sub(lambda found: plain_digits(float(found[0])), label)


def money(amount: float, sign: str, plus: str = "") -> str:
    """Write a sum with its currency's sign.

    >>> money(-1234.5678, "$"), money(12, "", "+")
    ('-$1,235', '+12.00')
    """
    digits = 2 if abs(amount) < 100 else 0
    return f"{'-' if amount < 0 else plus}{sign}{abs(amount):,.{digits}f}"
