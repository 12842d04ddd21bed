"""Columns filled on exactly the loans on which a known leak is."""

from collections.abc import Iterator

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case

_AGREEMENT = 0.97
# A column filled for nearly every loan shares its few blanks with others for duller reasons.
_MOST_FILLED = 0.9


def filled_with_leaks(case: Case) -> Iterator[Finding]:
    """Find the fields that are written at the same event as a leak."""
    events = [
        (name, pattern, int(pattern.sum()))
        for name in case.leaks
        for pattern in _patterns(case.values[name])
        if _marks_an_event(case, name, pattern)
    ]
    for name in case.suspects if events else ():
        if evidence := _match(case.values[name], events):
            yield leak("filled-with-leak", name, evidence)


def _match(values: Floats, events: list[tuple[str, Array, int]]) -> str | None:
    for pattern in _patterns(values):
        count = np.count_nonzero(pattern)
        for other, event, size in events:
            allowed = (1 - _AGREEMENT) * min(size, len(event) - size)
            if abs(count - size) <= allowed and np.count_nonzero(pattern ^ event) <= allowed:
                return f"It is set on the same {size:,} loans as {other!r}, and on no others."
    return None


def _patterns(values: Floats) -> Iterator[Array]:
    """Yield where a column is filled, and where it is not at its lowest or highest value.

    The lowest is an amount's zero, and either may be a flag's "no".
    """
    known = ~np.isnan(values)
    yield known
    if known.any():
        yield values > np.fmin.reduce(values)
        yield values < np.fmax.reduce(values)


def _marks_an_event(case: Case, name: str, pattern: Array) -> bool:
    count, defaults = int(pattern.sum()), int(pattern[case.goods :].sum())
    if not 0 < count <= _MOST_FILLED * len(pattern):
        return False
    if case.date_columns([name]):
        is_filled = not (pattern ^ ~np.isnan(case.values[name])).any()
        return is_filled and (count > 1 or defaults == 1)
    # A current valuation exists for the same loans as the first one. That is a kind of loan and
    # not an event, and it has little to do with the outcome.
    among_defaults = defaults / max(case.defaults, 1)
    among_goods = (count - defaults) / max(case.goods, 1)
    return count >= 10 and max(among_defaults, among_goods) > 5 * min(among_defaults, among_goods)
