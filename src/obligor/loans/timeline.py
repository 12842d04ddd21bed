"""When loans defaulted and ended, how long they were watched, and signs of a censored tape."""

import calendar
import datetime

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.loans import lendingclub
from obligor.loans.roles import Roles
from obligor.loans.statuses import BAD, GOOD, OPEN
from obligor.loans.vocabulary import names_role
from obligor.reading.values.cells import distinct_values

_FEW = 0.05
_MONTH_END = 28

_MIN_SHARE_STILL_TO_RUN, _MONTHS_OF_GRACE = 0.2, 3
# Of LendingClub's repaid loans, about half end with a lump sum of this many instalments.
_LUMP_SUM, _MAX_SHARE_OF_LUMP_SUMS = 3, 0.85
_MIN_LOANS = 30


def month_numbers(dates: Array) -> Floats:
    """Count calendar months from January 1970, with NaN for a blank."""
    return (dates.astype("datetime64[M]") - np.datetime64("1970-01")) / np.timedelta64(1, "M")


def month_number(date: datetime.date) -> float:
    """Count one date's calendar months from January 1970."""
    return float(month_numbers(np.array([date], "datetime64[D]"))[0])


def months_to_default(table: pl.DataFrame, roles: Roles) -> Floats:
    """Return the month of its life in which each loan defaulted, if it did. NaN is unknown."""
    if roles.default_date is not None or roles.end_date is not None:
        own, ended = (
            _months_to(table, roles, name) for name in (roles.default_date, roles.end_date)
        )
        return np.where(np.isnan(own), ended, own)
    paid = profile_date(table, roles, "last_pymnt_d")
    if paid is None or roles.date is None:
        return np.full(table.height, np.nan)
    issued = _months(table, profile_date(table, roles, "issue_d") or roles.date)
    booked = np.fmax(_months(table, paid), issued) + lendingclub.MONTHS_TO_CHARGE_OFF
    return np.maximum(booked - _months(table, roles.date), 0)


def months_to_end(table: pl.DataFrame, roles: Roles) -> Floats:
    """Return the month of its life in which each loan closed, or on a profile's tape last paid."""
    return _months_to(table, roles, roles.end_date or profile_date(table, roles, "last_pymnt_d"))


def _months_to(table: pl.DataFrame, roles: Roles, column: str | None) -> Floats:
    if roles.date is None or column is None:
        return np.full(table.height, np.nan)
    months = _months(table, column) - _months(table, roles.date)
    return np.where(months >= 0, months, np.nan)


def with_event_dates(
    table: pl.DataFrame, roles: Roles, target: pl.Series, status: Array, term: Floats
) -> Roles:
    """Add the columns that date defaults and closings, where the loans' statuses bear them out."""
    derived = roles.default_date is None and profile_date(table, roles, "last_pymnt_d")
    if roles.date is None or derived:
        return roles
    dated = [
        name for name, dtype in table.schema.items() if dtype == pl.Date and name != roles.date
    ]
    # A rarer status that is neither default nor repaid may be another way to end, such as a sale.
    _, positions = distinct_values(target)
    commonest_open = np.bincount(positions[status == OPEN], minlength=1).argmax()
    bad, good, is_open = (
        status == BAD,
        status == GOOD,
        (status == OPEN) & (positions == commonest_open),
    )
    defaults, ends = [], []
    for name in dated:
        months = _months_to(table, roles, name)
        filled = ~np.isnan(months)
        of_bad, of_good, of_open = (
            filled[rows].mean() if rows.any() else 0 for rows in (bad, good, is_open)
        )
        only_closed = of_open <= _FEW and is_open.sum() >= _MIN_LOANS
        if name == roles.default_date:
            if of_good > 0.5:
                return roles.model_copy(update={"end_date": roles.end_date or name})
        elif _is_scheduled(months[bad & filled], term[bad & filled]):
            continue
        elif of_bad >= 1 - _FEW and max(of_good, of_open) <= _FEW:
            defaults.append(name)
        # Being blank on exactly the open loans marks an end date under any name.
        elif of_good > _FEW and (
            names_role(name, "end_date") or (only_closed and min(of_bad, of_good) >= 1 - _FEW)
        ):
            ends.append(name)
    both = {"default_date": _only(defaults, "default_date"), "end_date": _only(ends, "end_date")}
    found = {role: name for role, name in both.items() if name and getattr(roles, role) is None}
    later = (*roles.post_origination, *found.values())
    return roles.model_copy(update=found | {"post_origination": later})


def _is_scheduled(months: Floats, term: Floats) -> bool:
    """Tell whether defaulted loans reach a date at their term, or at only a few ages."""
    if len(months) < _MIN_LOANS or np.median(months) < 6:
        return False
    counts = np.sort(np.unique_counts(months).counts)
    return bool(max(np.sum(np.abs(months - term) <= 1), counts[-4:].sum()) > 0.8 * len(months))


def _only(columns: list[str], role: str) -> str | None:
    found = [name for name in columns if names_role(name, role)] or columns
    return found[0] if len(found) == 1 else None


def _months(table: pl.DataFrame, column: str) -> Floats:
    return month_numbers(table.get_column(column).to_numpy())


def profile_date(table: pl.DataFrame, roles: Roles, field: str) -> str | None:
    """Return the date column that holds one of the lender profile's fields."""
    dated = [name for name, dtype in table.schema.items() if dtype == pl.Date]
    return lendingclub.first_of([field], dated) if roles.profile else None


def months_observed(dates: Array, as_of: datetime.date) -> Floats:
    """Return how many calendar months after its own each loan has been watched, and any part."""
    known = dates[~np.isnat(dates)]
    # A tape that gives only months puts every date on one day of the month.
    by_month = bool(
        np.all(known - known.astype("datetime64[M]") == np.timedelta64(as_of.day - 1, "D"))
    )
    whole = by_month or as_of.day >= _MONTH_END
    unseen = 0 if whole else 1 - as_of.day / calendar.monthrange(as_of.year, as_of.month)[1]
    return month_number(as_of) - unseen - month_numbers(dates)


def censoring_evidence(
    table: pl.DataFrame, roles: Roles, term: Floats, repaid: Array, as_of: datetime.date | None
) -> str | None:
    """Say why a tape of closed loans seems to be what was left when open ones were dropped."""
    if roles.date is not None and as_of is not None:
        dates = table.get_column(roles.date).to_numpy()
        ages = months_observed(dates, as_of)
        running = ages + _MONTHS_OF_GRACE < term
        # An extract date that is only the last decision date says nothing.
        informed = np.datetime64(as_of) > np.nanmax(dates)
        if informed and running.mean() >= _MIN_SHARE_STILL_TO_RUN:
            return (
                f"Hardly any loan is marked as open, yet {running.mean():.0%} had terms that "
                f"ran past {as_of:%B %Y}, when the tape ends."
            )
    return _lump_sum_evidence(table, repaid) if roles.profile else None


def _lump_sum_evidence(table: pl.DataFrame, repaid: Array) -> str | None:
    numeric = [name for name, dtype in table.schema.items() if dtype.is_numeric()]
    last = lendingclub.first_of(["last_pymnt_amnt"], numeric)
    due = lendingclub.first_of(["installment"], numeric)
    if last is None or due is None or repaid.sum() < _MIN_LOANS:
        return None
    paid, instalment = (table.get_column(name).cast(pl.Float64).to_numpy() for name in (last, due))
    share = np.mean((paid > _LUMP_SUM * instalment)[repaid])
    if share <= _MAX_SHARE_OF_LUMP_SUMS:
        return None
    return (
        f"The loans have closed, and {share:.0%} of the repaid ones ended early, with a last "
        f"payment of over {_LUMP_SUM} instalments: hardly any ran to its term."
    )
