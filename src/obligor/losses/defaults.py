"""What past defaults owed, and what they lost."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.errors import InputError
from obligor.base.settings import TrainingSettings
from obligor.loans import lendingclub
from obligor.loans.arrears import days_past_due, days_past_due_column
from obligor.loans.book import LoanBook
from obligor.loans.moments import MOMENTS
from obligor.loans.vocabulary import likely_column
from obligor.losses.columns import LossColumns, numbers
from obligor.losses.exposure import (
    MIN_BALLOON,
    USUAL_MISSED,
    Exposure,
    book_balloon,
    implied_balloon,
    instalment_share,
    mean_balloon,
    months_paid,
    overrules,
    scheduled_share,
)
from obligor.reading.columns import find_column
from obligor.stats.incidence import OPEN
from obligor.stats.rates import weights_or_ones

_MAX_MISSED, _EARLIEST = 7, 0.005
_MIN_KNOWN, _MIN_SEASONED = 0.8, 10
# A loss can pass the exposure, through interest and costs.
MAX_SHARE = 1.5
_NAMES_A_SHARE = re.compile("lgd|pct|percent|rate|share|severity|%", re.IGNORECASE)


@dataclass(frozen=True)
class Defaults:
    """Defaulted loans, with each one's exposure and net loss so far. NaN is unknown.

    ``source`` says in words where the losses came from, and is None if the tape has none.
    """

    loans: LoanBook
    exposure: Floats
    loss: Floats
    source: str | None

    @property
    def months_since(self) -> Floats:
        """The time that each has had to recover."""
        return np.maximum(self.loans.histories.age - self.loans.histories.months, 0)


def fit_exposure(
    loans: LoanBook, columns: LossColumns, settings: TrainingSettings, today: LoanBook | None = None
) -> Exposure:
    """Measure exposure on the book's defaults. ``--balance-at-default`` overrides the tape.

    If the loans are rewound, the balances of ``today`` show only how they are repaid.
    """
    terms, bad = loans.tape.terms, loans.take(np.flatnonzero(loans.defaulted))
    given = "balance_at_default" in settings.model_fields_set
    term = _median(terms.months(loans.table)) or settings.assumed_term
    term = None if MOMENTS[settings.moment].mid_life else term
    exposure = Exposure(
        scheduled=bool(term) and not given,
        missed=months_unpaid(loans),
        share=settings.balance_at_default,
        assumed=True,
        rate=_median(terms.yearly_rates(loans.table)) or settings.assumed_rate,
        term=term,
    )
    if given:
        return exposure
    amount, weights = _amounts(bad), weights_or_ones(bad.sample_weights, len(bad))
    if exposure.scheduled:
        exposure = _matched_to_principal(bad, _with_balloons(today or loans, exposure, columns))
    columns = columns if today is None else replace(columns, balance=None)
    owed = _owed(bad, exposure, columns)
    known = (owed > 0) & (amount > 0)
    if known.any() and known.mean() >= _MIN_KNOWN:
        share = np.average(owed[known] / amount[known], weights=(weights * amount)[known])
        return exposure.model_copy(update={"share": float(share), "assumed": False})
    # Defaults owed at least what they lost.
    loss = past_defaults(bad, exposure, columns, settings).loss
    known = np.isfinite(loss * amount)
    lost = (weights * loss)[known].sum() / max((weights * amount)[known].sum(), 1e-12)
    return exposure.model_copy(update={"share": float(np.clip(lost, exposure.share, 1))})


def past_defaults(
    bad: LoanBook, exposure: Exposure, columns: LossColumns, settings: TrainingSettings
) -> Defaults:
    """Read the losses of the ``bad`` loans: from the column of losses, or else from their cash."""
    usual = exposure.usual_share(exposure.balloons(bad.tape.terms, bad.table)) * _amounts(bad)
    owed = usual if exposure.assumed else _owed(bad, exposure, columns)
    owed = np.where(owed > 0, owed, usual)
    if columns.loss is not None:
        return Defaults(bad, owed, *_from_column(bad, owed, columns.loss))
    return Defaults(bad, owed, *_from_cash(bad, exposure, settings))


def months_unpaid(loans: LoanBook) -> int:
    """Return the time from a last payment to default: the age of the defaults that never paid."""
    roles, months = loans.tape.roles, loans.histories.months[loans.defaulted > 0]
    if roles.profile and not (roles.default_date or roles.end_date):
        return lendingclub.MONTHS_TO_CHARGE_OFF
    months = months[~np.isnan(months)]
    if not len(months):
        return USUAL_MISSED
    return int(np.clip(np.quantile(months, _EARLIEST, method="lower"), 1, _MAX_MISSED))


def _with_balloons(loans: LoanBook, exposure: Exposure, columns: LossColumns) -> Exposure:
    """Measure the balloons by the instalments, or else by the balances of the open loans."""
    terms, table, past = loans.tape.terms, loans.table, loans.histories
    lent = terms.amounts(table)
    weights = np.nan_to_num(lent) * weights_or_ones(loans.sample_weights, len(loans))
    balance = np.abs(numbers(table, columns.balance))
    owed = balance / np.where((past.event == OPEN) & (balance > 0) & (lent > 0), lent, np.nan)
    rate, term, _ = _schedules(loans, exposure)
    # Arrears are no part of a contract, and those of today were not known in a rewound book.
    days = days_past_due(table, loans.outcome.target, days_past_due_column(table.columns))
    schedule = rate, term, months_paid(np.round(past.age), days), owed

    column = likely_column("instalment", table.select(pl.selectors.numeric()).columns)
    by_instalment = exposure.model_copy(update={"instalment": column})
    own, filled = by_instalment.own_balloons(terms, table), np.abs(numbers(table, column)) > 0
    implied, mean = implied_balloon(*schedule), mean_balloon(own, weights)
    both = weights * ((own > 0) & (implied >= 0))
    overruled = np.count_nonzero(both) >= _MIN_SEASONED and overrules(
        mean_balloon(implied, both), mean_balloon(own, both)
    )
    # A column that does not follow the loans' terms is the payment on some other debt.
    if np.sum(own >= 0) >= _MIN_KNOWN * filled.sum() and mean >= MIN_BALLOON and not overruled:
        return by_instalment.model_copy(update={"balloon": mean})
    return exposure.model_copy(update={"balloon": book_balloon(*schedule, weights)})


def _matched_to_principal(bad: LoanBook, exposure: Exposure) -> Exposure:
    """Add the payments that defaults had missed before their last, if the tape shows them."""
    amount, age = _amounts(bad), bad.histories.months
    owed = amount - _profile_cash(bad, "total_rec_prncp")
    rate, term, balloon = _schedules(bad, exposure)

    def error(trial: Exposure) -> float:
        return abs(np.nansum(amount * trial.share_at_default(rate, term, age, balloon) - owed))

    trials = [exposure.model_copy(update={"missed": exposure.missed + more}) for more in range(4)]
    return min(trials, key=error)


def _amounts(loans: LoanBook) -> Floats:
    """Without a column of amounts, every loan lends one unit."""
    terms = loans.tape.terms
    return terms.amounts(loans.table) if terms.amount else np.ones(len(loans))


def _schedules(loans: LoanBook, exposure: Exposure) -> tuple[Floats, Floats, Floats | float]:
    """Return each loan's rate, term and balloon."""
    terms, table = loans.tape.terms, loans.table
    rate, term = exposure.rates(terms.yearly_rates(table)), exposure.terms(terms.months(table))
    return rate, term, exposure.balloons(terms, table)


def _owed(bad: LoanBook, exposure: Exposure, columns: LossColumns) -> Floats:
    """Return the exposure by the schedule, or else as the tape gives it."""
    amount, owed = _amounts(bad), np.full(len(bad), np.nan)
    if exposure.scheduled:
        rate, term, balloon = _schedules(bad, exposure)
        owed = amount * exposure.share_at_default(rate, term, bad.histories.months, balloon)
    if bad.tape.terms.amount is None:
        return owed
    owed = np.where(np.isnan(owed), amount - _profile_cash(bad, "total_rec_prncp"), owed)
    return np.where(np.isnan(owed), np.abs(numbers(bad.table, columns.balance)), owed)


def _from_column(bad: LoanBook, owed: Floats, column: str) -> tuple[Floats, str | None]:
    values = numbers(bad.table, column)
    if np.isnan(values).all():
        return values, None
    values = -values if np.nansum(values) < 0 else values
    top, has_amounts = np.nanquantile(values, 0.95), bad.tape.terms.amount is not None
    if top <= MAX_SHARE:
        return values * owed, f"{column!r}, read as a share of exposure"
    too_small_for_money = not has_amounts or 5 * top < np.nanquantile(owed, 0.95)
    if top <= 100 * MAX_SHARE and (too_small_for_money or _NAMES_A_SHARE.search(column)):
        return values / 100 * owed, f"{column!r}, read as a percentage of exposure"
    if not has_amounts:
        raise InputError(f"The losses in {column!r} are money. Name the sum lent with --amount.")
    if (ratio := np.nanmedian(values / _amounts(bad))) > MAX_SHARE:
        raise InputError(
            f"The losses in {column!r} are usually {ratio:,.1f} times the amount lent. Give both "
            "in one unit, or name other columns with --loss and --amount."
        )
    return values, f"{column!r}, read as money"


def _from_cash(
    bad: LoanBook, exposure: Exposure, settings: TrainingSettings
) -> tuple[Floats, str | None]:
    """Return the principal that was never repaid or recovered."""
    amount, column = bad.tape.terms.amounts(bad.table), bad.tape.roles.received
    if settings.received is not None:
        column = find_column(settings.received, bad.table.columns, "--received")
    fees = np.nan_to_num(_profile_cash(bad, "collection_recovery_fee"))
    loss = amount - _profile_cash(bad, "total_rec_prncp") - _profile_cash(bad, "recoveries") + fees
    if not np.isnan(loss).all():
        return loss, "the principal repaid, and recoveries less collection fees"
    received = np.abs(numbers(bad.table, column))
    loss = amount - received
    if np.isnan(loss).all():
        return loss, None
    if exposure.term is not None:
        rate, term, balloon = _schedules(bad, exposure)
        instalment = amount * instalment_share(rate * np.minimum(term, 1), term, balloon)
        # Cash beyond the instalments due by the last payment is a recovery.
        due = np.maximum(bad.histories.months - exposure.missed, 0)
        paid = np.fmin(np.minimum(received / instalment, np.maximum(term - 1, 0)), due)
        loss = amount * scheduled_share(rate, term, paid, balloon) - (received - paid * instalment)
    return np.maximum(loss, 0), f"the cash received in {column!r}"


def _profile_cash(loans: LoanBook, field: str) -> Floats:
    numeric = [name for name, kind in loans.table.schema.items() if kind.is_numeric()]
    column = lendingclub.first_of([field], numeric) if loans.tape.roles.profile else None
    return numbers(loans.table, column)


def _median(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.quantile(known, 0.5, method="lower")) if len(known) else None
