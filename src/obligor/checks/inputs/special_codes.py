"""Numbers that stand for "unknown" or "does not apply", such as -9, 98 or 999999."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.parallel import in_threads
from obligor.base.settings.audit import AuditSettings
from obligor.checks.columns import as_numbers, figure, filled
from obligor.checks.findings import Finding, note
from obligor.reading.columns import find_column

# 96 to 99, 996 to 999, 9999.99, 888, 7777 and so on.
_CODE_LIKE = re.compile(r"9+[5-9]|9+\.9+|8{3,}|7{3,}")
_MAX_CODES = 5
_MIN_LOANS = 3
# A column with fewer values than this is a scale of statuses, on which -1 and -2 are steps.
_MEASUREMENT_VALUES = 20


def special_code_findings(
    features: Mapping[str, pl.Series], names: list[str], settings: AuditSettings, jobs: int | None
) -> tuple[dict[str, tuple[float, ...]], list[Finding]]:
    """Return each feature's codes, found or declared, and a note on those found."""
    numeric = {name: column for name, column in features.items() if column.dtype.is_numeric()}
    found = dict(zip(numeric, in_threads(find_special_codes, numeric.values(), jobs), strict=True))
    findings = [
        note(
            "special-codes",
            name,
            f"On {sum(counts.values()):,} loans it is {' or '.join(map(figure, counts))}, far from "
            "its other values. Each is treated as a code and not as an amount.",
        )
        for name, counts in found.items()
        if counts
    ]
    codes = {name: set(counts) for name, counts in found.items()}
    for typed, given in settings.special_codes.items():
        name = find_column(typed, names, "special_codes")
        if name in features and name not in numeric:
            raise InputError(f"special_codes names {name!r}, which is not numeric. Remove it.")
        codes.get(name, set()).update(given)
    return {name: tuple(sorted(codes[name])) for name in codes if codes[name]}, findings


def find_special_codes(column: pl.Series) -> dict[float, int]:
    """Return the codes that stand apart at either end of a numeric column, with their counts.

    >>> find_special_codes(pl.Series([0, 1, 2, 3, 98, 98, 98, -9, -9, -9]))
    {-9.0: 3, 98.0: 3}
    """
    values, counts = np.unique(filled(as_numbers(column)), return_counts=True)
    low = _negative_codes(values, counts) or _outlying_codes(-values[::-1], counts[::-1])
    high = _outlying_codes(values[low:], counts[low:])
    places = [*range(low), *range(len(values) - high, len(values))]
    return {float(values[place]): int(counts[place]) for place in places}


def _negative_codes(values: Floats, counts: Array) -> int:
    """Count the negative values, if they are a few codes in a column that is never negative."""
    negative = values[values < 0]
    others = len(values) - len(negative)
    if not 0 < len(negative) <= _MAX_CODES or others < 2:
        return 0
    if counts[: len(negative)].sum() < _MIN_LOANS + len(negative) - 1:
        return 0
    if not all(_is_code_like(value) or value in range(-9, 0) for value in negative):
        return 0
    # A signed quantity passes through -1 on its way down, and codes do not.
    apart = negative[-1] <= -5 or (others >= _MEASUREMENT_VALUES and -2 not in negative)
    return len(negative) if apart else 0


def _outlying_codes(values: Floats, counts: Array) -> int:
    """Count the highest values, if they are codes beyond a gap."""
    for codes in range(min(_MAX_CODES, len(values) - 3), 0, -1):
        rest, top, loans = values[:-codes], values[-codes:], counts[-codes:].sum()
        if top[0] <= 0 or loans < _MIN_LOANS + codes - 1:
            continue
        gap = top[0] - rest[-1]
        usual_gap = np.median(np.diff(rest[-10:]))
        if all(map(_is_code_like, top)) and gap > max(5 * usual_gap, 0.1 * top[0]):
            return codes
        # Any number will do as a code if it is common and far out, as 365243 days is.
        common = codes == 1 and loans >= 0.01 * counts.sum() and len(rest) >= _MEASUREMENT_VALUES
        if common and gap > 5 * (rest[-1] - rest[0]):
            return codes
    return 0


def _is_code_like(value: float) -> bool:
    return _CODE_LIKE.fullmatch(f"{abs(value):.15g}") is not None
