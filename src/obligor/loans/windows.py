"""Choosing the loans whose outcome is known without favouring those that ended early."""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.moments import MOMENTS
from obligor.loans.outcome import Window
from obligor.loans.statuses import BAD, OPEN
from obligor.loans.vintages import MOST_OPEN, matured

_USUAL_HORIZONS = (12, 24, 18, 36, 9, 6)
_ENOUGH_DEFAULTS, _AMPLE_DEFAULTS = 20, 200
_MOST_UNDATED_DEFAULTS = 0.05

UNDATED_DEFAULT = "default has no date"


@dataclass(frozen=True)
class Histories:
    """Each loan's status and, in months, its vintage, term, age and time to default.

    What the tape does not give is 0 for the first two, and None for the others.
    """

    status: Array
    vintage: Floats
    term: Floats
    age: Floats | None
    default_month: Floats | None


@dataclass(frozen=True)
class Selection:
    """The outcome of each loan, and the loans to set aside by reason.

    Open loans are set aside too, unless there is a ``horizon``. A ``problem`` says why no sound
    window exists.
    """

    window: Window
    defaulted: Array
    unused: dict[str, Array]
    horizon: int | None = None
    problem: str | None = None


def select_window(loans: Histories, settings: OutcomeSettings) -> Selection:
    """Apply the horizon if there is one, and otherwise keep the vintages that have matured."""
    bad, is_open = loans.status == BAD, loans.status == OPEN
    if settings.horizon is not None:
        return _by_horizon(loans, settings.horizon)
    if not is_open.any():
        return Selection("all", bad, {})
    ripe = matured(loans.vintage, loans.term, is_open)
    if settings.closed_only and not ripe.all():
        return Selection("closed-only", bad, {})
    if (
        (usual := MOMENTS[settings.moment].horizon)
        and is_open.mean() > MOST_OPEN
        and _defaults_within(loans, usual)
    ):
        return _by_horizon(loans, usual)
    found = int((bad & ripe).sum())
    better = _better_horizon(loans, found)
    if not ripe.all() and (better or (not found and bad.any())):
        return Selection("closed-only", bad, {}, problem=_why_not(loans, found, better))
    if not ripe.any():  # There is no default either, which is the plainer thing to tell.
        return Selection("closed-only", bad, {})
    return Selection("matured", bad, {"vintage has not run its course": ~ripe})


def _by_horizon(loans: Histories, horizon: int) -> Selection:
    if loans.age is None or loans.default_month is None:
        raise InputError(
            "A horizon needs each loan's decision date and default date. "
            "Name them with --date and --default-date."
        )
    young = loans.age < horizon
    if young.all():
        raise InputError(
            f"No loan is old enough for a horizon of {horizon} months: the oldest has been watched "
            f"for {max(loans.age.max(), 0):.0f}. Shorten --horizon, or give the extract's date "
            "with --as-of."
        )
    bad = (loans.status == BAD) & ~young
    undated = bad & np.isnan(loans.default_month)
    if too_many_undated(int(undated.sum()), int(bad.sum())):
        raise InputError(
            f"{undated.sum():,} of {bad.sum():,} defaulted loans have no default date on or after "
            "their decision date. Fill those in, or check --default-date."
        )
    unused = {f"too young for a {horizon}-month horizon": young, UNDATED_DEFAULT: undated}
    return Selection("horizon", bad & (loans.default_month <= horizon), unused, horizon)


def too_many_undated(undated: int, defaults: int) -> bool:
    """Tell whether setting the undated defaults aside would understate the risk of the rest."""
    return undated > max(1, _MOST_UNDATED_DEFAULTS * defaults)


def _defaults_within(loans: Histories, horizon: int) -> int:
    if loans.age is None or loans.default_month is None:
        return 0
    return int(
        np.sum((loans.status == BAD) & (loans.age >= horizon) & (loans.default_month <= horizon))
    )


def _better_horizon(loans: Histories, found: int) -> int | None:
    """Return a usual horizon that sees far more defaults than the few ``found`` without one."""
    if found >= _AMPLE_DEFAULTS:
        return None
    to_beat = found * (2 if found < _ENOUGH_DEFAULTS else 10)
    best = max(_USUAL_HORIZONS, key=lambda horizon: _defaults_within(loans, horizon))
    return best if _defaults_within(loans, best) >= max(to_beat, _ENOUGH_DEFAULTS) else None


def _why_not(loans: Histories, found: int, horizon: int | None) -> str:
    share = np.mean(loans.status == OPEN)
    state = (
        f"the vintages that are 95% closed hold {found} defaults"
        if found
        else "no vintage with defaults is 95% closed"
    )
    if horizon is not None:
        fix = (
            f"Pass --horizon {horizon}, which counts {_defaults_within(loans, horizon):,} defaults"
        )
    elif loans.default_month is not None:
        fix = "No horizon holds enough defaults either. Use an older book"
    else:
        fix = "Pass --date, --default-date and --horizon to count defaults within a fixed time"
    return (
        f"{share:.0%} of the loans are still open, and {state}. Dropping open loans would keep "
        f"only early payoffs and early defaults. {fix}, or pass --closed-only for biased results."
    )
