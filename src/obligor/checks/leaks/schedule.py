"""Amounts that the contract fixes for loans that run to term, such as the interest received."""

from collections.abc import Iterator

import numpy as np

from obligor.base.arrays import Floats
from obligor.checks.columns import ranks
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.pair_search import combine, measurements

_FEWEST_OF_A_CLASS = 100
_LEAST_CORRELATION, _LEAST_DISTINCT = 0.5, 0.5
_TOLERANCE = 0.005
_LEAST_SHARE, _LIFT, _FEWEST_ALIKE = 0.06, 4, 25


def off_schedule(case: Case) -> Iterator[Finding]:
    """Find amounts that loans on like terms share if they were repaid, and not if they defaulted.

    An instalment follows from the terms too, but it does so whatever the outcome.
    """
    count = min(case.few_goods.stop, case.defaults)
    sizes = case.sizes()
    if count < _FEWEST_OF_A_CLASS or not sizes:
        return
    # As many of each class, or the larger would have the closer neighbours.
    goods, defaults = slice(0, count), slice(case.goods, case.goods + count)
    names = measurements(case)
    ranked = np.array([ranks(case.values[name][goods]) for name in names])
    by_size = np.array([ranks(case.values[name][goods]) for name in sizes])
    for place, name in enumerate(names):
        closeness = by_size @ ranked[place]
        if name in sizes or closeness.max() < _LEAST_CORRELATION:
            continue
        if len(np.unique(case.values[name][goods])) < _LEAST_DISTINCT * count:
            continue  # A term, or a fee from a price list, agrees between loans as a rule.
        size = sizes[closeness.argmax()]
        share = combine(case.values[name], case.values[size], "divided by")
        following = np.abs(ranked @ ranks(share[goods]))
        following[place] = 0
        price = names[following.argmax()]
        often, seldom = (
            _alike(share[rows], case.values[price][rows]) for rows in (goods, defaults)
        )
        if often >= max(_LEAST_SHARE * count, _LIFT * seldom, _FEWEST_ALIKE):
            yield leak(
                "off-schedule",
                name,
                f"As a share of {size!r}, it matches the loan nearest in {price!r} for "
                f"{often / count:.0%} of good loans, but for {seldom / count:.0%} of defaults.",
            )


def _alike(share: Floats, price: Floats) -> int:
    """Count the loans whose share is that of the next loan by price."""
    ordered = share[np.argsort(price, kind="stable")]
    ordered = ordered[np.isfinite(ordered) & (ordered > 0)]
    return int(np.sum(np.abs(np.diff(ordered)) < _TOLERANCE * ordered[1:]))
