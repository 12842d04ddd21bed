"""A simulated loan book in LendingClub's raw layout, whose true risk is known."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.errors import InputError
from obligor.loans.lendingclub import MONTHS_TO_CHARGE_OFF
from obligor.simulation.applications import draw_applications
from obligor.simulation.hardship import DEFAULT_PLAN_SHARE, draw_plans
from obligor.simulation.layout import COLUMNS, Columns, as_frame, month_number
from obligor.simulation.servicing import draw_outcomes, payments_cdf, servicing_columns

AS_OF = datetime.date(2020, 12, 1)
DEFAULT_YEARS, MAX_YEARS = 14, 30
# A lender this young has about 70% of its loans still open.
YOUNG_BOOK_YEARS = 2

_BATCH_ROWS = 50_000
_FIRST_ID = 10_000_001


@dataclass(frozen=True)
class Book:
    """A tape, and beside each of its loans what no tape shows.

    Attributes
    ----------
    tape : polars.DataFrame
        LendingClub's 151 columns, and the marker column ``simulated``.
    truth : polars.DataFrame
        ``probability`` of default over the loan's life, its ``term``, whether it ``defaults`` in
        the end, and what ``plan_probability`` needs.

    Examples
    --------
    >>> book = simulate_book(100)
    >>> book.tape.shape
    (100, 152)
    >>> bool((book.probability_within(12) < book.true_probability).all())
    True
    """

    tape: pl.DataFrame
    truth: pl.DataFrame

    @property
    def true_probability(self) -> Floats:
        """Each loan's chance, on the day it is made, of ever being charged off."""
        return self.truth["probability"].to_numpy()

    def probability_within(self, months: int) -> Floats:
        """Return each loan's chance of a charge-off within ``months`` of its issue."""
        term = self.truth["term"].to_numpy()
        timing = payments_cdf(months - MONTHS_TO_CHARGE_OFF, term, defaults=True)
        return self.true_probability * timing

    def plan_probability(self, months: int | None = None) -> Floats:
        """Return the chance of a charge-off, ever or within ``months``, as a hardship plan starts.

        It is NaN for a loan that has no plan.
        """
        ever = self.truth["plan_probability"].to_numpy()
        if months is None:
            return ever
        term, age, min_paid = self.truth["term", "plan_age", "plan_min_payments"].to_numpy().T
        before = payments_cdf(min_paid - 1, term, defaults=True)
        by_then = payments_cdf(age + months - MONTHS_TO_CHARGE_OFF, term, defaults=True)
        return ever * np.maximum(by_then - before, 0) / (1 - before)


def simulate_book(
    rows: int, seed: int = 0, *, years: int = DEFAULT_YEARS, plan_share: float = DEFAULT_PLAN_SHARE
) -> Book:
    """Simulate a book, as extracted in December 2020.

    Parameters
    ----------
    rows : int
        How many loans.
    seed : int
        The same seed gives the same book.
    years : int
        How long the lender has been lending. ``YOUNG_BOOK_YEARS`` leaves about 70% of loans open.
    plan_share : float
        Roughly the share of loans that get a hardship plan. Above 0.15, the loans that can have
        one start to run out.
    """
    parts = list(_parts(rows, seed, years, plan_share))
    return Book(pl.concat(part.tape for part in parts), pl.concat(part.truth for part in parts))


def book_batches(rows: int, seed: int = 0) -> Iterator[pl.DataFrame]:
    """Yield the tape of ``simulate_book(rows, seed)`` in pieces, so that memory stays flat."""
    return (part.tape for part in _parts(rows, seed, DEFAULT_YEARS, DEFAULT_PLAN_SHARE))


def _parts(rows: int, seed: int, years: int, plan_share: float) -> Iterator[Book]:
    if rows < 1:
        raise InputError(f"A book needs at least one loan, not {rows}. Raise --rows.")
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Give --seed a number from 0 up.")
    if not 1 <= years <= MAX_YEARS:
        raise InputError(f"A book cannot span {years} years. Choose from 1 to {MAX_YEARS}.")
    if not 0 <= plan_share <= 1:
        raise InputError(f"plan_share is {plan_share}. Give a share between 0 and 1.")
    return (
        _part(first, min(_BATCH_ROWS, rows - first), seed, years, plan_share)
        for first in range(0, rows, _BATCH_ROWS)
    )


def _part(first: int, rows: int, seed: int, years: int, plan_share: float) -> Book:
    random = np.random.default_rng([seed, first])
    as_of = month_number(f"{AS_OF:%Y-%m}")
    loans = draw_applications(random, as_of - random.integers(1, 12 * years + 1, rows))
    outcomes = draw_outcomes(random, loans.probability, loans.term)
    servicing = servicing_columns(random, loans, outcomes, as_of)
    plans = draw_plans(random, loans, outcomes, as_of, plan_share)
    columns = _identifiers(first, rows) | loans.columns | servicing | plans.columns
    truth = {
        "probability": loans.probability,
        "term": loans.term,
        "defaults": outcomes.defaults,
        "plan_age": plans.age,
        "plan_min_payments": plans.min_paid,
        "plan_probability": plans.probability,
    }
    return Book(as_frame({name: columns[name] for name in COLUMNS}), pl.DataFrame(truth))


def _identifiers(first: int, rows: int) -> Columns:
    ids = pl.Series(np.arange(rows) + first + _FIRST_ID)
    blank = pl.Series(dtype=pl.String).extend_constant(None, rows)
    url = "https://example.com/simulated/loanDetail.action?loan_id=" + ids.cast(pl.String)
    return {"id": ids, "member_id": blank, "url": url, "desc": blank}
