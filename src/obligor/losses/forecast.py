"""The losses still to come on open loans, each from its present age, and their stages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.loans.curves import Curves
from obligor.losses.economy import Driver
from obligor.losses.experience import Experience
from obligor.losses.exposure import (
    DAYS,
    balloon_by_balance,
    implied_balloon,
    months_paid,
    overrules,
    scheduled_share,
)
from obligor.losses.hazards import (
    discount_factors,
    marginal_defaults,
    monthly_hazards,
    prepaid_shares,
)
from obligor.losses.model import LossModel
from obligor.losses.roll_rates import BUCKETS
from obligor.stats.discrimination import Z_95

YEAR = 12
STAGE_2_DAYS, STAGE_3_DAYS = BUCKETS[1], BUCKETS[-1]
# Loans are taken in chunks of this many loan-months, which fit in the processor's cache.
_CELLS = 100_000


@dataclass(frozen=True)
class OpenLoans:
    """One value for each loan on the books. NaN is unknown.

    ``opened`` counts months from January 1970, ``balloon`` is the one that the instalment shows,
    and ``stage`` is the lender's own, or 0.
    """

    log_odds: Floats
    opened: Array
    amount: Floats
    rate: Floats
    term: Floats
    balloon: Floats
    lgd: Floats
    balance: Floats
    days_past_due: Floats
    defaulted: Array
    stage: Array

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        return cls(*(frame.get_column(field.name).to_numpy() for field in fields(cls)))

    def take(self, rows: Array) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})


class Scenario(NamedTuple):
    """A future path of each series that the model uses."""

    name: str
    weight: float
    drivers: Sequence[Driver]


@dataclass(frozen=True)
class Forecast:
    """Each loan's figures, the loss in each month from 0, and the variance of the loss to come."""

    loans: pl.DataFrame
    by_month: Floats
    variance: float


@dataclass(frozen=True)
class _Chunk:
    """Loans by months ahead. ``rolled`` is the loss of month 0, from arrears and defaults."""

    rows: Array
    loans: OpenLoans
    start: Array
    loss: Floats
    provided: Floats
    rolled: Floats
    variance: float
    columns: dict[str, Array]


@dataclass(frozen=True)
class Forecaster:
    """A model's view from the end of the month ``now``.

    Attributes
    ----------
    scenarios
        With none, the economy is left at its long-run level.
    staged, discounted
        Whether stage 1 provides for 12 months only, and whether losses are discounted.
    stage_ratio
        The rise in remaining risk since origination that puts a loan in stage 2.
    shows_arrears
        Whether the tape would show it if a loan were behind.
    shows_balloons
        Whether a balance that is well above the schedule means a balloon in this book.
    months
        How far ahead to look, if not to the end.
    vintages, periods
        Whether those effects of the book's experience apply.
    """

    curves: Curves
    losses: LossModel
    experience: Experience
    now: int
    scenarios: Sequence[Scenario] = ()
    staged: bool = True
    discounted: bool = True
    stage_ratio: float = 2.0
    shows_arrears: bool = False
    shows_balloons: bool = False
    months: int | None = None
    vintages: bool = True
    periods: bool = True

    @classmethod
    def of(cls, curves: Curves, losses: LossModel, now: int) -> Self:
        """Return the view in which each series reverts from its last published value."""
        assert losses.experience is not None
        drivers = [
            driver.model_copy(update={"series": driver.series.published_by(now)})
            for driver in losses.experience.used
        ]
        scenarios = [Scenario("reverting to the long run", 1.0, drivers)] if drivers else []
        return cls(_with_payoffs(curves, losses.repaid), losses, losses.experience, now, scenarios)

    def forecast(self, loans: OpenLoans) -> Forecast:
        """Return the losses of the loans, which keep their order."""
        by_month, variance = np.zeros(self.curves.last_age + 1), 0.0
        columns: dict[str, Array] = {}
        for chunk in self._chunks(loans):
            by_month[: chunk.loss.shape[1] + 1] += np.r_[chunk.rolled.sum(), chunk.loss.sum(axis=0)]
            variance += chunk.variance
            for name, values in chunk.columns.items():
                if name not in columns:
                    columns[name] = np.empty(len(loans.opened), values.dtype)
                columns[name][chunk.rows] = values
        return Forecast(pl.DataFrame(columns), by_month, variance)

    def relative_errors(self, loans: OpenLoans) -> Floats:
        """Return the relative standard errors of the lifetime loss and of the provision."""
        gradients, totals = np.zeros((2, len(self.experience.effects))), np.zeros(2)
        for chunk in self._chunks(loans):
            terms, opened = self.curves.positions(chunk.loans.term), chunk.loans.opened
            # A higher hazard in one month leaves fewer loans to default in the later ones.
            depletion = 1 - chunk.columns["lifetime_probability"][:, None] / 2
            for row, loss in enumerate((chunk.loss, chunk.provided)):
                totals[row] += loss.sum() + chunk.rolled.sum()
                gradients[row] += self.experience.gradient(
                    loss * depletion, terms, opened, chunk.start, self.now
                )
        gradients /= np.maximum(totals, 1e-12)[:, None]
        of_hazards = np.sum(gradients @ np.array(self.experience.covariance) * gradients, axis=1)
        lgd = self.losses.lgd
        return np.sqrt(np.maximum(of_hazards, 0) + (lgd.standard_error / (lgd.mean or 1)) ** 2)

    def calendar_factors(self, months: Array) -> Floats:
        """Return, by scenario and month, the factor on every loan's default hazard."""
        economy = [
            sum(driver.effect * driver.at(months) for driver in scenario.drivers)
            for scenario in self.scenarios
        ] or [np.zeros(len(months))]
        effects = np.array(economy) + self.periods * self.experience.of_periods(months)
        return np.exp(np.clip(effects, -5, 5))

    def curves_table(self) -> pl.DataFrame:
        """Return, by term and age, all that a loan's hazards are worked out from."""
        ages = np.arange(self.curves.last_age + 1)
        terms = np.array([curve.term for curve in self.curves.by_term], float).repeat(len(ages))
        ages = np.tile(ages, len(self.curves.by_term))
        columns = {
            "term": terms,
            "age": ages,
            "odds_ratio": self.curves.odds_ratio(terms, ages.astype(float)),
            "prepaid_share": prepaid_shares(self.curves, terms, ages),
            "age_factor": np.exp(self.experience.of_ages(ages)),
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def calendar_table(self) -> pl.DataFrame:
        """Return the factor on the default hazard, by scenario and month ahead."""
        ahead = np.arange(1, self.curves.last_age + 1)
        factors = self.calendar_factors(self.now + ahead) * self._if_current(len(ahead))
        names = [scenario.name for scenario in self.scenarios] or ["base"]
        return pl.DataFrame(
            {
                "scenario": np.repeat(names, len(ahead)),
                "weight": self._weights.repeat(len(ahead)),
                "months_ahead": np.tile(ahead, len(names)),
                "calendar_factor": factors.ravel(),
            }
        )

    def _if_current(self, months: int) -> Floats:
        """Return the share of each month's defaults that does not come from today's arrears."""
        rates = self.losses.roll_rates
        imminent = self.shows_arrears & (np.arange(months) < rates.months)
        return np.where(imminent, rates.current_share, 1)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([scenario.weight for scenario in self.scenarios] or [1.0])

    @cached_property
    def _last_ages(self) -> Array:
        """The age of each curve's last default."""
        return np.array([np.argmax(curve.odds_ratio) for curve in self.curves.by_term])

    def _chunks(self, loans: OpenLoans) -> Iterator[_Chunk]:
        exposure, curves = self.losses.exposure, self.curves
        loans = replace(
            loans,
            rate=exposure.rates(exposure.plausible(loans.rate)),
            term=exposure.terms(loans.term),
        )
        age, position = np.maximum(self.now - loans.opened, 0), curves.positions(loans.term)
        # A loan that has outlived its curve is given that curve's last year.
        life = np.array([curve.term for curve in curves.by_term], float)[position]
        last_year = np.maximum(np.nan_to_num(life, nan=curves.last_age) - YEAR, 0).astype(np.int64)
        start = np.where((age > life) | (np.isnan(life) & (age > last_year)), last_year, age)
        ahead = np.clip(self._last_ages[position] - start, 1, self.months)
        at_origin = self._weights @ self.calendar_factors(np.minimum(loans.opened, self.now))
        calendar = self.calendar_factors(self.now + 1 + np.arange(curves.last_age))
        order, done = np.argsort(-ahead, kind="stable"), 0
        while done < len(order):
            months = ahead[order[done]]
            rows = order[done : done + max(_CELLS // months, 1)]
            done += len(rows)
            yield self._chunk(
                rows,
                loans.take(rows),
                age[rows],
                start[rows],
                calendar[:, :months],
                at_origin[rows],
            )

    def _chunk(
        self,
        rows: Array,
        loans: OpenLoans,
        age: Array,
        start: Array,
        calendar: Floats,
        at_origin: Floats,
    ) -> _Chunk:
        months = calendar.shape[1]
        terms = self.curves.positions(loans.term)
        own = np.exp(self.experience.of_loans(terms, loans.opened, vintages=self.vintages))
        marginal = self._marginal_defaults(loans, start, own, calendar * self._if_current(months))
        # To first order, the same months' risk in the conditions in which the loan was made.
        original = at_origin * (marginal @ (1 / (self._weights @ calendar)))
        # A loan that still owes more than a month after its term has been overdue since.
        overdue = np.nan_to_num(np.maximum(age - loans.term - 1, 0) * DAYS) * (loans.balance != 0)
        days = np.where(np.isnan(loans.days_past_due), overdue, loans.days_past_due)
        # The lender's stage can rebut days past due, but not a default that has happened.
        impaired = loans.defaulted | np.where(
            loans.stage > 0, loans.stage == 3, days >= STAGE_3_DAYS
        )
        roll = np.where(impaired, 1, self.losses.roll_rates.of(np.minimum(days, STAGE_3_DAYS - 1)))
        marginal *= (1 - roll)[:, None]
        probability = roll + marginal.sum(axis=1)
        risen = (days >= STAGE_2_DAYS) | (probability > self.stage_ratio * original)
        stage = np.where(loans.stage > 0, loans.stage, np.select([impaired, risen], [3, 2], 1))

        balance, balloon, at_default = self._exposures(loans, age, days, months)
        loss, rolled = marginal * at_default * loans.lgd[:, None], roll * balance * loans.lgd
        provided = loss * (discount_factors(loans.rate / YEAR, months) if self.discounted else 1)
        if self.staged:
            provided[stage == 1, YEAR:] = 0
        lifetime = rolled + loss.sum(axis=1)
        squares = roll * balance**2 + np.einsum("ij,ij,ij->i", marginal, at_default, at_default)
        variance = squares @ (loans.lgd**2 + self.losses.lgd.spread**2) - lifetime @ lifetime
        columns = {
            "stage": stage.astype(np.int8),
            "exposure": balance,
            "lgd": loans.lgd,
            "lifetime_loss": lifetime,
            "provision": rolled + provided.sum(axis=1),
            "probability_12m": roll + marginal[:, :YEAR].sum(axis=1),
            "lifetime_probability": probability,
            "age": age,
            "term": loans.term,
            "rate": loans.rate,
            "balloon": balloon,
            "days_past_due": days,
            "roll_rate": roll,
            "loan_factor": own,
        }
        return _Chunk(rows, loans, start, loss, provided, rolled, float(variance), columns)

    def _marginal_defaults(
        self, loans: OpenLoans, start: Array, own: Floats, calendar: Floats
    ) -> Floats:
        """Return the chance of default in each month ahead, averaged over the scenarios."""
        months, experience = calendar.shape[1], self.experience
        default, prepayment = monthly_hazards(
            self.curves, loans.log_odds, loans.term, start, months
        )
        by_age = np.exp(experience.of_ages(np.arange(1, start.max() + months + 1)))
        default *= own[:, None] * np.lib.stride_tricks.sliding_window_view(by_age, months)[start]
        marginal = np.zeros_like(default)
        for weight, factors in zip(self._weights, calendar, strict=True):
            marginal += weight * marginal_defaults(default * factors, prepayment)
        return marginal

    def _exposures(
        self, loans: OpenLoans, age: Array, days: Floats, months: int
    ) -> tuple[Floats, Floats, Floats]:
        """Return today's balance, the balloon, and the exposure at default in each month ahead."""
        exposure = self.losses.exposure
        if not exposure.scheduled:
            balance = np.where(
                np.isnan(loans.balance), exposure.share * loans.amount, loans.balance
            )
            owed = np.fmin(balance, exposure.share * loans.amount)
            return balance, loans.balloon, np.broadcast_to(owed[:, None], (len(owed), months))
        rate, term = loans.rate, loans.term
        paid = months_paid(age, days)
        owed = loans.balance / np.where(loans.amount > 0, loans.amount, np.nan)
        overruled = overrules(implied_balloon(rate, term, paid, owed), loans.balloon)
        shown = np.where(overruled, 0, loans.balloon)
        if self.shows_balloons or exposure.balloon:
            shown = np.fmax(shown, balloon_by_balance(rate, term, paid, owed))
        balloon = np.nan_to_num(shown, nan=exposure.balloon)
        scheduled = loans.amount * scheduled_share(rate, term, paid, balloon)
        balance = np.where(np.isnan(loans.balance), scheduled, loans.balance)
        # What is still owed past the term is spread over one more year.
        extended = age > term
        term, age = np.where(extended, YEAR, term), np.where(extended, 0, age)
        ages = age[:, None] + np.arange(1, months + 1)
        shares = exposure.share_at_default(rate[:, None], term[:, None], ages, balloon[:, None])
        scale = balance / scheduled_share(rate, term, age, balloon)
        return balance, balloon, shares * scale[:, None]


def stage_conflicts(stage: Array, defaulted: Array, days_past_due: Floats) -> dict[str, int]:
    """Count the loans that the lender's own stage puts lower than their state would."""
    early = np.isin(stage, (1, 2))
    impaired = defaulted | (days_past_due >= STAGE_3_DAYS)
    marks = {
        "in default, in stage 1 or 2": early & defaulted,
        f"{STAGE_3_DAYS} days past due, in stage 1 or 2": early & impaired & ~defaulted,
        f"{STAGE_2_DAYS} days past due, in stage 1": (stage == 1)
        & (days_past_due >= STAGE_2_DAYS)
        & ~impaired,
    }
    return {conflict: int(marked.sum()) for conflict, marked in marks.items() if marked.any()}


def interval(total: float, relative_error: float) -> tuple[float, float]:
    """Return the 95% interval of a total whose logarithm is normal."""
    factor = float(np.exp(Z_95 * relative_error))
    return total / factor, total * factor


def _with_payoffs(curves: Curves, repaid: Sequence[float] | None) -> Curves:
    """Give curves that have no prepayment the share ``repaid`` by each tenth of the term."""
    if repaid is None:
        return curves
    ages, tenths = np.arange(curves.last_age + 1), np.linspace(0, 1, len(repaid))
    by_term = []
    for curve in curves.by_term:
        shares = np.interp(ages / (curve.term or curves.last_age), tenths, repaid)
        prepaid = tuple((shares * (1 - curve.default[-1])).tolist())
        by_term.append(curve.model_copy(update={"prepaid": prepaid}))
    return Curves(by_term=tuple(by_term))
