"""What "default" means for one model."""

from typing import Any, Literal

from obligor.base.record import Record
from obligor.loans.moments import MOMENTS, ModelMoment

Window = Literal["all", "matured", "horizon", "closed-only", "live"]

_AMONG = {
    "matured": ", in vintages that have run their course",
    "closed-only": ", among closed loans only, which is biased",
}


class Outcome(Record):
    """The definition of default.

    Attributes
    ----------
    target, bad, good
        The status column, and its values that mean default and repaid. Others are open loans.
    by_profile
        Whether the lender's profile gave those values, and so knows their other spellings.
    good_so_far
        Whether ``good`` is a flag that also marks open loans that have not yet defaulted.
    date, default_date, end_date
        The columns that date the decision, a default, and a closing for any reason. A profile may
        derive the last two.
    life
        On a live book with no term, the months that the tape can speak for.
    period, period_name, default_when
        On a panel: the period's column, what one period is called, and any condition that marks a
        default. ``target`` is then the first column that the condition names.
    window
        Which loans count: on a ``live`` book each for as long as it was watched. Otherwise all of
        them, matured vintages, those old enough for the horizon, or the closed ones.
    """

    target: str
    bad: tuple[str, ...]
    good: tuple[str, ...]
    horizon: int | None = None
    default_date: str | None = None
    moment: ModelMoment = "origination"
    window: Window = "all"
    date: str | None = None
    by_profile: bool = False
    good_so_far: bool = False
    end_date: str | None = None
    life: int | None = None
    period: str | None = None
    period_name: str = "month"
    default_when: str | None = None

    @property
    def months(self) -> int | None:
        """The time within which a default counts, or None for a loan's whole life."""
        return self.horizon or self.life

    @property
    def biased(self) -> bool:
        return self.window == "closed-only"

    @property
    def event(self) -> str:
        """What marks a default, in words."""
        return self.default_when or f"{self.target} is {' or '.join(self.bad) or 'set'}"

    @property
    def description(self) -> str:
        """The definition in words.

        >>> Outcome(target="status", bad=("Charged Off",), good=("Paid",), horizon=12).description
        'status is Charged Off within 12 months of the decision'
        """
        event = self.event
        if self.period is not None:
            span = f"{self.horizon} {self.period_name}s" if self.horizon != 1 else self.period_name
            return f"{event} within the next {span}"
        start = MOMENTS[self.moment].start
        if self.horizon is not None:
            return f"{event} within {self.horizon} months of {start}"
        if self.life is not None:
            longest = "the longest life that the tape supports, as it gives no term"
            return f"{event} within {self.life} months of {start}, {longest}"
        when = (
            f"after {start}" if MOMENTS[self.moment].mid_life else "at any time in the loan's life"
        )
        return f"{event} {when}{_AMONG.get(self.window, '')}"

    def as_options(self) -> dict[str, Any]:
        """Return the settings that apply this definition to another tape."""
        statuses = {} if self.by_profile else {"bad": self.bad, "good": self.good}
        options = {
            "target": None
            if self.default_when or self.target == self.default_date
            else self.target,
            **statuses,
            "date": self.date,
            "default_date": self.default_date,
            "end_date": self.end_date,
            "horizon": self.horizon,
            "moment": None if self.period else self.moment,
            "period": self.period,
            "default_when": self.default_when,
            "closed_only": self.biased,
        }
        return {name: value for name, value in options.items() if value}
