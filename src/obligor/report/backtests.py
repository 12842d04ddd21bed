"""The back-tests as every report shows them."""

from collections.abc import Mapping

import polars as pl

from obligor.base.exhibits import Chart, Check, Headline, Status, Table
from obligor.report.basis import Basis
from obligor.validation.backtests import FAIL_BELOW, WATCH_BELOW, Backtests

RATES = ("predicted", "observed", "low", "high")

# Each test's name, and what its value is.
_TESTS = {
    "jeffreys": ("Jeffreys on all loans", "Observed default rate; fails if predicted too low"),
    "hosmer_lemeshow": ("Hosmer-Lemeshow", "Chi-squared over the grades"),
    "spiegelhalter": ("Spiegelhalter", "z of the Brier score; ideally 0"),
    "slope": ("Calibration slope", "Ideally 1; below 1, probabilities are too extreme"),
    "intercept": ("Calibration intercept", "Fitted with the slope; ideally 0"),
    "level": ("Calibration in the large", "Intercept at slope 1; above 0, risk is understated"),
    "auc_deterioration": ("AUC deterioration", "Standard errors below the initial AUC"),
    "concentration": ("Concentration", "Herfindahl index, 0 to 1; fails if it has risen"),
}
_RESULTS = f"A test fails at p below {FAIL_BELOW}, and is one to watch below {WATCH_BELOW}."


def backtest_sentence(backtests: Backtests) -> str:
    """Say which tests fail and which are to watch."""
    run = backtests.tests["p_value"].count()
    failed, watched = (
        ", ".join(_TESTS[name][0] for name in names)
        for names in (backtests.failed, backtests.watched)
    )
    if not run:
        return "No back-test could be run."
    text = f"No back-test fails ({run} run)."
    if count := len(backtests.failed):
        text = f"{count} of {run} back-tests fail{'s' * (count == 1)}: {failed}."
    return text + (f" To watch: {watched}." if watched else "")


def backtest_check(subject: str, backtests: Backtests, opening: str) -> Check:
    """Return the first screen's line, with the worst of the tests' results."""
    results = set(backtests.tests["result"])
    ranked: tuple[Status, ...] = ("fail", "watch", "pass")
    status: Status = next((each for each in ranked if each in results), "not run")
    return Check(subject, status, f"{opening} {backtest_sentence(backtests)}".strip())


def backtest_headline(backtests: Backtests) -> Headline:
    """Count the tests that fail."""
    run, watched = backtests.tests["p_value"].count(), len(backtests.watched)
    return Headline("Back-tests failed", f"{len(backtests.failed)} of {run}", f"{watched} to watch")


def backtest_exhibits(backtests: Backtests, basis: Basis, suffix: str = "") -> list[Table]:
    """Return the tables of tests and of grades. ``suffix`` keeps several scores' names apart."""
    tests = backtests.tests.with_columns(
        pl.col("test").replace_strict({name: words[0] for name, words in _TESTS.items()}),
        meaning=pl.col("test").replace_strict({name: words[1] for name, words in _TESTS.items()}),
    )
    note = "Low and high bound the observed rate's 95% interval."
    if "jeffreys_p" in backtests.grades.columns:
        note += (
            " The result is the Jeffreys test's, which looks only for too many defaults: a grade "
            "with fewer than predicted passes, however large the gap."
        )
    return [
        Table(
            f"backtests{suffix}",
            "Back-tests",
            tests,
            note=f"{_RESULTS} They treat defaults as independent, so on many loans a small gap, "
            "or a bad year, is enough to fail."
            + " Each loan is judged on its defaults so far."
            * bool(basis.title),
        ),
        basis.table(
            Table(
                f"grade_backtests{suffix}",
                "Default rate by grade",
                backtests.grades,
                note=note,
                formats=dict.fromkeys(RATES, ".2%") | {"share": ".1%"},
                first=RATES,
            )
        ),
    ]


def calibration_chart(backtests: Backtests, basis: Basis, suffix: str = "") -> Chart:
    """Draw each grade's observed default rate, beside the predicted one if there is one."""
    grades = backtests.grades
    rates = [grades.select("grade", "low", "high", rate="observed", kind=pl.lit("observed"))]
    if "predicted" in grades.columns:
        rates.append(grades.select("grade", rate="predicted", kind=pl.lit("predicted")))
    chart = Chart(
        f"grade_rates{suffix}",
        "Default rate from the safest grade to the riskiest",
        "line",
        pl.concat(rates, how="diagonal"),
        x="grade",
        y="rate",
        series="kind",
        low="low",
        high="high",
        y_label="Default rate",
        formats={"rate": ".0%"},
    )
    return basis.chart(chart)


def set_aside_sentence(set_aside: Mapping[str, int], unit: str = "loans") -> str:
    """Count the rows that were not used, by reason."""
    reasons = "; ".join(f"{reason}, {count:,}" for reason, count in set_aside.items())
    return f"{unit.capitalize()} set aside: {reasons}." if reasons else ""
