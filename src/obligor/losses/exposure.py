"""What a loan owes when it defaults.

A loan's *balloon* is the share of its amount that its instalments leave to the end of its term: 0
if it amortises, and 1 if it is an interest-only or bullet loan.
"""

import numpy as np
import polars as pl
from pydantic import Field

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.loans.terms import LoanTerms
from obligor.losses.columns import numbers

# At no interest the schedule is a straight line, which this rate gives to eight digits.
_MIN_RATE = 1e-9
_MAX_RATE_RATIO = 25
# A loan is 90 days past due about four months after its last payment.
USUAL_MISSED = 4
DAYS = 30
# Fees and insurance put an instalment this far under or over the level payment.
_MIN_LEVEL_SHARE, _MAX_LEVEL_SHARE = 0.95, 1.25
# Interest may be counted by the day. A level payment is only rounded.
_INTEREST_TOLERANCE, _ROUNDING = 0.025, 0.005
# A week, a fortnight and half a month, in months.
_SHORTER_PERIODS = (12 / 52, 12 / 26, 1 / 2)
# Under this mean balloon, a book's few odd loans are slips or arrears.
MIN_BALLOON = 0.02
# Balances include the interest to come if most are within these payments of all that is left.
_GROSS_PAYMENTS, _MIN_GROSS = 2, 2 / 3
# An amortising default owes at least this part of the share that the book's defaults owed.
_MIN_OWED = 0.25


def nominal_rate(effective: Floats) -> Floats:
    """Return the nominal yearly rate that compounds monthly to an effective one, such as an APR."""
    return 12 * np.expm1(np.log1p(effective) / 12)


def scheduled_share(
    rate: Floats, term: Floats, payments: Array, balloon: Floats | float = 0.0
) -> Floats:
    """Return the share of the amount owed after so many level monthly payments.

    The last payment is never counted, since a loan that is open or defaults owes at least that.

    >>> float(scheduled_share(np.array(0.12), np.array(36.0), np.array(12)).round(4))
    0.7056
    """
    force = np.log1p(np.maximum(rate, _MIN_RATE) / 12)
    to_run = np.minimum(np.maximum(term - payments, 1), term)
    return balloon + (1 - balloon) / np.expm1(-force * term) * np.expm1(-force * to_run)


def months_paid(age: Array, days_past_due: Floats) -> Floats:
    """Return a loan's age less the payments that it is behind."""
    return np.maximum(age - np.ceil(np.maximum(days_past_due, 0) / DAYS), 0)


def payments_made(rate: Floats, term: Floats, share: Floats) -> Floats:
    """Return the level payments after which a loan owes this ``share`` of its amount.

    >>> float(payments_made(np.array(0.12), np.array(36.0), np.array(0.7056)).round(1))
    12.0
    """
    force = np.log1p(np.maximum(rate, _MIN_RATE) / 12)
    return term + np.log1p(share * np.expm1(-force * term)) / force


def instalment_share(rate: Floats, term: Floats, balloon: Floats | float = 0.0) -> Floats:
    """Return the level monthly payment as a share of the amount."""
    monthly = np.maximum(rate, _MIN_RATE) / 12
    level = -monthly / np.expm1(-np.log1p(monthly) * np.maximum(term, 1))
    return balloon * monthly + (1 - balloon) * level


def balloon_by_instalment(rate: Floats, term: Floats, share: Floats) -> Floats:
    """Return the balloon that an instalment of this ``share`` of the amount leaves, or NaN.

    >>> balloon_by_instalment(np.array(0.12), np.array(36.0), np.array([0.0332, 0.01, 0.1]))
    array([ 0.,  1., nan])
    """
    level, interest = instalment_share(rate, term), instalment_share(rate, term, 1.0)
    balloon = (level - share) / np.maximum(level - interest, _MIN_RATE)
    # A small instalment may be its principal alone, or be due more often than monthly.
    shorter = (instalment_share(rate * period, term / period) for period in _SHORTER_PERIODS)
    effective = instalment_share(nominal_rate(rate), term)
    amortising = [level, effective, 1 / term, *shorter]
    error = np.min([np.abs(share / payment - 1) for payment in amortising], axis=0)
    interests = [interest, instalment_share(nominal_rate(rate), term, 1.0)]
    off_interest = np.min([np.abs(share / payment - 1) for payment in interests], axis=0)
    interest_only = off_interest < np.minimum(error, _INTEREST_TOLERANCE)
    least = np.minimum(_MIN_LEVEL_SHARE * level, effective)
    is_level = (share >= least) & (share <= _MAX_LEVEL_SHARE * level)
    partial = (share >= interest) & (share < level)
    return np.select(
        [interest_only, is_level | (error < _ROUNDING), partial], [1.0, 0.0, balloon], np.nan
    )


def balloon_by_balance(rate: Floats, term: Floats, payments: Array, share: Floats) -> Floats:
    """Return the balloon of a loan that owes this ``share`` of its amount, or NaN if too young.

    A balance may be a few payments behind the schedule through arrears, or a late first payment.
    """
    behind = share > scheduled_share(rate, term, payments - USUAL_MISSED)
    return behind * implied_balloon(rate, term, payments, share)


def implied_balloon(rate: Floats, term: Floats, payments: Array, share: Floats) -> Floats:
    """Return the balloon whose schedule owes this ``share`` of the amount, or NaN if too young."""
    due = scheduled_share(rate, term, payments)
    balloon = np.clip((share - due) / np.maximum(1 - due, _MIN_RATE), 0, 1)
    seasoned = (payments > USUAL_MISSED) & (payments >= np.minimum(2 * USUAL_MISSED, term / 2))
    return np.where(seasoned, balloon, np.nan)


def overrules(implied: Floats | float, by_instalment: Floats | float) -> Array | bool:
    """Say whether balances have run down too far for the balloon that instalments show."""
    return implied < by_instalment / 2


def mean_balloon(balloon: Floats, weights: Floats) -> float:
    """Average the balloons that are known."""
    known = ~np.isnan(balloon) & (weights > 0)
    return float(np.average(balloon[known], weights=weights[known])) if known.any() else 0.0


def book_balloon(
    rate: Floats, term: Floats, payments: Array, share: Floats, weights: Floats
) -> float:
    """Return the mean balloon that a book's balances show, or 0 if they show too little.

    Balances that include unearned interest are above the schedule too, but run down to nothing.
    """
    balloon = balloon_by_balance(rate, term, payments, share)
    level, add_on = instalment_share(rate, term), 1 / term + rate / 12
    off = np.minimum(*(np.abs(share / each - (term - payments)) for each in (level, add_on)))
    gross = (off <= _GROSS_PAYMENTS) & (np.abs(share - 1) > _ROUNDING)
    mean = mean_balloon(balloon, weights)
    if mean < MIN_BALLOON:
        return 0.0
    # A young balloon fits that shape too, but only unearned interest lifts it above the amount.
    newest = share[(level * (term - payments) > 1 + 2 * _ROUNDING) & ~np.isnan(share)]
    is_net = len(newest) and np.median(newest) <= 1
    return mean if is_net or gross[balloon > 0].mean() < _MIN_GROSS else 0.0


class Exposure(Record):
    """How exposure at default is worked out.

    Attributes
    ----------
    scheduled
        Whether it follows each loan's schedule. Otherwise it is ``share`` of the amount.
    missed
        The months from a defaulter's last payment to its default.
    share, assumed
        The share of their amounts that past defaults owed, and whether the tape could not tell.
    rate, term
        The usual yearly rate and term in months, for a loan that has none.
    balloon, instalment
        The book's mean balloon, and the column of instalments if they show each loan's own.
    """

    scheduled: bool
    missed: int = Field(USUAL_MISSED, ge=1)
    share: float = Field(gt=0)
    assumed: bool
    rate: float | None = None
    term: float | None = None
    balloon: float = Field(0.0, ge=0, le=1)
    instalment: str | None = None

    def plausible(self, rate: Floats) -> Floats:
        """Blank the rates that are so far from the usual one that they must be in another unit."""
        if not self.rate:
            return rate
        ratio = rate / self.rate
        wrong = (ratio > _MAX_RATE_RATIO) | ((ratio > 0) & (ratio < 1 / _MAX_RATE_RATIO))
        return np.where(wrong, np.nan, rate)

    def rates(self, rate: Floats) -> Floats:
        """Fill blank rates with the usual one, or with 0."""
        return np.where(np.isnan(rate), self.rate or 0.0, rate)

    def terms(self, term: Floats) -> Floats:
        """Fill blank terms with the usual one, if there is one."""
        return np.where(np.isnan(term), self.term or np.nan, term)

    def own_balloons(self, terms: LoanTerms, table: pl.DataFrame) -> Floats:
        """Return the balloon that each loan's instalment shows, or NaN."""
        due = np.abs(numbers(table, self.instalment))
        if self.instalment is None:
            return due
        amount, rate = terms.amounts(table), self.plausible(terms.yearly_rates(table))
        share = due / np.where(amount > 0, amount, np.nan)
        return balloon_by_instalment(self.rates(rate), self.terms(terms.months(table)), share)

    def balloons(self, terms: LoanTerms, table: pl.DataFrame) -> Floats | float:
        """Return each loan's balloon, which is the book's mean unless its instalment shows it."""
        if self.instalment is None:
            return self.balloon
        return np.nan_to_num(self.own_balloons(terms, table), nan=self.balloon)

    def share_at_default(
        self, rate: Floats, term: Floats, age: Array, balloon: Floats | float = 0.0
    ) -> Floats:
        """Return the share of its amount that a loan on schedule owes if it defaults at ``age``."""
        return scheduled_share(rate, term, age - self.missed, balloon)

    def usual_share(self, balloon: Floats | float) -> Floats | float:
        """Return the share of its amount that a loan owes if it defaults at an unknown age."""
        if self.assumed or not self.balloon:
            return self.share + (1 - self.share) * balloon
        # A measured share is the mean over the book's balloons, and a whole balloon owes it all.
        slope = max(1 - self.share, 0) / max(1 - self.balloon, _MIN_RATE)
        slope = min(slope, (1 - _MIN_OWED) * self.share / self.balloon)
        return self.share + slope * (balloon - self.balloon)
