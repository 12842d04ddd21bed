"""The parts of a saved model that turn its probabilities into losses."""

from typing import Any

from obligor.base.record import Record
from obligor.losses.experience import Experience
from obligor.losses.exposure import Exposure
from obligor.losses.lgd import LossGivenDefault
from obligor.losses.roll_rates import RollRates


class LossModel(Record):
    """Exposure, loss given default, and what bears on the risk of a loan that is already open.

    Attributes
    ----------
    horizon
        The months within which the model counts a default, or None for a loan's whole life.
    funding_cost, prepayment
        The yearly cost of a balance, and the share of a good loan's interest that early repayment
        takes. With None the prepayment curve gives that.
    experience
        None if the model has no curves.
    repaid
        If the tape did not date its payoffs: the share of good loans that are repaid by each tenth
        of their term.
    currency
        The sign of the tape's money, if it is known.
    """

    exposure: Exposure
    lgd: LossGivenDefault
    horizon: int | None = None
    funding_cost: float = 0.0
    prepayment: float | None = None
    experience: Experience | None = None
    roll_rates: RollRates = RollRates()
    repaid: tuple[float, ...] | None = None
    currency: str = ""

    def to_dict(self) -> dict[str, Any]:
        """Return the figures that a report quotes."""
        drivers = self.experience.drivers if self.experience else ()
        return {
            "exposure": self.exposure.model_dump(),
            "lgd": self.lgd.model_dump(exclude={"model", "scale"}) | {"by": self.lgd.columns},
            "roll_rates": self.roll_rates.model_dump(),
            "economy": [each.model_dump() | {"series": each.series.name} for each in drivers],
        }
