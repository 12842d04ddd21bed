"""The back-test of a forecast of losses: made on a rewound book, and set beside what followed."""

import datetime
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.settings import TrainingSettings
from obligor.loans.book import LoanBook
from obligor.losses.defaults import past_defaults
from obligor.losses.experience import month_of
from obligor.losses.fitting import LossData, on_schedule
from obligor.losses.forecast import Forecaster, interval
from obligor.losses.lgd import final_losses
from obligor.losses.model import LossModel
from obligor.stats.incidence import CENSORED, DEFAULT, OPEN


@dataclass(frozen=True)
class LossBacktest:
    """What the loans open on ``as_of`` were forecast to lose in ``months``, and what they lost.

    ``low`` and ``high`` bound the outcome's 95% range. ``by_month`` holds both as running totals.
    """

    model: str
    as_of: datetime.date
    months: int
    open_loans: int
    exposure: float
    forecast: float
    low: float
    high: float
    actual: float
    by_month: pl.DataFrame

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"as_of": self.as_of.isoformat(), "by_month": self.by_month.to_dicts()}


def backtest_losses(
    name: str,
    past: LoanBook,
    probability: Floats,
    losses: LossModel,
    today: LoanBook,
    data: LossData,
    settings: TrainingSettings,
) -> LossBacktest | None:
    """Forecast the ``past`` book by ``losses`` fitted on it. ``today`` has its outcome."""
    # A loan that was sold since has losses that the tape cannot see.
    followed = (past.histories.event == OPEN) & (today.histories.event != CENSORED)
    if past.curves is None or past.as_of is None or not followed.any():
        return None
    now, rows = month_of(past), np.flatnonzero(followed)
    months = min(int(month_of(today) - now), past.curves.last_age)
    forecaster = replace(Forecaster.of(past.curves, losses, now), months=months, staged=False)
    loans = on_schedule(past.take(rows), probability[rows], losses)
    forecast = forecaster.forecast(loans)
    total = float(forecast.by_month.sum())
    if not total:
        return None
    error = np.hypot(forecaster.relative_errors(loans)[0], np.sqrt(forecast.variance) / total)

    bad = np.flatnonzero(today.histories.event == DEFAULT)
    defaults = past_defaults(today.take(bad), losses.exposure, data.columns, settings)
    loss, _ = final_losses(defaults)
    loss = np.nan_to_num(np.where(np.isnan(loss), losses.lgd.mean * defaults.exposure, loss))
    ahead = np.nan_to_num(today.histories.months - np.round(past.histories.age))[bad]
    actual = np.bincount(np.clip(ahead, 0, months).astype(int), loss * followed[bad], months + 1)
    by_month = {
        "months_ahead": np.arange(months + 1),
        "forecast": forecast.by_month[: months + 1].cumsum(),
        "actual": actual.cumsum(),
    }
    exposure = float(forecast.loans["exposure"].sum())
    figures = exposure, total, *interval(total, min(error, 3)), float(actual.sum())
    return LossBacktest(name, past.as_of, months, len(rows), *figures, pl.DataFrame(by_month))
