"""Weighted rates with intervals. A weight shifts an estimate but never adds loans to it."""

from statistics import NormalDist

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats

Z_95 = NormalDist().inv_cdf(0.975)


def weights_or_ones(weights: Array | None, count: int) -> Floats:
    """Return the weights as floats, or equal ones."""
    return np.ones(count) if weights is None else np.asarray(weights, float)


def effective_count(weights: Array) -> float:
    """Return how many equally weighted loans would be as informative (Kish 1965)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def effective_loans(rate: Floats, weight: Floats, square: Floats, square_bad: Floats) -> Floats:
    """Return how many unweighted loans would measure a rate as well (Korn and Graubard 1998).

    The arguments are the weights' sum, their squares' sum, and the defaults' part of that. Unlike
    Kish's count, this holds when the weights depend on the outcome.
    """
    spread = square_bad * (1 - rate) ** 2 + (square - square_bad) * rate**2
    mixed = (rate > 0) & (rate < 1)
    return weight**2 * np.where(mixed, rate * (1 - rate), 1) / np.where(mixed, spread, square)


def wilson(rate: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Return the 95% Wilson interval of a ``rate`` seen among ``count`` loans."""
    shrinkage = Z_95**2 / count
    centre = (rate + shrinkage / 2) / (1 + shrinkage)
    half = np.sqrt(np.maximum(shrinkage * rate * (1 - rate), 0) + shrinkage**2 / 4) / (
        1 + shrinkage
    )
    return np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1)


def clustered_interval(outcome: Array, weights: Floats, clusters: Array) -> tuple[float, float]:
    """Return a rate's Wilson interval, on as many rows as its cluster-robust variance implies."""
    rate = np.average(outcome, weights=weights, keepdims=True)
    residuals = np.bincount(clusters, weights * (outcome - rate)) / weights.sum()
    low, high = wilson(rate, rate * (1 - rate) / np.sum(residuals**2))
    return low.item(), high.item()


def rates_by(
    groups: pl.Series,
    outcome: Array,
    probability: Array | None = None,
    weights: Array | None = None,
) -> pl.DataFrame:
    """Tabulate an outcome by group, in the groups' order and with blanks last.

    The columns are the series' name, ``loans``, ``defaults`` (both unweighted), ``share``,
    ``observed`` with its interval ``low`` to ``high``, and ``predicted`` given probabilities.
    """
    weight = weights_or_ones(weights, len(outcome))
    levels = groups.unique().sort(nulls_last=True)
    position = groups.rank("dense").fill_null(len(levels)).to_numpy().astype(np.int64) - 1

    def total(values: Array) -> Array:
        return np.bincount(position, values, minlength=len(levels))

    mass = total(weight)
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = total(weight * outcome) / mass
        effective = effective_loans(observed, mass, total(weight**2), total(weight**2 * outcome))
        low, high = wilson(observed, effective)
        predicted = {} if probability is None else {"predicted": total(weight * probability) / mass}
    return levels.to_frame().with_columns(
        loans=np.bincount(position, minlength=len(levels)),
        defaults=total(outcome).astype(np.int64),
        share=mass / mass.sum(),
        **predicted,
        observed=observed,
        low=low,
        high=high,
    )
