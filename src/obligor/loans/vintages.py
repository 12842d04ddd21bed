"""Loans by the period in which they were made: which periods have matured, and how each did."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.loans.timeline import month_numbers
from obligor.stats.rates import weights_or_ones

# Loans count as matured if no more than this share of them is still open.
MAX_OPEN_SHARE = 0.05
# Fewer closed loans than this cannot show that 95% have closed.
_MIN_MATURED = 20
# As shares of the oldest loans' default rate; and the defaults that the youngest must lack.
_IMMATURE_RATE, _MATURE_RATE, _MIN_MISSING = 0.15, 0.85, 10
_MATURE_SHARE_OF_TERM = 2 / 3
_MAX_MONTHLY, _MAX_QUARTERLY = 24, 72
_LONGEST_CURVE = 120
_SCHEMA = {
    "vintage": pl.String,
    "loans": pl.Int64,
    "open_share": pl.Float64,
    "default_rate": pl.Float64,
    "used": pl.Int64,
}


def vintage_labels(dates: Array) -> pl.Series:
    """Label dates by month, quarter or year, whichever suits their span. The labels sort.

    >>> vintage_labels(np.array(["2015-03-01", "2018-11-01"], "datetime64[D]")).to_list()
    ['2015-Q1', '2018-Q4']
    """
    months, positions = np.unique(month_numbers(np.asarray(dates)), return_inverse=True)
    known = months[~np.isnan(months)].astype(int)
    span = known[-1] - known[0] if len(known) else 0
    labels = [_label(1970 + month // 12, month % 12, span) for month in known]
    return pl.Series("vintage", [*labels, None], pl.String).gather(positions)


def _label(year: int, month: int, span: int) -> str:
    if span < _MAX_MONTHLY:
        return f"{year}-{month + 1:02}"
    return f"{year}-Q{month // 3 + 1}" if span < _MAX_QUARTERLY else str(year)


def matured(months: Floats, terms: Floats, is_open: Array, loans: Array | None = None) -> Array:
    """Tell which loans are of a vintage that has run its course.

    Long loans mature later, so each term, in whole years, has its own last matured month. The
    answer depends on a loan's date and term alone, never on how it ended. If rows are pooled,
    ``loans`` counts each one's.
    """
    bands = np.ceil(np.nan_to_num(terms) / 12)
    mature, loans = np.zeros(len(months), bool), weights_or_ones(loans, len(months))
    for band in np.unique(bands):
        rows = bands == band
        distinct, positions = np.unique(months[rows], return_inverse=True)
        counts = (np.bincount(positions, each[rows]) for each in (loans, loans * is_open))
        count = matured_periods(*counts)
        mature[rows] = months[rows] <= distinct[count - 1] if count else False
    return mature


def matured_periods(loans: Array, still_open: Array) -> int:
    """Return how many periods, oldest first, have matured, given their counts of loans.

    This is where a rising (isotonic) fit of the open share passes 5%, so a small young period
    that happens to be all closed does not count.

    >>> matured_periods(np.array([100, 100, 100, 3]), np.array([0, 4, 40, 0]))
    2
    """
    margin = np.r_[0, np.cumsum(MAX_OPEN_SHARE * loans - still_open)].round(6)
    count = len(loans) - int(np.argmax(margin[::-1]))
    return count if count == len(loans) or loans[:count].sum() >= _MIN_MATURED else 0


def immature_vintages(
    age: Floats, term: Floats, defaulted: Array, loans: Array | None = None
) -> Array:
    """Mark the loans that a flag calls good only because they have had no time to default.

    The sign is a default rate that falls to almost nothing in the latest loans. Vintages count as
    mature while their rate is near that of the oldest, and most of their term has run. If rows are
    pooled, ``loans`` counts each one's.
    """
    loans = weights_or_ones(loans, len(age))
    tenth, oldest_third = np.quantile(age, [0.1, 2 / 3], weights=loans, method="inverted_cdf")
    old, young = age >= oldest_third, age <= tenth
    rate = np.average(defaulted[old], weights=loans[old])
    expected = rate * loans[young].sum()
    too_few = loans[young] @ defaulted[young] <= _IMMATURE_RATE * expected
    if not too_few or expected < _MIN_MISSING or np.all(age[young] >= term[young]):
        return np.zeros(len(age), bool)
    from scipy.optimize import isotonic_regression

    ages, positions = np.unique(age, return_inverse=True)
    counts, defaults = (np.bincount(positions, each) for each in (loans, loans * defaulted))
    fitted = isotonic_regression(defaults / counts, weights=counts).x
    first_mature = ages[np.argmax(fitted >= _MATURE_RATE * rate)]
    return (age < first_mature) | (age < _MATURE_SHARE_OF_TERM * term)


def vintage_table(
    dates: Array | None, is_open: Array, defaulted: Array, used: Array, weights: Floats
) -> pl.DataFrame:
    """Count each vintage's loans and those ``used``, and give the default rate of the latter."""
    if dates is None:
        return pl.DataFrame(schema=_SCHEMA)
    loans = (
        vintage_labels(dates)
        .to_frame()
        .with_columns(
            is_open=is_open, used=used, mass=weights * used, lost=weights * used * defaulted
        )
    )
    table = loans.group_by("vintage").agg(
        loans=pl.len(),
        open_share=pl.col("is_open").mean(),
        default_rate=(pl.col("lost").sum() / pl.col("mass").sum()).fill_nan(None),
        used=pl.col("used").sum(),
    )
    return table.cast(pl.Schema(_SCHEMA)).sort("vintage")


def vintage_curves(
    dates: Array, ages: Floats, default_months: Floats, weights: Floats
) -> pl.DataFrame:
    """Return the share of each vintage that had defaulted by each month that all of it has seen.

    ``default_months`` is NaN for a loan that has not defaulted.
    """
    labels = vintage_labels(dates)
    curves = []
    for label in labels.unique().sort():
        rows = (labels == label).to_numpy()
        last = int(np.clip(ages[rows].min(), 0, _LONGEST_CURVE))
        month = np.fmin(default_months[rows], last + 1).astype(int)
        lost = np.bincount(month, weights[rows], minlength=last + 2)
        rates = np.cumsum(lost)[:-1] / lost.sum()
        curves.append(
            pl.DataFrame(
                {"vintage": label, "month": np.arange(last + 1), "cumulative_default_rate": rates}
            )
        )
    return pl.concat(curves)
