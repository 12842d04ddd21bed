"""When loans defaulted, when the tape was extracted, and whether it was cut off too early."""

import calendar
import datetime

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.loans import lendingclub
from obligor.loans.roles import Roles
from obligor.loans.statuses import BAD, GOOD, OPEN
from obligor.loans.vocabulary import contains, names_role

_FEW = 0.05
_YEAR = 366
_MONTH_END = 28

_MIN_SHARE_STILL_TO_RUN, _MONTHS_OF_GRACE = 0.2, 3
# Of LendingClub's repaid loans, about half end with a lump sum of this many instalments.
_LUMP_SUM, _MAX_SHARE_OF_LUMP_SUMS = 3, 0.85
_MIN_LOANS = 30


def month_numbers(dates: Array) -> Floats:
    """Count calendar months from January 1970, with NaN for a blank."""
    return (dates.astype("datetime64[M]") - np.datetime64("1970-01")) / np.timedelta64(1, "M")


def months_to_default(table: pl.DataFrame, roles: Roles) -> Floats:
    """Return the month of its life in which each loan defaulted, if it did. NaN is unknown."""
    if roles.default_date is not None or roles.end_date is not None:
        own, ended = (
            _months_to(table, roles, name) for name in (roles.default_date, roles.end_date)
        )
        return np.where(np.isnan(own), ended, own)
    paid = _profile_date(table, roles, "last_pymnt_d")
    if paid is None or roles.date is None:
        return np.full(table.height, np.nan)
    issued = _months(table, _profile_date(table, roles, "issue_d") or roles.date)
    booked = np.fmax(_months(table, paid), issued) + lendingclub.MONTHS_TO_CHARGE_OFF
    return np.maximum(booked - _months(table, roles.date), 0)


def months_to_end(table: pl.DataFrame, roles: Roles) -> Floats:
    """Return the month of its life in which each loan closed, or on a profile's tape last paid."""
    return _months_to(table, roles, roles.end_date or _profile_date(table, roles, "last_pymnt_d"))


def _months_to(table: pl.DataFrame, roles: Roles, column: str | None) -> Floats:
    if roles.date is None or column is None:
        return np.full(table.height, np.nan)
    months = _months(table, column) - _months(table, roles.date)
    return np.where(months >= 0, months, np.nan)


def with_event_dates(table: pl.DataFrame, roles: Roles, status: Array) -> Roles:
    """Add the columns that date defaults and closings, where the loans' statuses bear them out."""
    if roles.date is None or (roles.profile is not None and roles.default_date is None):
        return roles
    dated = [
        name for name, dtype in table.schema.items() if dtype == pl.Date and name != roles.date
    ]
    bad, good, is_open = (status == each for each in (BAD, GOOD, OPEN))
    defaults, ends = [], []
    for name in dated:
        months = _months_to(table, roles, name)
        filled = ~np.isnan(months)
        of_bad, of_good, of_open = (
            filled[rows].mean() if rows.any() else 0 for rows in (bad, good, is_open)
        )
        if name == roles.default_date:
            if of_good > 0.5:
                return roles.model_copy(update={"end_date": roles.end_date or name})
        elif of_open > _FEW or _is_scheduled(months[bad & filled]):
            continue
        elif of_bad >= 1 - _FEW and of_good <= _FEW:
            defaults.append(name)
        # Being blank on exactly the open loans marks an end date under any name.
        elif of_good > _FEW and (
            names_role(name, "end_date")
            or (is_open.sum() >= _MIN_LOANS and min(of_bad, of_good) >= 1 - _FEW)
        ):
            ends.append(name)
    both = {"default_date": _only(defaults, "default_date"), "end_date": _only(ends, "end_date")}
    found = {role: name for role, name in both.items() if name and getattr(roles, role) is None}
    later = (*roles.post_origination, *found.values())
    return roles.model_copy(update=found | {"post_origination": later})


def _is_scheduled(months: Floats) -> bool:
    """Tell whether defaulted loans reach a date at only a few ages, as they do their maturity."""
    counts = np.sort(np.unique_counts(months).counts)
    return bool(
        len(months) >= _MIN_LOANS
        and np.median(months) >= 6
        and counts[-4:].sum() > 0.9 * len(months)
    )


def _only(columns: list[str], role: str) -> str | None:
    found = [name for name in columns if names_role(name, role)] or columns
    return found[0] if len(found) == 1 else None


def _months(table: pl.DataFrame, column: str) -> Floats:
    return month_numbers(table.get_column(column).to_numpy())


def _profile_date(table: pl.DataFrame, roles: Roles, field: str) -> str | None:
    dated = [name for name, dtype in table.schema.items() if dtype == pl.Date]
    return lendingclub.first_of([field], dated) if roles.profile else None


def latest_event(
    table: pl.DataFrame, roles: Roles, *, all_closed: bool = False
) -> datetime.date | None:
    """Return the latest date on which something is known to have happened."""
    if roles.profile is not None:
        # The bureau is asked up to a month after the last statuses, so only a closed tape uses it.
        fields = ["last_pymnt_d", "last_credit_pull_d"] if all_closed else ["last_pymnt_d"]
        events = [_profile_date(table, roles, field) for field in fields]
    else:
        events = [
            name for name, dtype in table.schema.items() if dtype == pl.Date and _is_past(name)
        ]
    named = [name for name in (roles.date, roles.default_date, roles.end_date, *events) if name]
    latest = [_latest(cells_of(table, name).drop_nulls()) for name in named]
    return max(filter(None, latest), default=None)


def _is_past(name: str) -> bool:
    # Only a date named as a past event shows how late the extract is. Too early an estimate merely
    # sets more loans aside, while too late a one counts loans that have had no time to default.
    return contains(name, "past_event") and not contains(name, "scheduled")


def _latest(dates: pl.Series) -> datetime.date | None:
    """Return the last date, overlooking a slip such as 2091 for 2019."""
    if dates.is_empty():
        return None
    days = dates.to_numpy()
    numbers = days.astype(np.int64)
    # Among a few loans, a gap of a year or two is no slip.
    below, above = (np.quantile(numbers, 0.995, method=side) for side in ("lower", "higher"))
    return days[numbers <= min(above + _YEAR, below + 5 * _YEAR)].max().item()


def months_observed(dates: Array, as_of: datetime.date) -> Floats:
    """Return how many calendar months after its own each loan has been watched, and any part."""
    known = dates[~np.isnat(dates)]
    # A tape that gives only months puts every date on one day of the month.
    by_month = bool(
        np.all(known - known.astype("datetime64[M]") == np.timedelta64(as_of.day - 1, "D"))
    )
    whole = by_month or as_of.day >= _MONTH_END
    unseen = 0 if whole else 1 - as_of.day / calendar.monthrange(as_of.year, as_of.month)[1]
    return month_numbers(np.array([as_of], "datetime64[D]")) - unseen - month_numbers(dates)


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
