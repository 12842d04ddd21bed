"""When a model is to be used, and all that follows from it."""

from dataclasses import dataclass
from typing import Literal

from obligor.base.settings.tape import Moment

# A panel's rows are each scored in their own period. ``--period`` implies that moment.
ModelMoment = Moment | Literal["period"]


@dataclass(frozen=True)
class MomentRules:
    """What one value of ``--moment`` means.

    Attributes
    ----------
    start
        The event from which ages, vintages and horizons count.
    undated
        Why a loan without that event's date is set aside.
    mid_life
        The loan is already running: its term does not count from ``start``, its balance and
        arrears are known, and there is nothing to approve.
    knows_lender_view
        Whether the lender's own grade and price exist yet.
    horizon
        The horizon that applies, unless one is given, when many loans are still open.
    """

    start: str = "the decision"
    undated: str = "no decision date"
    mid_life: bool = False
    knows_lender_view: bool = True
    horizon: int | None = None


MOMENTS: dict[ModelMoment, MomentRules] = {
    "application": MomentRules(knows_lender_view=False),
    "origination": MomentRules(),
    "hardship": MomentRules(
        "the hardship plan's start", "no hardship plan", mid_life=True, horizon=12
    ),
    "period": MomentRules("the row's period", "no period", mid_life=True),
}
