"""What a loan owes when it defaults."""

import numpy as np
from pydantic import Field

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record

# At no interest the schedule is a straight line, which this rate gives to eight digits.
_MIN_RATE = 1e-9
_MAX_RATE_RATIO = 25
# A loan is 90 days past due about four months after its last payment.
USUAL_MISSED = 4


def scheduled_share(rate: Floats, term: Floats, payments: Array) -> Floats:
    """Return the share of the amount owed after so many level monthly payments.

    The last payment is never counted, since a loan that is open or defaults owes at least that.

    >>> float(scheduled_share(np.array(0.12), np.array(36.0), np.array(12)).round(4))
    0.7056
    """
    force = np.log1p(np.maximum(rate, _MIN_RATE) / 12)
    to_run = np.minimum(np.maximum(term - payments, 1), term)
    return np.expm1(-force * to_run) / np.expm1(-force * term)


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
    """

    scheduled: bool
    missed: int = Field(USUAL_MISSED, ge=1)
    share: float = Field(gt=0)
    assumed: bool
    rate: float | None = None
    term: float | None = None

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

    def share_at_default(self, rate: Floats, term: Floats, age: Array) -> Floats:
        """Return the share of its amount that a loan on schedule owes if it defaults at ``age``."""
        return scheduled_share(rate, term, age - self.missed)
