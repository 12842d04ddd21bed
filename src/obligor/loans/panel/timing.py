"""How soon loans default from each state of arrears, and how they roll between the states."""

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.loans.events import Histories
from obligor.loans.panel.rows import PanelRows
from obligor.stats.incidence import DEFAULT
from obligor.stats.odds import expit, logit

STATES = ("Current", "1-29 days", "30-59 days", "60-89 days", "90+ days")
_EDGES = (1, 30, 60, 90)
# A state's own timing counts as much as that of all rows once it has this many defaults.
_CREDIBILITY = 5
_MIN_ROWS, _TAIL, _MAX_PERIODS = 200, 6, 120


def arrears_states(days_past_due: Floats | None, count: int) -> Array:
    """Return each row's position in ``STATES``. Unknown arrears count as none."""
    days = np.zeros(count) if days_past_due is None else np.nan_to_num(days_past_due)
    return np.searchsorted(_EDGES, days, side="right").astype(np.int8)


class Timing(Record):
    """The share of rows that default within 0, 1, 2... periods, for each of the ``STATES``.

    Payoffs compete with default. Beyond the last period seen, each period adds ``decay`` times
    what the one before it added. ``defaults`` counts the loans that the curves rest on.
    """

    incidence: tuple[tuple[float, ...], ...]
    horizon: int
    decay: float = Field(gt=0, lt=1)
    defaults: int = Field(ge=1)

    @model_validator(mode="after")
    def _covers_the_horizon(self) -> "Timing":
        lengths = {len(curve) for curve in self.incidence}
        if len(self.incidence) != len(STATES) or len(lengths) > 1 or min(lengths) <= self.horizon:
            raise ValueError("each state needs a curve that reaches the horizon")
        return self

    def log_odds_ratio(self, state: Array, periods: Array | float) -> Floats:
        """Return the log of the odds of default within ``periods`` over those in the horizon."""
        curves = np.array(self.incidence)
        last = curves.shape[1] - 1
        seen = np.clip(np.floor(periods), 0, last).astype(int)
        recent = min(_TAIL, last)
        step = (curves[:, last] - curves[:, last - recent]) / recent
        beyond = np.maximum(np.floor(periods) - last, 0)
        added = step[state] * self.decay * (1 - self.decay**beyond) / (1 - self.decay)
        left = 1 - curves[state, seen]
        within = curves[state, seen] + left * -np.expm1(-added / np.maximum(left, 1e-9))
        return logit(within) - logit(curves[state, self.horizon])

    def table(self, periods: int) -> pl.DataFrame:
        """Return each state's ratio of the odds within so many periods to the horizon's."""
        state, ahead = np.divmod(np.arange(len(STATES) * periods), periods)
        ratios = np.exp(self.log_odds_ratio(state, ahead + 1))
        names = np.array(STATES)[state]
        return pl.DataFrame({"arrears": names, "periods_ahead": ahead + 1, "odds_ratio": ratios})

    def default_within(self, probability: Floats, state: Array, periods: Array | float) -> Floats:
        """Carry a probability within the horizon over to any other number of periods."""
        return expit(logit(probability) + self.log_odds_ratio(state, periods))


def fit_timing(
    histories: Histories, state: Array, weights: Floats, horizon: int, defaults: int
) -> Timing:
    """Estimate each period's share of defaults from the rows that were watched that long."""
    watched = np.clip(histories.watched, 0, max(_MAX_PERIODS, horizon)).astype(int)
    reached = np.cumsum(np.bincount(watched)[::-1])[::-1]
    last = max(horizon, int(np.sum(reached >= _MIN_ROWS)) - 1)
    defaulted = (histories.event == DEFAULT) & (histories.months <= last)
    months = np.where(defaulted, histories.months, 0).astype(int)

    def incidence(rows: Array) -> Floats:
        exposed = np.bincount(np.minimum(watched[rows], last), weights[rows], last + 1)
        events = np.bincount(months[rows], (weights * defaulted)[rows], last + 1)
        shares = events / np.maximum(np.cumsum(exposed[::-1])[::-1], 1e-9)
        return np.minimum(np.cumsum(shares), 0.999)

    overall, curves = incidence(np.ones(len(state), bool)), []
    for each in range(len(STATES)):
        count = np.sum(defaulted & (months <= horizon) & (state == each))
        trust = count / (count + _CREDIBILITY)
        curves.append(tuple(trust * incidence(state == each) + (1 - trust) * overall))
    # Defaults thin out as fast as loans leave the book.
    exits = np.sum(weights * ~histories.unresolved) / np.sum(weights * histories.months)
    return Timing(
        incidence=tuple(curves),
        horizon=horizon,
        defaults=max(defaults, 1),
        decay=float(np.clip(1 - exits, 0.5, 0.999)),
    )


def roll_rates(rows: PanelRows, state: Array, in_default: Array, closed: Array) -> pl.DataFrame:
    """Tabulate where the rows of each state are one period later. No pair spans a gap."""
    names = [*STATES, "Default", "Closed"]
    now = np.select([in_default, closed], [len(STATES), len(STATES) + 1], state)
    paired = np.flatnonzero((np.diff(rows.loan) == 0) & (np.diff(rows.period) == 1) & ~closed[:-1])
    cells = now[paired] * len(names) + now[paired + 1]
    counts = np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)
    starts = np.flatnonzero(counts.sum(axis=1))
    totals = counts[starts].sum(axis=1)
    shares = {names[to]: counts[starts, to] / totals for to in np.flatnonzero(counts.sum(axis=0))}
    return pl.DataFrame({"from": [names[each] for each in starts], "rows": totals, **shares})
