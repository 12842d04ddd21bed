"""Words and exhibits on a model's exposure, loss given default and economy."""

import polars as pl

from obligor.base.exhibits import Table
from obligor.losses.economy import Driver
from obligor.losses.model import LossModel


def exposure_sentence(losses: LossModel, *, by_curves: bool) -> str:
    """Say what a default is taken to owe."""
    exposure = losses.exposure
    if exposure.assumed:
        return (
            f"A default is assumed to owe {exposure.share:.0%} of the amount "
            "(--balance-at-default)."
        )
    owed = f"Past defaults owed {exposure.share:.0%} of their amounts."
    if not (exposure.scheduled and by_curves):
        return owed
    return (
        f"A default owes its scheduled balance of {exposure.missed} months earlier, when it last "
        f"paid. {owed}"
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
    said = []
    for verdict, words in {
        "used": "Default moves with {}.",
        "within noise": "Not used, because the relation is within noise: {}.",
        "wrong sign": "Not used, because the relation has the wrong sign: {}.",
    }.items():
        if names := [_measure(driver) for driver in drivers if driver.verdict == verdict]:
            said.append(words.format("; ".join(names)))
    return said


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


def money(amount: float, sign: str, plus: str = "") -> str:
    """Write a sum with its currency's sign.

    >>> money(-1234.5678, "$"), money(12, "", "+")
    ('-$1,235', '+12.00')
    """
    digits = 2 if abs(amount) < 100 else 0
    return f"{'-' if amount < 0 else plus}{sign}{abs(amount):,.{digits}f}"
