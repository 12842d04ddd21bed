"""Choosing the loans that count, without favouring those that ended early."""

from dataclasses import dataclass, field, replace

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.curves import MAX_EXTRAPOLATED, Curves, fit_curves
from obligor.loans.events import Histories
from obligor.loans.moments import MOMENTS
from obligor.loans.outcome import Window
from obligor.loans.vintages import MAX_OPEN_SHARE, matured
from obligor.stats.incidence import DEFAULT

UNDATED_DEFAULT = "default has no date"
IMMATURE = "vintage has not run its course"
BLANK_OUTCOME, NOT_YET_MADE = "blank outcome", "made after the extract's date"

_USUAL_HORIZONS = (12, 24, 18, 36, 9, 6, 3)
_ENOUGH_DEFAULTS, _AMPLE_DEFAULTS = 20, 200
_MAX_UNDATED_DEFAULTS = 0.05
_NAME_THE_DATES = (
    "Name the decision date with --date, and the date on which each loan closed with --end-date "
    "(or each default's with --default-date)"
)


@dataclass(frozen=True)
class Selection:
    """The window, and the loans to set aside by reason.

    Open loans are set aside too, unless ``keeps_open``. A ``problem`` says why no sound window
    exists.
    """

    window: Window
    unused: dict[str, Array] = field(default_factory=dict)
    horizon: int | None = None
    life: int | None = None
    problem: str | None = None

    @property
    def keeps_open(self) -> bool:
        return self.window in ("horizon", "live")


def select_window(
    loans: Histories, weights: Floats, settings: OutcomeSettings, *, matured_only: bool
) -> Selection:
    """Count every loan for as long as it was watched, or else only those with a final outcome."""
    unresolved, horizon = loans.unresolved, settings.horizon
    usual = MOMENTS[settings.moment].horizon
    if usual and not settings.closed_only and unresolved.mean() > MAX_OPEN_SHARE:
        horizon = horizon or (usual if _defaults_within(loans, usual) else None)
    if horizon is not None:
        return _by_horizon(loans, weights, horizon, matured_only=matured_only)
    if not unresolved.any():
        return Selection("all")
    unused = without_final_outcome(loans, None)
    mature = ~unused[IMMATURE]
    if settings.closed_only and not mature.all():
        return Selection("closed-only")
    if dates_its_defaults(loans) and not (matured_only or settings.closed_only):
        return _live(loans, weights, None)
    bad = loans.event == DEFAULT
    found = int((bad & mature).sum())
    better = _better_horizon(loans, found)
    if not mature.all() and (better or (not found and bad.any())):
        return Selection("closed-only", problem=_why_not_matured(loans, found, better))
    if not mature.any():  # There is no default either, which is the plainer thing to tell.
        return Selection("closed-only")
    return Selection("matured", unused)


def without_final_outcome(
    loans: Histories, horizon: int | None, counts: Array | None = None
) -> dict[str, Array]:
    """Mark, by reason, the loans to set aside where only final outcomes count.

    If rows are pooled, ``counts`` holds each one's loans.
    """
    if horizon is None:
        return {IMMATURE: ~matured(-np.nan_to_num(loans.age), loans.term, loans.unresolved, counts)}
    return {_too_young(horizon): loans.watched < horizon, UNDATED_DEFAULT: loans.undated_defaults}


def _too_young(horizon: int) -> str:
    return f"too young for a {horizon}-month horizon"


def dates_its_defaults(loans: Histories) -> bool:
    """Tell whether a tape has defaults, and says when nearly all of them happened."""
    defaults, undated = int((loans.event == DEFAULT).sum()), int(loans.undated_defaults.sum())
    return defaults > undated and not too_many_undated(undated, defaults)


def too_many_undated(undated: int, defaults: int) -> bool:
    """Tell whether setting the undated defaults aside would understate the risk of the rest."""
    return undated > max(1, _MAX_UNDATED_DEFAULTS * defaults)


def cost_of_maturity(lost: int) -> str:
    """Say what falling back on matured vintages costs, and how to avoid it."""
    return (
        f"The tape does not date its defaults, so only vintages that have run their course are "
        f"used. That costs {lost:,} loans. Name a column of closing dates with --end-date, or of "
        "default dates with --default-date, and every loan will count."
    )


def _live(loans: Histories, weights: Floats, horizon: int | None) -> Selection:
    curves = fit_curves(loans, weights, horizon)
    life = None
    if horizon is None and curves.by_term[0].term is None:
        life = max(min(curves.by_term[0].seen, curves.last_age), 1)
        # Where the loans that have reached that age have closed, it is their whole life.
        if loans.unresolved[loans.age >= life].sum() <= MAX_OPEN_SHARE * np.sum(loans.age >= life):
            life = None
    problem = None
    if curves.extrapolated_share(horizon or life) > MAX_EXTRAPOLATED:
        problem = _too_little_seen(loans, curves, horizon)
    return Selection("live", {}, horizon, life, problem)


def _too_little_seen(loans: Histories, curves: Curves, horizon: int | None) -> str:
    seen = curves.last_seen
    working = [
        months
        for months in _USUAL_HORIZONS
        if months <= seen and loans.defaulted_within(months).sum() >= _ENOUGH_DEFAULTS
    ]
    fix = "No shorter horizon holds enough defaults either. Use an older or a larger book"
    if working:
        count = loans.defaulted_within(max(working)).sum()
        fix = f"Pass --horizon {max(working)}, which counts {count:,} defaults"
    span = f"within {horizon} months" if horizon else "over these loans' whole life"
    return (
        f"Too little has been seen to estimate default {span}: the tape speaks for the first "
        f"{seen} months, and {curves.extrapolated_share(horizon):.0%} of the defaults would come "
        f"from later ages. {fix}."
    )


def _by_horizon(
    loans: Histories, weights: Floats, horizon: int, *, matured_only: bool
) -> Selection:
    bad, undated = loans.event == DEFAULT, loans.undated_defaults
    if np.isnan(loans.age).all() or (bad.any() and undated[bad].all()):
        raise InputError(f"A horizon needs to know when each loan defaulted. {_NAME_THE_DATES}.")
    if too_many_undated(int(undated.sum()), int(bad.sum())):
        raise InputError(
            f"{undated.sum():,} of {bad.sum():,} defaulted loans have no default date on or after "
            "their decision date. Fill those in, or check --default-date and --end-date."
        )
    unused = without_final_outcome(loans, horizon)
    young = unused[_too_young(horizon)]
    # With no term to say how long risk goes on, nothing can be extrapolated.
    out_of_reach = young.all() and np.isnan(loans.term).all()
    if young.any() and loans.defaulted_within(horizon).any() and not (matured_only or out_of_reach):
        live = replace(_live(loans, weights, horizon), unused={UNDATED_DEFAULT: undated})
        if live.problem is None or young.all():
            return live
    if young.all():
        raise InputError(
            f"No loan is old enough for a horizon of {horizon} months: the oldest has been watched "
            f"for {max(int(loans.age.max()), 0)}. Shorten --horizon, or give the extract's date "
            "with --as-of."
        )
    return Selection("horizon", unused, horizon)


def _defaults_within(loans: Histories, horizon: int) -> int:
    """Count the dated defaults of the loans that have been watched for the whole horizon."""
    return int(
        np.sum((loans.event == DEFAULT) & (loans.age >= horizon) & (loans.months <= horizon))
    )


def _better_horizon(loans: Histories, found: int) -> int | None:
    """Return a usual horizon that sees far more defaults than the few ``found`` without one."""
    if found >= _AMPLE_DEFAULTS:
        return None
    to_beat = found * (2 if found < _ENOUGH_DEFAULTS else 10)
    best = max(_USUAL_HORIZONS, key=lambda horizon: _defaults_within(loans, horizon))
    return best if _defaults_within(loans, best) >= max(to_beat, _ENOUGH_DEFAULTS) else None


def _why_not_matured(loans: Histories, found: int, horizon: int | None) -> str:
    state = (
        f"the vintages that are 95% closed hold {found} defaults"
        if found
        else "no vintage with defaults is 95% closed"
    )
    if horizon is not None:
        fix = (
            f"Pass --horizon {horizon}, which counts {_defaults_within(loans, horizon):,} defaults"
        )
    elif dates_its_defaults(loans):
        fix = "No horizon holds enough defaults either. Use an older book"
    else:
        fix = f"{_NAME_THE_DATES}, so that every loan counts"
    return (
        f"{loans.unresolved.mean():.0%} of the loans are still open, and {state}. Dropping open "
        f"loans would keep only early payoffs and early defaults. {fix}, or pass --closed-only "
        "for biased results."
    )
