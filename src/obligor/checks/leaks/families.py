"""Columns filled on exactly the loans on which a known leak is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from obligor.base.arrays import Array
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.search import LeakSearch

# A column filled for nearly every loan shares its few blanks with others for any reason.
_MAX_FILLED = 0.9
_MAX_STATUSES = 8
# Among fewer loans, two columns are set on the same ones by chance.
_MIN_LOANS = 50


@dataclass(frozen=True)
class _Event:
    """The loans on which a leak is set. It is ``predictive`` if they are mostly of one outcome."""

    leak: str
    loans: Array
    size: int
    predictive: bool


def filled_with_leaks(search: LeakSearch) -> Iterator[Finding]:
    """Find the fields that are written at the same event as a leak, or only after it."""
    events = [event for name in search.leaks for event in _events(search, name)]
    for name in search.candidates if events else ():
        patterns = [(p, int(np.count_nonzero(p))) for p in _patterns(search, name)]
        for (pattern, count), event in product(patterns, events):
            if evidence := _match(pattern, count, event):
                yield leak("filled-with-leak", name, evidence)
                break


def _match(pattern: Array, count: int, event: _Event) -> str | None:
    allowed = (1 - th.NEARLY_ALL) * min(event.size, len(pattern) - event.size)
    alike = abs(count - event.size) <= allowed and np.sum(pattern ^ event.loans) <= allowed
    if alike and len(pattern) >= _MIN_LOANS:
        return f"It is set on the same {event.size:,} loans as {event.leak!r}."
    significant = count * math.log(len(pattern) / event.size) >= th.LEAK_LOG_P
    if (
        event.predictive
        and significant
        and count < event.size
        and not (pattern & ~event.loans).any()
    ):
        return f"It is set on {count:,} loans, and {event.leak!r} is set on every one of them."
    return None


def _patterns(search: LeakSearch, name: str) -> Iterator[Array]:
    """Yield where a column is filled, is not at its lowest or highest value, and has each status.

    The lowest is an amount's zero, and either may be a flag's "no".
    """
    values, levels = search.values[name], search.level_count(name)
    known = ~np.isnan(values)
    yield known
    if known.any():
        yield values > np.fmin.reduce(values)
        yield values < np.fmax.reduce(values)
    for level in range(levels if 2 < levels <= _MAX_STATUSES else 0):
        yield values == level
        yield values != level


def _events(search: LeakSearch, name: str) -> Iterator[_Event]:
    is_date = bool(search.date_columns([name]))
    for pattern in islice(_patterns(search, name), 1 if is_date else None):
        size, defaults = int(pattern.sum()), int(pattern[search.goods :].sum())
        shares = defaults / max(search.defaults, 1), (size - defaults) / max(search.goods, 1)
        # A current valuation exists for the same loans as the first one. That is a kind of loan
        # and not an event, and it has little to do with the outcome.
        lift = max(shares) / max(min(shares), 1e-9) if min(search.goods, search.defaults) else 1
        predictive = size >= 10 and lift > 5
        status = size >= 10 and lift > 2 and search.level_count(name) > 2
        dated = is_date and (size > 1 or defaults == 1)
        if (predictive or status or dated) and size <= _MAX_FILLED * len(pattern):
            yield _Event(name, pattern, size, predictive)
