"""Dates that fall after the decision, other than those that the contract fixes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.checks.columns import filled
from obligor.checks.findings import Finding, leak, note
from obligor.checks.leaks.case import Case
from obligor.reading.ages import DAYS_PER_MONTH

# Fewer late dates than this are taken for typing errors, unless they are mostly on defaults.
_LATE_SHARE = 0.05
_NEARLY_ALL = 0.97
_SET_UP_MONTHS = 3
_MOST_TERMS = 10
# How many months one unit of a term may be: months, years, weeks or days.
_TERM_UNITS = (1, 12, 7 / DAYS_PER_MONTH, 1 / DAYS_PER_MONTH)


def late_dates(case: Case) -> Iterator[Finding]:
    """Find dates that record later events, and note those that only lie ahead."""
    if case.dates is None:
        return
    # A decision known only by its month may have been made on any day of it.
    by_month = bool((case.dates.astype("M8[M]") == case.dates)[~np.isnat(case.dates)].all())
    for name in case.date_columns(case.suspects):
        days = case.values[name]
        late = days >= (31 if by_month else 1)
        count, known = int(late.sum()), len(filled(days))
        if not count or (count < _LATE_SHARE * known and not _mostly_defaults(case, late)):
            continue
        if reason := _fixed(case, name):
            yield note("fixed-date", name, f"It lies after the decision, but {reason}.")
        else:
            yield leak(
                "late-date",
                name,
                f"It falls after the decision on {count:,} of the {known:,} loans that have it, "
                f"typically by {np.median(days[late]) / DAYS_PER_MONTH:.0f} months.",
            )


def _mostly_defaults(case: Case, late: Array) -> bool:
    defaults, overall = late[case.goods :].sum(), case.defaults / len(late)
    return bool(defaults >= 5 and defaults >= late.sum() * (1 + overall) / 2)


def _fixed(case: Case, name: str) -> str | None:
    """Say why a date was known at the decision, if it follows from the contract."""
    months = case.few(case.values[name]) / DAYS_PER_MONTH
    blanks = [np.isnan(part).mean() for part in case.by_class(months) if len(part)]
    if max(blanks) > 0.5 or np.ptp(blanks) > 0.2:
        return None
    if _always(case, np.abs(months) <= _SET_UP_MONTHS + 0.1, months):
        return f"never by more than {_SET_UP_MONTHS} months, as a funding or first due date does"
    if _is_steady(case, months):
        return "always by as long"
    if (term := _term_behind(case, months)) is not None and not _cut_short(case, name, months):
        return f"always by the term in {term!r}"
    if any(_always(case, np.abs((months - lag) % 6 - 3) <= 1.1, months) for lag in range(6)):
        return "always by whole half-years, as a maturity date does"
    return None


def _term_behind(case: Case, months: Floats) -> str | None:
    for term, unit in product(case.numbers(case.suspects), _TERM_UNITS):
        lag = months - unit * case.few(case.values[term])
        if len(filled(lag)) >= 0.9 * len(filled(months)) and _is_steady(case, lag):
            return term
    return None


def _cut_short(case: Case, name: str, months: Floats) -> bool:
    """Say whether these are lifetimes and not terms.

    Lifetimes vary freely, and they differ by outcome or end before another date, the maturity.
    """
    goods, defaults = (np.round(filled(part)) for part in case.by_class(months))
    if np.sort(np.unique_counts(goods).counts)[-_MOST_TERMS:].sum() >= 0.85 * len(goods):
        return False
    if len(defaults) and abs(defaults.mean() - goods.mean()) > 0.25 * goods.std():
        return True
    later = (case.values[other] - case.values[name] for other in case.date_columns(case.suspects))
    return any(np.mean(days > 365) > 0.5 and np.mean(days < -31) < 0.05 for days in later)


def _is_steady(case: Case, months: Floats) -> bool:
    return _always(case, np.abs(months - np.median(filled(months))) <= 1.6, months)


def _always(case: Case, holds: Array, months: Floats) -> bool:
    """Say whether something holds for nearly all the good loans and nearly all the defaults."""
    parts = zip(case.by_class(holds), case.by_class(months), strict=True)
    return all(part.sum() >= _NEARLY_ALL * len(filled(known)) for part, known in parts)
