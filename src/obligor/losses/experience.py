"""How defaults have differed from the curves: by age, term, vintage, calendar time and economy.

This is a Poisson age-period-cohort model, with the curves' expected defaults as its offset. Each
effect has a smooth Gaussian prior, so it counts by its credibility and fades where there is no
data. The priors' sizes are averaged over, by their marginal likelihood.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.loans.book import LoanBook
from obligor.loans.curves import Curves
from obligor.loans.timeline import month_numbers
from obligor.losses.economy import Driver, Series, candidate_drivers
from obligor.losses.hazards import monthly_hazards
from obligor.stats.incidence import CENSORED, DEFAULT, PREPAID
from obligor.stats.rates import weights_or_ones

# Standard deviations of the log hazard, and the months over which an effect falls to 1/e.
_LEVEL_SD, _TERM_SD, _AGE_SD, _DRIVER_SD = 1.0, 0.1, 0.1, 0.5
# The vintages' quality may also drift, by about this much a year.
_TREND_SD = 0.08
# The standard deviations that vintages and periods may have, with the prior chance of each.
_SIZES = {0.005: 0.7, 0.04: 0.1, 0.1: 0.1, 0.25: 0.1}
_AGE_MEMORY, _VINTAGE_MEMORY, _PERIOD_MEMORY = 36, 48, 18
_MAX_BANDS, _MIN_WIDTH, _FUTURE_VINTAGES, _FUTURE_PERIODS = 20, 3, 4, 12
# Several forms of a series are tried, and one with no expected sign has two ways to pass.
_DRIVER_Z, _UNSIGNED_Z, _MAX_DRIVERS = 2.5, 3.0, 3
_ITERATIONS, _CHUNK, _DIGITS = 5, 4096, 7


class Bands(Record):
    """``count`` runs of ``width`` months from ``start``. The outer ones have no end."""

    start: int
    width: int = Field(ge=1)
    count: int = Field(ge=1)

    def of(self, months: Array) -> Array:
        return np.clip((months - self.start) // self.width, 0, self.count - 1)

    def correlation(self, memory: float) -> Floats:
        months = self.width * np.arange(self.count)
        return np.exp(-np.abs(months[:, None] - months) / memory)


class Experience(Record):
    """Effects on the log of the monthly default hazard, and their covariance.

    ``effects`` holds in turn the level, each term, each band of ``age``, ``vintage`` and
    ``period``, and each driver that is used. Months count from January 1970.
    """

    terms: int
    age: Bands
    vintage: Bands
    period: Bands
    drivers: tuple[Driver, ...] = ()
    effects: tuple[float, ...] = ()
    covariance: tuple[tuple[float, ...], ...] = ()

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        sizes = {len(self.effects), len(self.covariance), *map(len, self.covariance)}
        if sizes not in ({0}, {self.starts[-1] + len(self.used)}):
            raise ValueError("the effects do not match their bands")
        return self

    @property
    def used(self) -> list[Driver]:
        return [driver for driver in self.drivers if driver.verdict == "used"]

    @property
    def starts(self) -> Array:
        """Where the terms, ages, vintages, periods and drivers begin in ``effects``."""
        return np.cumsum([1, self.terms, self.age.count, self.vintage.count, self.period.count])

    def of_loans(self, term_position: Array, opened: Array, *, vintages: bool = True) -> Floats:
        """Return the effects that stay with a loan: the level, its term's and its vintage's."""
        effects, starts = np.array(self.effects), self.starts
        by_vintage = effects[starts[2] + self.vintage.of(opened)]
        return effects[0] + effects[starts[0] + term_position] + vintages * by_vintage

    def of_ages(self, ages: Array) -> Floats:
        return np.array(self.effects)[self.starts[1] + self.age.of(ages)]

    def of_periods(self, months: Array) -> Floats:
        """Return the calendar's effect beyond the economy's."""
        return np.array(self.effects)[self.starts[3] + self.period.of(months)]

    def gradient(self, loss: Floats, terms: Array, opened: Array, ages: Array, now: int) -> Floats:
        """Return how the sum of ``loss``, by loan and month ahead, moves with each effect."""
        by_loan, by_month = loss.sum(axis=1), loss.sum(axis=0)
        ahead = np.arange(1, loss.shape[1] + 1)
        return np.r_[
            by_loan.sum(),
            np.bincount(terms, by_loan, self.terms),
            np.bincount(self.age.of(ages[:, None] + ahead).ravel(), loss.ravel(), self.age.count),
            np.bincount(self.vintage.of(opened), by_loan, self.vintage.count),
            np.bincount(self.period.of(now + ahead), by_month, self.period.count),
            [by_month @ driver.at(now + ahead) for driver in self.used],
        ]


def month_of(loans: LoanBook) -> int:
    """Return the last month that a book has watched, at least for the most part."""
    assert loans.dates is not None
    return round(float(np.median(month_numbers(loans.dates) + loans.histories.age)))


def fit_experience(
    loans: LoanBook, curves: Curves, log_odds: Floats, economy: Sequence[Series], *, anchored: bool
) -> Experience:
    """Fit the effects on loans with out-of-fold ``log_odds``.

    An ``anchored`` model keeps its level, which the user has set apart from this tape's.
    """
    now, cells = month_of(loans), _loan_months(loans, curves, log_odds)
    first = min(int(cells["vintage"].to_numpy().min()), now)
    empty = Experience(
        terms=len(curves.by_term),
        age=_bands(1, curves.last_age, 0),
        vintage=_bands(first, now, _FUTURE_VINTAGES),
        period=_bands(first, now, _FUTURE_PERIODS),
    )
    if anchored:
        level = pl.col("defaults").sum() / pl.col("expected").sum()
        cells = cells.with_columns(pl.col("expected") * level)
    regression = _Regression(empty, cells)
    used, rejected = _choose_drivers(regression, economy)
    effects, covariance = regression.fit(used)
    start, errors = empty.starts[-1], np.sqrt(np.diag(covariance))
    used = [
        driver.model_copy(update={"effect": float(effect), "standard_error": float(error)})
        for driver, effect, error in zip(used, effects[start:], errors[start:], strict=True)
    ]
    return empty.model_copy(
        update={
            "drivers": (*used, *rejected),
            "effects": tuple(effects.round(_DIGITS).tolist()),
            "covariance": tuple(map(tuple, covariance.round(_DIGITS).tolist())),
        }
    )


def _bands(first: int, last: int, future: int) -> Bands:
    """Count back from ``last``, so that the latest band is whole."""
    width = max(_MIN_WIDTH, -((first - last - 1) // _MAX_BANDS))
    past = -((first - last - 1) // width)
    return Bands(start=last + 1 - past * width, width=width, count=past + future)


def _loan_months(loans: LoanBook, curves: Curves, log_odds: Floats) -> pl.DataFrame:
    """Return the defaults seen and expected, by ``term``, ``vintage`` and ``age``."""
    assert loans.dates is not None
    past, last = loans.histories, curves.last_age
    exit_age = np.maximum(np.ceil(past.months), 1)
    # As in the curves, a loan that has matured stays at risk, since defaults are booked late.
    left = np.isin(past.event, (DEFAULT, PREPAID) if curves.has_prepayment else DEFAULT)
    watched = np.where(left & ~np.isnan(exit_age), exit_age, past.age)
    weights = weights_or_ones(loans.sample_weights, len(loans))
    groups = (
        pl.DataFrame(
            {
                "term": curves.positions(past.term),
                "vintage": month_numbers(loans.dates).astype(np.int64),
                "watched": np.where(past.event == CENSORED, past.months, watched),
                "log_odds": log_odds,
                "weight": weights * weights.sum() / np.square(weights).sum(),
                "defaulted": past.event == DEFAULT,
            }
        )
        .group_by("term", "vintage", "watched", cell=pl.col("log_odds") // 0.2, maintain_order=True)
        .agg(
            pl.col("log_odds").mean(),
            pl.col("weight").sum(),
            defaults=(pl.col("weight") * pl.col("defaulted")).sum(),
        )
    )
    terms = np.array([curve.term for curve in curves.by_term], float)
    first, count = groups["vintage"].to_numpy().min(), np.ptp(groups["vintage"].to_numpy()) + 1
    totals, ages = np.zeros((2, len(terms), count, last)), np.arange(1, last + 1)
    for chunk in groups.iter_slices(_CHUNK):
        term, vintage, seen, _, odds, weight, defaults = (column.to_numpy() for column in chunk)
        hazard, _ = monthly_hazards(curves, odds, terms[term], np.zeros_like(term), last)
        at_risk = weight[:, None] * np.clip(seen[:, None] - ages + 1, 0, 1)
        np.add.at(totals[0], (term, vintage - first), hazard * at_risk)
        np.add.at(totals[1], (term, vintage - first), defaults[:, None] * (seen[:, None] == ages))
    term, vintage, age = cell = np.nonzero(totals[0] > 0)
    return pl.DataFrame(
        {
            "term": term,
            "vintage": first + vintage,
            "age": age + 1,
            "expected": totals[0][cell],
            "defaults": totals[1][cell],
        }
    )


@dataclass(frozen=True)
class _Prior:
    precision: Floats
    log_weight: float


class _Regression:
    """The Poisson regression, by Newton's method on a mixture of Gaussian priors."""

    def __init__(self, layout: Experience, cells: pl.DataFrame) -> None:
        from scipy import sparse

        term, vintage, age = (cells[name].to_numpy() for name in ("term", "vintage", "age"))
        bands = [term, layout.age.of(age), layout.vintage.of(vintage)]
        bands.append(layout.period.of(vintage + age))
        columns = np.column_stack([np.zeros_like(term), *(layout.starts[:-1, None] + bands)])
        rows = np.arange(len(term)).repeat(columns.shape[1])
        self._design = sparse.csr_array(
            (np.ones(len(rows)), (rows, columns.ravel())), shape=(len(term), layout.starts[-1])
        )
        self._months, self._priors = vintage + age, list(_priors(layout))
        self._expected, self._defaults = cells["expected"].to_numpy(), cells["defaults"].to_numpy()

    def fit(self, drivers: Sequence[Driver]) -> tuple[Floats, Floats]:
        """Return the effects' posterior mean and covariance."""
        from scipy import linalg, sparse, special

        values = np.array([driver.at(self._months) for driver in drivers]).T
        design = sparse.hstack([self._design, values], "csr") if drivers else self._design
        scales = [np.std(d.at(np.arange(d.series.start, d.series.end + 1))) for d in drivers]
        of_drivers = np.diag((np.maximum(scales, 1e-9) / _DRIVER_SD) ** 2)
        precisions = np.array([linalg.block_diag(p.precision, of_drivers) for p in self._priors])
        effects = np.zeros(design.shape[1])
        for _ in range(_ITERATIONS):
            mean = self._expected * np.exp(np.clip(design @ effects, -5, 5))
            hessian = (design.T @ design.multiply(mean[:, None])).toarray()
            target = hessian @ effects + design.T @ (self._defaults - mean)
            means = np.linalg.solve(hessian + precisions, target)
            evidence = means @ target - np.linalg.slogdet(hessian + precisions)[1]
            weights = special.softmax(evidence / 2 + [prior.log_weight for prior in self._priors])
            effects = effects + np.clip(weights @ means - effects, -1, 1)
        within = np.tensordot(weights, np.linalg.inv(hessian + precisions), 1)
        return effects, within + (weights * (means - effects).T) @ (means - effects)


def _priors(layout: Experience) -> Iterator[_Prior]:
    from scipy.linalg import block_diag

    # A trend in the vintages runs up to the latest one, and no further.
    past = layout.vintage.count - _FUTURE_VINTAGES
    years = (
        (np.arange(layout.vintage.count).clip(max=past - 1) - past / 2) * layout.vintage.width / 12
    )
    for vintage_sd, period_sd in product(_SIZES, repeat=2):
        precision = np.linalg.inv(
            block_diag(
                _LEVEL_SD**2,
                _TERM_SD**2 * np.eye(layout.terms),
                _AGE_SD**2 * layout.age.correlation(_AGE_MEMORY),
                vintage_sd**2 * layout.vintage.correlation(_VINTAGE_MEMORY)
                + _TREND_SD**2 * np.outer(years, years),
                period_sd**2 * layout.period.correlation(_PERIOD_MEMORY),
            )
        )
        chance = _SIZES[vintage_sd] * _SIZES[period_sd]
        yield _Prior(precision, np.log(chance) + np.linalg.slogdet(precision)[1] / 2)


def _choose_drivers(
    regression: _Regression, economy: Sequence[Series]
) -> tuple[list[Driver], list[Driver]]:
    """Add the clearest series in turn. Return those used, and the best form of each other."""
    used: list[Driver] = []
    left = list(economy)
    while True:
        tried = [
            max((_tested(regression, used, each) for each in candidate_drivers(series)), key=_merit)
            for series in left
        ]
        best = max(tried, key=_merit, default=None)
        if best is None or best.verdict != "used":
            return used, tried
        used.append(best)
        left.remove(best.series)
        if len(used) == _MAX_DRIVERS:
            return used, []


def _tested(regression: _Regression, used: list[Driver], driver: Driver) -> Driver:
    effects, covariance = regression.fit([*used, driver])
    effect, error = float(effects[-1]), float(np.sqrt(covariance[-1, -1]))
    sign, verdict = driver.series.expected_sign, "within noise"
    if abs(effect) > (_DRIVER_Z if sign else _UNSIGNED_Z) * error:
        verdict = "wrong sign" if sign * effect < 0 else "used"
    return driver.model_copy(update={"effect": effect, "standard_error": error, "verdict": verdict})


def _merit(driver: Driver) -> tuple[bool, float]:
    return driver.verdict == "used", abs(driver.effect) / driver.standard_error
