"""Testing each column against the outcome: chi-square for categories, a t-test for numbers."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import stats

from obligor.base.arrays import Array, Floats
from obligor.base.settings.preparation import TTest
from obligor.features.base import TableTransformer
from obligor.features.inputs import (
    binary_outcome,
    check_parameters,
    input_frame,
)
from obligor.features.plan import MISSING, TablePlan
from obligor.stats.rates import rates_by


class ChiSquare(NamedTuple):
    """A test of independence. ``expected`` has a row for each level: good loans, then defaults."""

    statistic: float
    p: float
    degrees: int
    expected: Floats


class Summary(NamedTuple):
    """One class's values of a number. ``sd`` has the divisor ``loans - 1``."""

    mean: float
    sd: float
    loans: int


def chi_square(good: ArrayLike, bad: ArrayLike) -> ChiSquare:
    """Test each level's counts against the overall shares, with no continuity correction.

    >>> round(chi_square([30, 10], [10, 30]).statistic, 1)
    20.0
    """
    observed = np.column_stack([good, bad]).astype(float)
    expected = stats.contingency.expected_freq(observed)
    possible = expected > 0
    statistic = float(np.sum((observed - expected)[possible] ** 2 / expected[possible]))
    degrees = int(np.count_nonzero(observed.sum(axis=1))) - 1
    p = float(stats.chi2.sf(statistic, degrees)) if degrees else 1.0
    return ChiSquare(statistic, p, degrees, expected)


def t_test(good: Summary, bad: Summary, kind: TTest = "pooled") -> tuple[float, float]:
    """Return t, positive if the defaults' mean is higher, and its two-sided p-value."""
    if min(good.loans, bad.loans) < 2 or (good.mean == bad.mean):
        return 0.0, 1.0
    if good.sd == bad.sd == 0:
        return float(np.sign(bad.mean - good.mean) * np.inf), 0.0
    t, p = stats.ttest_ind_from_stats(*bad, *good, equal_var=kind == "pooled")
    return float(t), float(p)


def level_table(column: pl.Series, outcome: Array) -> pl.DataFrame:
    """Tabulate observed and expected loans by level and class. Blanks are a level."""
    levels = column.alias("level")
    levels = levels.cast(pl.String) if column.dtype == pl.Categorical else levels
    rates = rates_by(levels, np.asarray(outcome))
    good, bad = rates["loans"] - rates["defaults"], rates["defaults"]
    expected = chi_square(good, bad).expected
    return rates.select(
        pl.col("level").cast(pl.String).fill_null(MISSING),
        good=good,
        bad=bad,
        expected_good=expected[:, 0],
        expected_bad=expected[:, 1],
    )


def category_tests(inputs: pl.DataFrame, outcome: Array) -> pl.DataFrame:
    """Give each column that is not numeric its ``chi2``, ``degrees`` and ``p``."""
    rows = []
    for column in inputs.select(~pl.selectors.numeric()):
        levels = level_table(column, outcome)
        test = chi_square(levels["good"], levels["bad"])
        rows.append((column.name, test.statistic, test.degrees, test.p))
    schema = {"column": str, "chi2": float, "degrees": int, "p": float}
    return pl.DataFrame(rows, schema=schema, orient="row")


def number_tests(inputs: pl.DataFrame, outcome: Array, kind: TTest = "pooled") -> pl.DataFrame:
    """Give each numeric column its mean, SD and count by class, ``t`` and ``p``, less blanks."""
    rows = []
    for column in inputs.select(pl.selectors.numeric()):
        values = np.asarray(column.to_numpy(), np.float64)
        good, bad = (_summary(values[np.asarray(outcome) == label]) for label in (0, 1))
        rows.append((column.name, *good, *bad, *t_test(good, bad, kind)))
    by_class = {
        f"{label}_{field}": dtype
        for label in ("good", "bad")
        for field, dtype in Summary.__annotations__.items()
    }
    schema = {"column": str, **by_class, "t": float, "p": float}
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)


def _summary(values: Floats) -> Summary:
    known = values[np.isfinite(values)]
    if not len(known):
        return Summary(np.nan, np.nan, 0)
    # Said outright, since the mean of equal values can be off by a rounding error.
    if known.min() == known.max():
        return Summary(float(known[0]), 0.0, len(known))
    return Summary(float(known.mean()), float(known.std(ddof=1)), len(known))


class Screening(TableTransformer):
    """Keep a table's columns that differ between good loans and defaults.

    If none does, the one with the least p-value is kept, so that a model can still be fitted.

    Parameters
    ----------
    level : float
        Keep a column whose p-value is below this.
    t_test : {"pooled", "welch"}
    text : sequence of str
        Free text, which is kept untested.

    Attributes
    ----------
    table_ : polars.DataFrame
        Each ``column``'s ``test``, ``statistic`` and ``p``, and whether it was ``kept``.
    """

    _supervised = True

    def __init__(
        self,
        level: Annotated[float, Field(gt=0, le=1)] = 0.05,
        *,
        t_test: TTest = "pooled",
        text: Sequence[str] = (),
    ) -> None:
        self.level = level
        self.t_test = t_test
        self.text = text

    def fit(self, X: Any, y: Any) -> Self:
        """Test the columns."""
        check_parameters(self)
        inputs = input_frame(self, X, fitting=True)
        outcome, _ = binary_outcome(self, inputs, y, None)
        tested = inputs[[name for name in inputs.columns if name not in self.text]]
        categories = category_tests(tested, outcome)
        numbers = number_tests(tested, outcome, self.t_test)
        p = pl.col("p")
        self.table_ = pl.concat(
            [
                categories.select("column", test=pl.lit("chi-square"), statistic="chi2", p=p),
                numbers.select("column", test=pl.lit(f"{self.t_test} t"), statistic="t", p=p),
            ]
        ).with_columns(kept=(p < self.level) | (p == p.min()))
        failed = set(self.table_.filter(~pl.col("kept"))["column"])
        self.plan_ = TablePlan(kept=tuple(name for name in inputs.columns if name not in failed))
        return self
