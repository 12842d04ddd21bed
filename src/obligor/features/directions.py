"""The direction in which a column may move risk, and what its blank means."""

from collections.abc import Mapping
from typing import Literal

from obligor.base.errors import InputError
from obligor.base.record import Record

_SIGNS = {"ascending": 1, "descending": -1, "free": 0}


class Direction(Record):
    """The constraint on one column's effect.

    Attributes
    ----------
    trend : {"ascending", "descending", "free"}
        Whether risk may only rise with the column, only fall, or do either.
    source : {"user", "known", "data"}
        A setting, the known sign of what the column's name says it is, or the training loans.
    blank : {"own", "never", "neutral"}
        A blank has its own effect, outside the trend; or means that an adverse event never
        happened, and is at least as safe as any value; or is not fitted, and scores as a typical
        loan.
    never_codes : tuple of float
        Special codes that also mean "never".
    levels : tuple of str
        For a category with no order of its own, such as no and yes, the order of the trend.
    """

    trend: Literal["ascending", "descending", "free"] = "free"
    source: Literal["user", "known", "data"] = "user"
    blank: Literal["own", "never", "neutral"] = "own"
    never_codes: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    @property
    def sign(self) -> int:
        """1 if risk may only rise, -1 if it may only fall, and otherwise 0."""
        return _SIGNS[self.trend]


Monotone = Mapping[str, str | Direction]


def direction_of(name: str, monotone: Monotone | None) -> Direction:
    """Return a column's entry in an estimator's ``monotone``, which may be just a trend."""
    entry = (monotone or {}).get(name, "free")
    if isinstance(entry, Direction):
        return entry
    if entry not in _SIGNS:
        raise InputError(f"The trend of {name!r} is {entry!r}. Use ascending, descending or free.")
    return Direction(trend=entry)
