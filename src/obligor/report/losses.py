"""Words and exhibits on a model's exposure, loss given default and economy."""

import polars as pl

from obligor.base.exhibits import Chart, Check, Section, Table
from obligor.losses.backtest import LossBacktest
from obligor.losses.economy import Driver
from obligor.losses.model import LossModel
from obligor.report.formats import money

_NOT_BACKTESTED = "The losses were not back-tested: no earlier date leaves enough defaults."


def losses_section(losses: LossModel | None, backtest: LossBacktest | None) -> list[Section]:
    """Return the training report's section, or nothing if the model can give no provision."""
    if losses is None or losses.experience is None:
        return []
    parts: list[str | Chart | Table] = [f"{exposure_sentence(losses)} {lgd_sentence(losses)}"]
    if backtest is not None:
        parts += [_backtest_sentences(backtest, losses.currency), _backtest_chart(backtest)]
    elif losses.lgd.source is not None:
        parts.append(_NOT_BACKTESTED)
    return [Section("Losses", [*parts, *economy_sentences(losses), *economy_tables(losses)])]


def loss_checks(losses: LossModel | None, backtest: LossBacktest | None) -> list[Check]:
    """Say whether the losses that followed an earlier forecast lay within its range."""
    if losses is None or losses.experience is None or losses.lgd.source is None:
        return []
    if backtest is None:
        return [Check("Losses", "not run", _NOT_BACKTESTED)]
    within = backtest.low <= backtest.actual <= backtest.high
    text = (
        f"The loans open in {backtest.as_of:%B %Y} have since lost "
        f"{backtest.actual / backtest.forecast:.2f} times what was forecast from that book, "
        f"{'within' if within else 'outside'} its 95% range."
    )
    return [Check("Losses", "pass" if within else "watch", text)]


def _backtest_sentences(backtest: LossBacktest, sign: str) -> str:
    exposure, forecast, low, high, actual = (
        money(getattr(backtest, name), sign)
        for name in ("exposure", "forecast", "low", "high", "actual")
    )
    return (
        f"Back-test: the book was rewound to {backtest.as_of:%B %Y}, and the {backtest.model} "
        f"model, the curves and the losses were fitted on it again. Its {backtest.open_loans:,} "
        f"open loans, owing {exposure} by their schedules, were forecast to lose {forecast} in the "
        f"next {backtest.months} months (95% range {low} to {high}). They lost {actual}."
    )


def _backtest_chart(backtest: LossBacktest) -> Chart:
    styles = {"forecast": "dashed", "observed": "solid"}
    running = backtest.by_month.rename({"actual": "observed"}).unpivot(
        index="months_ahead", variable_name="series", value_name="loss"
    )
    return Chart(
        "loss_backtest",
        f"Losses since {backtest.as_of:%B %Y}: forecast and observed",
        "line",
        running.with_columns(line=pl.col("series").replace_strict(styles)),
        x="months_ahead",
        y="loss",
        series="series",
        style="line",
        y_label="Loss so far",
        formats={"loss": ",.0f"},
        note="Net of the recoveries still to come. A tape does not date its recoveries, so the "
        "earlier defaults count with all that they have recovered by today.",
    )


def exposure_sentence(losses: LossModel) -> str:
    """Say what a default is taken to owe."""
    exposure = losses.exposure
    if not exposure.balloon:
        return _owed_sentence(losses)
    source = f"instalments in {exposure.instalment!r}" if exposure.instalment else "balances"
    return (
        f"The {source} show balloon or interest-only loans, which leave {exposure.balloon:.0%} of "
        f"all that was lent to the end of the term. {_owed_sentence(losses)}"
    )


def _owed_sentence(losses: LossModel) -> str:
    exposure = losses.exposure
    if exposure.assumed:
        what = "what its instalments repay" if exposure.balloon else "the amount"
        return (
            f"A default is assumed to owe {exposure.share:.0%} of {what} "
            f"(--balance-at-default){', and its balloon' * bool(exposure.balloon)}."
        )
    owed = f"Past defaults owed {exposure.share:.0%} of their amounts."
    if not exposure.scheduled or losses.experience is None:
        return owed
    return (
        f"A default owes its scheduled balance of {exposure.missed} months earlier, since it has "
        f"missed as many payments. {owed}"
    )


def lgd_sentence(losses: LossModel) -> str:
    """Say what a default loses, and how that is known."""
    lgd = losses.lgd
    if lgd.source is None:
        return f"Loss given default is an assumption: {lgd.mean:.0%} (--lgd; --loss measures it)."
    text = f"Loss given default is {lgd.mean:.1%}, on {lgd.defaults:,} defaults, from {lgd.source}."
    if lgd.so_far is not None and abs(lgd.so_far - lgd.mean) >= 0.0005:
        text += f" The tape shows {lgd.so_far:.1%} so far, since recent defaults are not final."
    if lgd.model is not None:
        text += (
            f" It varies with {', '.join(lgd.columns)}, which cuts the squared error on held-out "
            f"defaults by {lgd.gain:.0%}."
        )
    return text


def economy_sentences(losses: LossModel) -> list[str]:
    """Say which series move the default hazard, and which do not."""
    drivers = losses.experience.drivers if losses.experience else ()
    lines = []
    for verdict, words in {
        "used": "Default moves with {}.",
        "within noise": "Not used, because the relation is within noise: {}.",
        "wrong sign": "Not used, because the relation has the wrong sign: {}.",
    }.items():
        if names := [_measure(driver) for driver in drivers if driver.verdict == verdict]:
            lines.append(words.format("; ".join(names)))
    return lines


def economy_tables(losses: LossModel) -> list[Table]:
    """Return the evidence on each series, if there are any."""
    if losses.experience is None or not losses.experience.drivers:
        return []
    rows = [
        {"series": _measure(driver)}
        | driver.model_dump(include={"effect", "standard_error", "verdict"})
        for driver in losses.experience.drivers
    ]
    note = (
        "The rise in the log of the monthly default hazard for one unit, apart from age, vintage "
        "and the loans' own risk. A value counts only from the month after it was measured."
    )
    return [Table("economy", "Default and the economy", pl.DataFrame(rows), note=note)]


def _measure(driver: Driver) -> str:
    change = "growth" if driver.series.trending else "change"
    what = "the level of" if driver.measure == "level" else f"the yearly {change} in"
    return f"{what} {driver.series.name}" + f", {driver.delay} months earlier" * (driver.delay > 0)
