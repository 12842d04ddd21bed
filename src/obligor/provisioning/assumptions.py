"""What a provision rests on, and what it would be otherwise."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from obligor.loans.curves import Curves
from obligor.losses.economy import HALF_LIFE
from obligor.losses.forecast import Forecaster, OpenLoans


class _Assumption(NamedTuple):
    assumption: str
    basis: str
    used: str
    alternative: str
    forecaster: Forecaster
    loans: OpenLoans


def assumption_effects(
    forecaster: Forecaster, sample: OpenLoans, columns: Mapping[str, str], provision: float
) -> pl.DataFrame:
    """Change one assumption at a time on a sample, and scale the change to the whole book."""

    def provided(view: Forecaster, loans: OpenLoans) -> float:
        return float(view.forecast(loans).loans["provision"].sum())

    base, rows = provided(forecaster, sample), []
    for each in _assumptions(forecaster, sample, columns):
        change = provided(each.forecaster, each.loans) / base - 1 if base else 0.0
        words = dict(zip(each._fields[:4], each, strict=False))
        rows.append(words | {"change": change * provision, "change_share": change})
    return pl.DataFrame(rows)


def _assumptions(
    view: Forecaster, loans: OpenLoans, columns: Mapping[str, str]
) -> Iterator[_Assumption]:
    def of_view(*words: str, **changes: Any) -> _Assumption:
        return _Assumption._make((*words, replace(view, **changes), loans))

    def of_loans(*words: str, **changes: Any) -> _Assumption:
        return _Assumption._make((*words, view, replace(loans, **changes)))

    losses, lgd, exposure = view.losses, view.losses.lgd, view.losses.exposure
    reach = f"{view.curves.extrapolated_share():.0%} of their defaults are extrapolated"
    if view.curves.by_term[0].term is None:
        reach = "with no term known, they end at the oldest age that was seen"
    yield of_loans(
        "Default risk",
        "measured",
        f"The model's curves; {reach}",
        "Odds a tenth higher",
        log_odds=loans.log_odds + np.log(1.1),
    )
    yield of_loans(
        "Loss given default",
        "measured" if lgd.source else "assumed",
        f"{lgd.mean:.1%}" + (f" on average, by {', '.join(lgd.columns)}" if lgd.model else ""),
        "5 points higher",
        lgd=loans.lgd + 0.05,
    )
    if exposure.scheduled:
        used = f"The scheduled balance {exposure.missed} months before the default"
        other: dict[str, Any] = {"missed": exposure.missed + 1}
    else:
        used = f"{exposure.share:.0%} of the amount, or today's balance if that is less"
        other = {"share": 1.0}
    yield of_view(
        "Exposure at default",
        "assumed" if exposure.assumed else "measured",
        used,
        "A month earlier" if exposure.scheduled else "All of it",
        losses=losses.model_copy(update={"exposure": exposure.model_copy(update=other)}),
    )
    never = tuple(curve.model_copy(update={"prepaid": None}) for curve in view.curves.by_term)
    by_curve = (
        "By the curves" if losses.repaid is None else "By the share of each age that has gone"
    )
    yield of_view(
        "Prepayment",
        "measured",
        by_curve,
        "Not allowed for in a loan's survival to today",
        curves=Curves(by_term=never),
    )
    yield of_view(
        "Vintages", "measured", "Each one's own record, by credibility", "All alike", vintages=False
    )
    yield of_view(
        "Recent months", "measured", "Their level, fading to the average", "Ignored", periods=False
    )
    if view.shows_arrears:
        rates = losses.roll_rates
        yield of_view(
            "Arrears",
            "measured" if rates.loans else "assumed",
            "From 1, 30 and 60 days past due, {:.0%}, {:.0%} and {:.0%} default without "
            "catching up".format(*rates.rates),
            "Arrears unknown, so all loans share the next months' defaults",
            shows_arrears=False,
        )._replace(loans=replace(loans, days_past_due=np.zeros(len(loans.opened))))
    for scenario in view.scenarios if len(view.scenarios) > 1 else ():
        alone = [scenario._replace(weight=1.0)]
        used = f"{scenario.name}, weighted {scenario.weight:.0%}"
        yield of_view("Scenario", "yours", used, "This one alone", scenarios=alone)
    if view.scenarios:
        names = ", ".join(scenario.name for scenario in view.scenarios)
        used = f"{names}; past its last value a series halves its gap every {HALF_LIFE} months"
        yield of_view("Economy", "assumed", used, "At its long-run level now", scenarios=())
    if view.staged:
        rule = f"Stage 2 at {view.stage_ratio:g} times the risk at origination, or 30 days past due"
        used = f"The tape's {columns['stage']!r}" if "stage" in columns else rule
        yield of_view("Staging", "policy", used, "Lifetime loss for all", staged=False)
    if view.discounted:
        used = "At each loan's rate" if exposure.rate else "None, since no rate is known"
        yield of_view("Discounting", "policy", used, "None", discounted=False)
