"""Dates that fall after the decision, other than those that the contract fixes."""

from collections.abc import Iterator

import numpy as np

from obligor.base.arrays import Floats
from obligor.checks.columns import DAYS_PER_MONTH, filled
from obligor.checks.findings import Finding, leak, note
from obligor.checks.leaks.case import Case

# Fewer late dates than this are taken for typing errors, unless they are mostly on defaults.
_LATE_SHARE = 0.05
_NEARLY_ALL = 0.97
_SET_UP_MONTHS = 3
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


def _mostly_defaults(case: Case, late: Floats) -> bool:
    defaults, overall = late[case.goods :].sum(), case.defaults / len(late)
    return bool(defaults >= 5 and defaults >= late.sum() * (1 + overall) / 2)


def _fixed(case: Case, name: str) -> str | None:
    """Say why a date was known at the decision, if it follows from the contract."""
    days = case.values[name]
    blank = np.isnan(days)
    if blank.mean() > 0.5:
        return None
    if (
        case.defaults
        and case.goods
        and abs(blank[: case.goods].mean() - blank[case.goods :].mean()) > 0.2
    ):
        return None
    months = case.few(days) / DAYS_PER_MONTH
    if _always(case, np.abs(months) <= _SET_UP_MONTHS + 0.1, months):
        return f"never by more than {_SET_UP_MONTHS} months, as a funding or first due date does"
    for term in case.numbers(case.suspects):
        for unit in _TERM_UNITS:
            lag = months - unit * case.few(case.values[term])
            if len(filled(lag)) >= 0.9 * len(filled(months)) > 0 and _is_steady(case, lag, 1.6):
                steady = _is_steady(case, months, 1.6)
                return "always by as long" if steady else f"always by the term in {term!r}"
    for lag in range(6):
        if _always(case, np.abs((months - lag + 3) % 6 - 3) <= 1.1, months):
            return "always by whole half-years, as a maturity date does"
    return None


def _is_steady(case: Case, months: Floats, within: float) -> bool:
    return _always(case, np.abs(months - np.median(filled(months))) <= within, months)


def _always(case: Case, holds: Floats, months: Floats) -> bool:
    """Say whether something holds for nearly all the good loans and nearly all the defaults."""
    parts = zip(*(np.split(side, [case.few_goods.stop]) for side in (holds, months)), strict=True)
    return all(part.sum() >= _NEARLY_ALL * len(filled(known)) for part, known in parts)
