"""How values and column names are printed."""

import math
from typing import Any

BLANK = "\N{EN DASH}"

_CAPITALS = {
    "auc": "AUC",
    "brier": "Brier",
    "emp": "EMP",
    "f1": "F1",
    "fn": "FN",
    "fp": "FP",
    "gini": "Gini",
    "iv": "IV",
    "ks": "KS",
    "mcc": "MCC",
    "npv": "NPV",
    "p": "p",
    "pr": "PR",
    "psi": "PSI",
    "sd": "SD",
    "t": "t",
    "tn": "TN",
    "tp": "TP",
    "vif": "VIF",
    "woe": "WoE",
}


def heading(column: str) -> str:
    """Turn one of our column names into a heading.

    >>> heading("auc_low"), heading("default_rate")
    ('AUC low', 'Default rate')
    """
    first, *rest = column.split("_")
    opening = _CAPITALS.get(first, first[:1].upper() + first[1:])
    return " ".join([opening, *(_CAPITALS.get(word, word) for word in rest)])


def printed(value: Any, spec: str | None = None) -> str:
    """Print a cell: by ``spec`` if it is a number, and otherwise as its type suggests.

    >>> printed(12345), printed(0.70512), printed(0.151, ".1%"), printed(True)
    ('12,345', '0.705', '15.1%', 'yes')
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return BLANK
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(printed(item, spec) for item in value)
    if not isinstance(value, int | float):
        return str(value)
    if spec is not None:
        text = format(value, spec)
        # A figure that rounds to nothing has no sign.
        return text if any(digit in text for digit in "123456789") else text.lstrip("+-")
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
