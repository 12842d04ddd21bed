"""Dates that fall after the decision, other than those that the contract fixes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import filled
from obligor.checks.findings import Finding, leak, note
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.search import LeakSearch
from obligor.reading.ages import DAYS_PER_MONTH

_MAX_TERMS = 10
# How many months one unit of a term may be: months, years, weeks or days.
_TERM_UNITS = (1, 12, 7 / DAYS_PER_MONTH, 1 / DAYS_PER_MONTH)


def late_dates(search: LeakSearch) -> Iterator[Finding]:
    """Find dates that record later events, and note those that only lie ahead."""
    if (decided := search.sample.dates) is None:
        return
    # A decision known only by its month may have been made on any day of it.
    by_month = bool((decided.astype("M8[M]") == decided).all())
    for name in search.date_columns(search.candidates):
        days = search.all_values[name]
        late = days >= (31 if by_month else 1)
        count, known = int(late.sum()), len(filled(days))
        if not count or (count < th.LATE_DATE_SHARE * known and not _mostly_defaults(search, late)):
            continue
        if reason := _why_fixed(search, name):
            yield note("fixed-date", name, f"It lies after the decision, but {reason}.")
        else:
            yield leak(
                "late-date",
                name,
                f"It falls after the decision on {count:,} of the {known:,} loans that have it, "
                f"typically by {_period(np.median(days[late]))}.",
            )


def _period(days: float) -> str:
    return f"{days:.0f} days" if days < 60 else f"{days / DAYS_PER_MONTH:.0f} months"


def _mostly_defaults(search: LeakSearch, late: Array) -> bool:
    defaults, overall = search.sample.outcomes[late].sum(), search.sample.rate
    return bool(defaults >= 5 and defaults >= late.sum() * (1 + overall) / 2)


def _why_fixed(search: LeakSearch, name: str) -> str | None:
    """Say why a date was known at the decision, if it follows from the contract."""
    months = search.subsample(name) / DAYS_PER_MONTH
    blanks = [np.isnan(part).mean() for part in search.by_class(months) if len(part)]
    if max(blanks) > 0.5 or np.ptp(blanks) > 0.2:
        return None
    if _always(search, np.abs(months) <= th.FUNDING_MONTHS + 0.1, months):
        if _ends_short_loan(search, name):
            return None
        return f"never by more than {th.FUNDING_MONTHS} months, as a funding or first due date does"
    if _is_constant(search, months):
        return "always by as long"
    if (term := _matching_term(search, months)) is not None and not _are_lifetimes(
        search, name, months
    ):
        return f"always by the term in {term!r}"
    if any(_always(search, np.abs((months - lag) % 6 - 3) <= 1.1, months) for lag in range(6)):
        return "always by whole half-years, as a maturity date does"
    return None


def _ends_short_loan(search: LeakSearch, name: str) -> bool:
    """Say whether a near date is when a short loan was repaid: it is late for the defaults."""
    if not search.has_both_classes:
        return False
    days, bins = search.subsample(name), search.bins(name)
    for term in search.numeric:
        if _always(search, np.abs(days - search.subsample(term)) <= 4, days):
            return False
    return bins.lower_bound(bins.monotonic_auc) >= th.NEAR_DATE_AUC


def _matching_term(search: LeakSearch, months: Floats) -> str | None:
    for term, unit in product(search.numeric, _TERM_UNITS):
        lag = months - unit * search.subsample(term)
        if len(filled(lag)) >= 0.9 * len(filled(months)) and _is_constant(search, lag):
            return term
    return None


def _are_lifetimes(search: LeakSearch, name: str, months: Floats) -> bool:
    """Say whether these are lifetimes and not terms.

    Lifetimes vary freely, and they differ by outcome or end before another date, the maturity.
    """
    goods, defaults = (np.round(filled(part)) for part in search.by_class(months))
    if np.sort(np.unique_counts(goods).counts)[-_MAX_TERMS:].sum() >= 0.85 * len(goods):
        return False
    if len(defaults) and abs(defaults.mean() - goods.mean()) > 0.25 * goods.std():
        return True
    later = (
        search.values[other] - search.values[name]
        for other in search.date_columns(search.candidates)
    )
    return any(np.mean(days > 365) > 0.5 and np.mean(days < -31) < 0.05 for days in later)


def _is_constant(search: LeakSearch, months: Floats) -> bool:
    return _always(search, np.abs(months - np.median(filled(months))) <= 1.6, months)


def _always(search: LeakSearch, holds: Array, months: Floats) -> bool:
    """Say whether something holds for nearly all the good loans and nearly all the defaults."""
    parts = zip(search.by_class(holds), search.by_class(months), strict=True)
    return all(part.sum() >= th.NEARLY_ALL * len(filled(known)) for part, known in parts)
