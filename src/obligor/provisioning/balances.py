"""What a sample of a tape's loans shows of its balances: their column, and their date."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.losses.columns import MAX_ON_REPAID
from obligor.losses.exposure import nominal_rate, payments_made, scheduled_share
from obligor.stats.incidence import MATURED, OPEN, PREPAID

MIN_LOANS = 10
# A balance tracks the schedule if it is within these payments and this share of the amount of it.
_PAYMENTS_OFF, _SHARE_OFF = 2, 0.02
# A flag counts repaid loans as open, so only some of those need owe.
_MIN_OWING, _MIN_TRACKING, _MIN_CORRELATION = 0.5, 2 / 3, 0.5
# Balances date a tape if this share of them agree on a month, give or take one, and
# at most this share fit the tape's latest event.
_MIN_AGREEING, _MAX_ON_TIME = 0.5, 0.1
# On its own schedule, a loan has made a whole number of payments, to within this.
_PART_PAYMENT = 0.1


def balance_column(loans: pl.DataFrame, columns: Mapping[str, Floats], now: float) -> str | None:
    """Return the column that is empty on repaid loans and best tracks the open ones' schedules."""
    event, opened, amount, rate, term, balloon = (
        loans[name].to_numpy() for name in ("event", "opened", "amount", "rate", "term", "balloon")
    )
    age, repaid = now - opened, np.isin(event, (PREPAID, MATURED))
    running = (event == OPEN) & (age < term) & (amount > 0)
    due = scheduled_share(rate, term, age, balloon)
    # Equal payments of principal run a balance down fastest.
    low = scheduled_share(0 * rate, term, age + _PAYMENTS_OFF, balloon) - _SHARE_OFF
    high = scheduled_share(rate, term, age - _PAYMENTS_OFF, balloon) + _SHARE_OFF
    errors = {}
    for name, values in columns.items():
        filled = np.abs(values) > 0
        rows = running & filled
        if rows.sum() < max(MIN_LOANS, _MIN_OWING * running.sum()):
            continue
        share = np.abs(values[rows]) / amount[rows]
        # A copy of the amount is near a young loan's schedule too, but does not fall with it.
        with np.errstate(invalid="ignore", divide="ignore"):
            falls = np.corrcoef(np.minimum(share, 1), due[rows])[0, 1] >= _MIN_CORRELATION
        tracks = np.mean((share >= low[rows]) & (share <= high[rows])) >= _MIN_TRACKING
        if falls and tracks and filled[repaid].sum() <= MAX_ON_REPAID * repaid.sum():
            errors[name] = np.median(np.abs(share - due[rows]))
    return min(errors, key=errors.__getitem__, default=None)


def months_since(loans: pl.DataFrame, month: float) -> int:
    """Return the months after ``month`` to which the open loans have paid, or 0 unless it is plain.

    A balance is ahead of a level schedule for other reasons too, so the usual schedules are all
    tried, and only the balances that fall on a payment count.
    """
    loans = loans.filter(pl.col("share") <= 1, (pl.col("opened") + pl.col("term")).is_not_nan())
    if loans.height < MIN_LOANS:
        return 0
    opened, rate, term, share = loans["opened", "rate", "term", "share"].to_numpy().T
    readings = []
    for yearly in (rate, nominal_rate(rate), 0 * rate):
        ahead = opened + payments_made(yearly, term, share) - month
        whole = np.round(ahead[np.abs(ahead - np.round(ahead)) < _PART_PAYMENT])
        usual = int(np.median(whole)) if len(whole) else 0
        agreeing = np.sum(np.abs(whole - usual) <= 1) / loans.height
        if agreeing >= _MIN_AGREEING:
            readings.append(usual if np.mean(np.round(ahead) < 2) <= _MAX_ON_TIME else 0)
    return min(readings, default=0)
