"""The tests that a validator runs on a model once outcomes are known."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import betainc, chdtrc, ndtr

from obligor.base.arrays import Array, Floats
from obligor.loans.book import LoanBook
from obligor.stats.calibration import shift_to_rate, slope_and_intercept
from obligor.stats.discrimination import Estimate, Ranking
from obligor.stats.odds import MIN_PROBABILITY, expit, logit, scale_odds
from obligor.stats.rates import rates_by, weights_or_ones, wilson

# A test fails below the first p-value, and is worth watching below the second.
FAIL_BELOW, WATCH_BELOW = 0.01, 0.05

CALIBRATION_TESTS = ("jeffreys", "hosmer_lemeshow", "spiegelhalter", "slope", "level")


@dataclass(frozen=True)
class Tally:
    """Loans pooled by outcome and score, so that a streamed tape can be tested too.

    A row stands for some ``loans``. ``weight`` sums their weights and ``square`` their squared
    weights. Tests use both, so that a weight never counts as extra loans. On a live book,
    ``defaulted`` is so far, and ``maturity`` is as in ``LoanBook``.
    """

    defaulted: Array
    score: Floats
    loans: Array
    weight: Floats
    square: Floats
    maturity: Floats

    @classmethod
    def of_loans(cls, defaulted: Array, score: Floats, weights: Array | None = None) -> "Tally":
        """Give each loan a row of its own."""
        weight = weights_or_ones(weights, len(score))
        ones = np.ones(len(score))
        return cls(np.asarray(defaulted), score, ones.astype(np.int32), weight, weight**2, ones)

    @classmethod
    def of_book(cls, loans: LoanBook, score: Floats) -> "Tally":
        """Give each of a book's loans a row, to be judged over the time that it was watched."""
        tally = cls.of_loans(loans.defaulted, score, loans.sample_weights)
        return replace(tally, maturity=loans.maturity)

    @property
    def expected(self) -> Floats:
        """The probability of default by now, where ``score`` is a probability."""
        return scale_odds(self.score, self.maturity)

    @property
    def counts_for(self) -> Floats:
        """How much of each row's weight speaks for the whole outcome."""
        return np.where(self.defaulted, 1.0, self.maturity)

    def take(self, rows: Array) -> "Tally":
        """Return the chosen rows."""
        return Tally(*(getattr(self, field.name)[rows] for field in fields(self)))

    def auc(self) -> Estimate:
        """Return the AUC with DeLong's standard error: NaN without both outcomes."""
        pooled = (self.loans, self.square * self.counts_for**2)
        weights = self.weight * self.counts_for
        return Ranking(self.defaulted, self.score, weights, pooled).auc_estimate()

    def rates(self, groups: pl.Series) -> pl.DataFrame:
        """Tabulate as ``stats.rates.rates_by`` does, with each group's ``effective`` count.

        ``groups`` has no blanks.
        """
        table = rates_by(groups, self.defaulted, self.expected, self.weight)
        position = groups.rank("dense").to_numpy().astype(np.int64) - 1
        loans, defaults, weight, square = (
            np.bincount(position, values)
            for values in (self.loans, self.loans * self.defaulted, self.weight, self.square)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            effective = weight**2 / square
            low, high = wilson(table["observed"].to_numpy(), effective)
        return table.with_columns(
            loans=loans.astype(np.int64),
            defaults=defaults.astype(np.int64),
            low=low,
            high=high,
            effective=effective,
        )


class Result(NamedTuple):
    """One test's figure and p-value, and the figure's 95% interval if it has one."""

    value: float
    p_value: float
    low: float = math.nan
    high: float = math.nan


_UNTESTED = Result(math.nan, math.nan)


@dataclass(frozen=True)
class Backtests:
    """Tests of one score on one set of loans.

    Attributes
    ----------
    auc : Estimate
    grades : polars.DataFrame
        Each grade's loans and default rate; for probabilities, also the Jeffreys test.
    tests : polars.DataFrame
        ``test``, ``value``, ``low``, ``high``, ``p_value``, and ``result``: pass, watch, fail or
        not tested.
    """

    auc: Estimate
    grades: pl.DataFrame
    tests: pl.DataFrame

    @property
    def failed(self) -> list[str]:
        """The tests that failed."""
        return self.tests.filter(pl.col("result") == "fail")["test"].to_list()

    @property
    def watched(self) -> list[str]:
        """The tests that are worth watching."""
        return self.tests.filter(pl.col("result") == "watch")["test"].to_list()

    @property
    def rates(self) -> dict[str, float]:
        """The ``observed`` default rate of all loans and, for probabilities, the ``predicted``."""
        names = [name for name in ("predicted", "observed") if name in self.grades.columns]
        totals = self.grades.select((pl.col(names) * pl.col("share")).fill_nan(0).sum())
        return totals.row(0, named=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data."""
        return {
            "loans": self.grades["loans"].sum(),
            "defaults": self.grades["defaults"].sum(),
            **{f"{name}_rate": rate for name, rate in self.rates.items()},
            **auc_columns(self.auc),
            "grades": self.grades.to_dicts(),
            "tests": self.tests.to_dicts(),
        }


def run_backtests(
    tally: Tally,
    grades: pl.Series,
    *,
    probabilities: bool = True,
    graded: bool = True,
    initial_auc: float | None = None,
    initial_shares: ArrayLike | None = None,
) -> Backtests:
    """Run every test that applies.

    ``grades`` is an enum of each row's grade, safest first. Unless ``graded``, they are only
    bands of equal size, whose concentration says nothing.
    """
    table = tally.rates(grades.alias("grade"))
    auc = tally.auc()
    results = {}
    if probabilities:
        table = table.with_columns(jeffreys_p=jeffreys(table))
        table = table.with_columns(result=_result("jeffreys_p"))
        results = _calibration_tests(tally, table)
    else:
        table = table.drop("predicted")
    if initial_auc is not None:
        results["auc_deterioration"] = auc_deterioration(initial_auc, auc)
    if graded:
        assert isinstance(grades.dtype, pl.Enum)
        shares = np.bincount(grades.to_physical(), tally.weight, len(grades.dtype.categories))
        results["concentration"] = concentration(shares, initial_shares)
    tests = pl.DataFrame(
        [(name, *map(float, result)) for name, result in results.items()],
        schema={"test": pl.String} | dict.fromkeys(Result._fields, pl.Float64),
        orient="row",
    ).select("test", "value", "low", "high", "p_value", result=_result("p_value"))
    grades_table = table.drop("effective").cast({"grade": pl.String})
    return Backtests(auc, grades_table.fill_nan(None), tests.fill_nan(None))


def auc_columns(auc: Estimate) -> dict[str, float]:
    """Return an AUC and its 95% interval under their usual names."""
    low, high = np.clip([auc.low, auc.high], 0, 1).tolist()
    return {"auc": auc.value, "auc_low": low, "auc_high": high}


def _calibration_tests(tally: Tally, grades: pl.DataFrame) -> dict[str, Result]:
    whole = tally.rates(pl.zeros(len(tally.score), pl.Int8, eager=True).alias("all"))
    return {
        "jeffreys": Result(whole["observed"][0], jeffreys(whole)[0], *whole["low", "high"].row(0)),
        "hosmer_lemeshow": hosmer_lemeshow(grades),
        "spiegelhalter": spiegelhalter(tally),
        **calibration_line(tally),
    }


def _result(column: str) -> pl.Expr:
    p_value = pl.col(column)
    return (
        pl.when(p_value.is_nan())
        .then(pl.lit("not tested"))
        .when(p_value < FAIL_BELOW)
        .then(pl.lit("fail"))
        .when(p_value < WATCH_BELOW)
        .then(pl.lit("watch"))
        .otherwise(pl.lit("pass"))
    )


def jeffreys(grades: pl.DataFrame) -> Floats:
    """Return Beta(D + 1/2, N - D + 1/2)'s distribution function at each grade's probability.

    A small value means that the probability is too low (ECB 2019).
    """
    loans, observed, predicted = grades["effective", "observed", "predicted"].to_numpy().T
    return betainc(loans * observed + 0.5, loans * (1 - observed) + 0.5, predicted.clip(0, 1))


def hosmer_lemeshow(grades: pl.DataFrame) -> Result:
    """Test all grades at once. On held-out loans, each grade is one degree of freedom."""
    weighed = grades.filter(pl.col("share") > 0)
    loans, observed, predicted = weighed["effective", "observed", "predicted"].to_numpy().T
    variance = np.maximum(predicted * (1 - predicted), MIN_PROBABILITY)
    statistic = float(np.sum(loans * (observed - predicted) ** 2 / variance))
    return Result(statistic, chdtrc(weighed.height, statistic))


def spiegelhalter(tally: Tally) -> Result:
    """Test whether the Brier score is what true probabilities would give (Spiegelhalter 1986)."""
    expected = tally.expected
    factor = 1 - 2 * expected
    variance = np.sum(tally.square * expected * (1 - expected) * factor**2)
    if variance <= 0:
        return _UNTESTED
    z = np.sum(tally.weight * (tally.defaulted - expected) * factor) / math.sqrt(variance)
    return Result(z, Estimate(z, 1).p_value)


def calibration_line(tally: Tally) -> dict[str, Result]:
    """Regress the outcome on the log-odds (Cox 1958).

    ``slope`` and ``intercept`` are fitted together, and ideally 1 and 0. ``level`` is the
    intercept with the slope held at 1: calibration in the large.
    """
    log_odds, offset, ones = logit(tally.score), np.log(tally.maturity), np.ones(len(tally.score))
    rate = float(np.average(tally.defaulted, weights=tally.weight))
    results = dict.fromkeys(("slope", "intercept", "level"), _UNTESTED)
    if not 0 < rate < 1:
        return results
    level = shift_to_rate(log_odds + offset, rate, tally.weight)
    (error,) = _standard_errors(ones[:, None], log_odds + offset + level, tally)
    results["level"] = _against(0, Estimate(level, error))
    if np.ptp(log_odds) > 1e-9:
        slope, intercept = slope_and_intercept(
            tally.defaulted, log_odds, tally.weight * tally.counts_for
        )
        design = np.column_stack([log_odds, ones])
        errors = _standard_errors(design, intercept + slope * log_odds + offset, tally)
        results["slope"] = _against(1, Estimate(slope, errors[0]))
        results["intercept"] = _against(0, Estimate(intercept, errors[1]))
    return results


def _standard_errors(design: Floats, fitted: Floats, tally: Tally) -> Floats:
    """Return sandwich errors, which without weights are the usual ones of a logistic fit."""
    variance = expit(fitted) * expit(-fitted)
    bread = np.linalg.pinv((design.T * (tally.weight * variance)) @ design)
    return np.sqrt(np.abs(np.diag(bread @ (design.T * (tally.square * variance)) @ design @ bread)))


def _against(ideal: float, estimate: Estimate) -> Result:
    gap = Estimate(estimate.value - ideal, estimate.standard_error)
    return Result(estimate.value, gap.p_value, estimate.low, estimate.high)


def auc_deterioration(initial: float, current: Estimate) -> Result:
    """Test whether the AUC has fallen from its initial value, taken as a constant (ECB 2019)."""
    if not current.standard_error > 0:
        return _UNTESTED
    statistic = (initial - current.value) / current.standard_error
    return Result(statistic, ndtr(-statistic))


def concentration(shares: ArrayLike, initial: ArrayLike | None = None) -> Result:
    """Return the ECB's Herfindahl index of the grades, and test whether it has risen.

    The index runs from 0, for an even spread, to 1, for every loan in one grade.
    """
    grades, current = np.size(shares), _variation(shares)
    if grades < 2:
        return _UNTESTED
    index = 1 + math.log((current**2 + 1) / grades) / math.log(grades)
    if initial is None or current < 1e-12:
        return Result(index, math.nan)
    rise = math.sqrt(grades - 1) * (current - _variation(initial))
    return Result(index, ndtr(-rise / math.sqrt(current**2 * (0.5 + current**2))))


def _variation(shares: ArrayLike) -> float:
    values = np.asarray(shares, float)
    return float(values.std() / values.mean())
