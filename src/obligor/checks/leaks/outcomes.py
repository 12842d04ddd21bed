"""The outcome that leaks are judged against, and the loans on which it can be compared."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.checks.columns import as_numbers
from obligor.checks.leaks import thresholds as th
from obligor.loans.book import LoanBook
from obligor.reading.values.cells import distinct_values
from obligor.stats.bands import quantile_bands
from obligor.stats.incidence import DEFAULT

_VINTAGES, _MIN_DEFAULTS_PER_VINTAGE = 20, 10


def ever_defaulted(loans: LoanBook) -> Array:
    """Mark every default so far. Leaks follow the event, even if it came after the horizon."""
    return (loans.histories.event == DEFAULT).astype(np.int8)


def comparable(loans: LoanBook, defaulted: Array) -> Array:
    """Mark the defaults, and the loans that can stand for good ones beside them.

    An open loan with a rare status, such as 60 days late, is neither good nor bad. A young loan
    has had little time to default, so whatever marks it would look like a sign of safety. It is
    kept by chance: as often as its maturity says, and so that its vintage's default rate is of
    the same order as the book's.
    """
    kept = np.ones(len(loans), bool)
    if not defaulted.any():
        return kept
    if not loans.ended.all():
        status = distinct_values(loans.table.get_column(loans.outcome.target))[1]
        rare = np.bincount(status)[status] < th.RARE_STATUS_SHARE * np.sum(defaulted == 0)
        kept = loans.ended | ~rare
    if loans.dates is not None:
        count = np.clip(defaulted.sum() // _MIN_DEFAULTS_PER_VINTAGE, 2, _VINTAGES)
        vintage = vintages(loans.dates, count)
        rate = (np.bincount(vintage, defaulted) + 0.25) / np.bincount(vintage).clip(1)
        chance = rate[vintage] / (th.VINTAGE_RATE_FLOOR * defaulted.mean())
        kept &= np.random.default_rng(1).random(len(loans)) < np.minimum(chance, loans.maturity)
    return kept | (defaulted == 1)


def vintages(dates: Array, count: int = _VINTAGES) -> Array:
    """Number each loan's vintage, with about as many loans in each."""
    return quantile_bands(as_numbers(pl.Series(dates)), count)
