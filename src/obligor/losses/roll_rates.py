"""The chance that a loan in arrears goes on to default without catching up."""

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.stats.odds import scale_odds

# The least days past due of each bucket. From the last, a loan counts as defaulted.
BUCKETS = (1, 30, 60, 90)
_MIN_IN_ARREARS, _MAX_ODDS_RATIO = 30, 20.0


class RollRates(Record):
    """The roll rates of loans 1-29, 30-59 and 60-89 days past due.

    Attributes
    ----------
    loans
        The loans in arrears on which they were measured. With 0 they are the stated rule.
    months, current_share
        A default follows a time in arrears, so of those in the next ``months`` only this share
        comes from loans that the tape shows as current.
    """

    rates: tuple[float, float, float] = (0.2, 0.5, 0.75)
    loans: int = 0
    months: int = 0
    current_share: float = 1.0

    def of(self, days_past_due: Array) -> Floats:
        return np.array([0, *self.rates, 1])[np.searchsorted(BUCKETS, days_past_due, side="right")]


def fit_roll_rates(
    days_past_due: Floats, weights: Floats, imminent: float, months: int
) -> RollRates:
    """Scale the rule's odds so that today's arrears supply the ``imminent`` defaults expected.

    Those are the defaults of the next ``months``, whose loans have already stopped paying.
    """
    rule, late = RollRates(), days_past_due >= BUCKETS[0]
    if late.sum() < _MIN_IN_ARREARS or imminent <= 0:
        return rule
    rates, position = np.unique(rule.of(days_past_due[late]), return_inverse=True)
    ratios = np.geomspace(1 / _MAX_ODDS_RATIO, _MAX_ODDS_RATIO, 121)
    supplied = scale_odds(rates, ratios[:, None]) @ np.bincount(position, weights[late])
    best = np.abs(supplied - imminent).argmin()
    return RollRates.model_validate(
        {
            "rates": scale_odds(np.array(rule.rates), ratios[best]).round(4).tolist(),
            "loans": late.sum(),
            "months": months,
            "current_share": round(max(1 - supplied[best] / imminent, 0), 4),
        }
    )
