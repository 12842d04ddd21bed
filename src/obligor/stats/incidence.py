"""Cumulative incidence of default and of prepayment by age and term, from censored loans.

At ages that many loans have reached, this is the Aalen-Johansen estimate with each vintage's own
level taken out, as in a chain ladder. Elsewhere it leans on the hazard that all terms share.
"""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Array, Floats

OPEN, DEFAULT, PREPAID, MATURED, CENSORED = range(5)

# Each is a number of events at which data and prior have equal credibility.
_AGE_PRIOR, _TERM_PRIOR, _VINTAGE_PRIOR = 3.0, 5.0, 25.0
# The shared hazard is level within pools of ages that hold this many events.
_MIN_POOL, _MAX_POOLS, _LAST_POOL_SHARE = 20, 12, 0.25
_TREND_Z, _MAX_RISE = 3.0, 3.0
# The gain in log-likelihood at which terms are aligned by the share of the term, not by age.
_ALIGNMENT_GAIN = 4.0
_MIN_AT_RISK, _MAX_AGE = 30, 620
_MAX_LAG, _MAX_VINTAGES, _ITERATIONS = 6, 16, 25
# Without payoff dates, the share of loans that is assumed to run to term.
_RUN_TO_TERM = 0.4


@dataclass(frozen=True)
class Incidence:
    """Curves for each term, as arrays of terms by ages from 0.

    Attributes
    ----------
    default, prepaid
        The share of loans that have left by that exit. ``prepaid`` needs payoff dates.
    unlevelled
        ``default`` as it would be if every term had the same hazard at the same age.
    seen
        The last age that enough loans of the term have reached. Later ones are extrapolated.
    """

    default: Floats
    prepaid: Floats | None
    unlevelled: Floats
    seen: Array


def cumulative_incidence(
    event: Array,
    months: Floats,
    age: Floats,
    term_index: Array,
    terms: Floats,
    weights: Floats,
    payoffs_dated: bool = True,
) -> Incidence:
    """Estimate the curves.

    Parameters
    ----------
    event, months, age
        How each loan left or that it is open, when, and its age at the extract.
    term_index, terms
        Each loan's position in ``terms``, which are in months. NaN is a loan with no term.
    """
    # A loan whose exit has no date is taken to be at risk for as long as it was watched.
    event, months = np.where(np.isnan(months), MATURED, event), np.nan_to_num(months)
    bad = event == DEFAULT
    exit_age = np.maximum(np.ceil(months), 1)
    # A default is booked some months after the last payment, so it can come after the term.
    lag = int(min(np.quantile(exit_age[bad], 0.01, method="lower") - 1, _MAX_LAG))
    # For that reason a loan that has matured stays at risk of default.
    left = bad | (event == CENSORED) | ((event == PREPAID) & payoffs_dated)
    watched = np.where(left, np.where(event == CENSORED, months, exit_age), np.maximum(age, 0))
    last = int(min(np.nanmax([*(terms + lag), exit_age[bad].max()]), _MAX_AGE))
    ages = np.arange(last + 1)
    ends = np.nan_to_num(terms + lag, nan=last)[:, None]

    vintage = _vintages(age)
    shape = (len(terms), vintage.max() + 1, last + 2)
    cell = term_index * shape[1] + vintage

    def table(at: Floats, values: Floats) -> Floats:
        flat = cell * shape[2] + np.minimum(at, last + 1).astype(np.int64)
        return np.bincount(flat, values, np.prod(shape)).reshape(shape)

    def at_risk(counts: Floats) -> Floats:
        whole = np.cumsum(table(np.floor(watched), counts)[..., ::-1], axis=2)[..., ::-1]
        return (whole + table(np.ceil(watched), counts * (watched % 1)))[..., :-1] * (ages > 0)

    # A weight shifts an estimate but never adds loans to it.
    weights = weights * weights.sum() / np.square(weights).sum()
    exposure = at_risk(weights)
    still_open = np.ones((len(terms), last + 1))
    prepayment = np.zeros_like(still_open)
    if payoffs_dated:
        before_term = (ages > 0) & ~(ages >= terms[:, None])
        payoffs = table(exit_age, weights * (event == PREPAID))[..., :-1]
        prepayment = _hazard(payoffs, exposure, before_term, terms, 0, rising=True)[0] * before_term
    else:
        elapsed = np.nan_to_num(np.minimum(ages / terms[:, None], 1))
        still_open = 1 - (1 - _RUN_TO_TERM) * elapsed
    defaults = table(exit_age, weights * bad)[..., :-1]
    in_life = (ages > 0) & (ages <= ends)
    hazard, level = _hazard(defaults, exposure * still_open[:, None], in_life, terms, lag)
    default, prepaid = _aalen_johansen(hazard * still_open, prepayment)
    watched = np.where(event == CENSORED, months, np.maximum(age, 0))
    seen = (at_risk(np.ones(len(event))).sum(axis=1) >= _MIN_AT_RISK).sum(axis=1)
    return Incidence(
        default,
        prepaid if payoffs_dated else None,
        _aalen_johansen(hazard * still_open / level[:, None], prepayment)[0],
        seen,
    )


def _vintages(age: Floats) -> Array:
    """Number runs of equal length in age, each a quarter or longer."""
    width = max(3, np.ceil((np.ptp(age) + 1) / _MAX_VINTAGES))
    return ((age - age.min()) // width).astype(np.int64)


def _aalen_johansen(default: Floats, prepayment: Floats) -> tuple[Floats, Floats]:
    total = np.maximum(default + prepayment, 1)
    default, prepayment = default / total, prepayment / total
    survival = np.cumprod(1 - default - prepayment, axis=1)
    before = np.column_stack([np.ones(len(survival)), survival[:, :-1]])
    return np.cumsum(before * default, axis=1), np.cumsum(before * prepayment, axis=1)


def _hazard(
    events: Floats,
    exposure: Floats,
    in_life: Array,
    terms: Floats,
    lag: int,
    *,
    rising: bool = False,
) -> tuple[Floats, Floats]:
    """Return one exit's hazard by term and age for an average vintage, and each term's level.

    ``events`` and ``exposure`` are by term, vintage and age.
    """
    ages = np.arange(events.shape[2])
    alignments = [np.broadcast_to(ages, in_life.shape)]
    if len(terms) > 1:
        stretched = lag + np.ceil((ages - lag) * terms.max() / terms[:, None])
        alignments.append(np.where(ages > lag, stretched, ages).astype(np.int64))
    fits = [_fit(events, exposure, in_life, axis, rising) for axis in alignments]
    # Defaults usually follow a loan's age, and prepayments the share of its term that has run.
    usual, other = (fits[-1], fits[0]) if rising else (fits[0], fits[-1])
    return (other if other[0] > usual[0] + _ALIGNMENT_GAIN else usual)[1:]


def _fit(
    events: Floats, exposure: Floats, in_life: Array, axis: Array, rising: bool
) -> tuple[float, Floats, Floats]:
    """Fit hazard = term's level x vintage's level x a shared function of ``axis``, by turns.

    Returns the log-likelihood, the hazard after credibility weighting, and the terms' levels.
    """
    seen = events.sum(axis=1)
    level, vintage = np.ones(len(seen)), np.ones(events.shape[1])
    if not (seen * in_life).any():
        return 0.0, np.zeros(seen.shape), level
    axis = np.where(in_life, axis, 0)
    pooled = np.bincount(axis.ravel(), (seen * in_life).ravel())
    for _ in range(_ITERATIONS):
        at_risk = np.einsum("gva,v->ga", exposure, vintage)
        offered = np.bincount(axis.ravel(), (at_risk * in_life * level[:, None]).ravel())
        shared = _shared_hazard(pooled, offered, rising)[axis] * in_life
        level = _credible((seen * in_life).sum(1), (at_risk * shared).sum(1), _TERM_PRIOR)
        prior = level[:, None] * shared
        typical = level[:, None] * pooled.sum() / offered.sum()
        weight = _AGE_PRIOR / typical
        hazard = (seen + weight * prior) / (at_risk + weight)
        expected = np.einsum("gva,ga->v", exposure, hazard)
        vintage = _credible(events.sum(axis=(0, 2)), expected, _VINTAGE_PRIOR)
    mean = np.maximum(at_risk * prior, 1e-3)
    return float(((seen * np.log(mean) - mean) * in_life).sum()), hazard, level


def _credible(actual: Floats, expected: Floats, prior: float) -> Floats:
    """Return actual over expected, shrunk towards 1 and scaled to a mean of 1."""
    ratio = (actual + prior) / (expected + prior)
    return ratio / np.average(ratio, weights=expected + 1e-12)


def _shared_hazard(events: Array, exposure: Array, rising: bool) -> Floats:
    """Smooth a hazard by pooling ages, and carry it on past the last age seen.

    It goes on at its latest level, or along a clear trend that shortens the loans' lives.
    """
    total, later = events.sum(), np.cumsum(events[::-1])[::-1]
    last_pool = max(_MIN_POOL, _LAST_POOL_SHARE * total)
    size = max(_MIN_POOL, total / _MAX_POOLS)
    pool = np.where(later < last_pool, 0, 1 + (later - last_pool) // size).astype(np.int64)
    # The age that fills the last pool belongs to it, and ages before the first event stand alone.
    pool = np.r_[pool[1:], 0]
    pool[: np.argmax(events > 0)] = pool.max() + 1
    hazard = (np.bincount(pool, events) / np.maximum(np.bincount(pool, exposure), 1e-12))[pool]

    axis = np.arange(len(events))
    recent = axis >= np.argmax(later <= max(total / 2, min(total, 2 * _MIN_POOL)))
    slope, z = _log_linear_trend(axis[recent], events[recent], exposure[recent])
    if (z if rising else -z) > _TREND_Z:
        ending = pool == 0
        trend = np.exp(np.clip(slope * (axis - axis[ending][0]), -50, np.log(_MAX_RISE)))
        hazard[ending] = trend[ending] * events[ending].sum() / (exposure * trend)[ending].sum()
    return hazard


def _log_linear_trend(axis: Array, events: Floats, exposure: Floats) -> tuple[float, float]:
    """Return a Poisson regression's slope, by one scoring step from 0, and its z statistic."""
    if not exposure.any():
        return 0.0, 0.0
    centred = axis - np.average(axis, weights=exposure)
    information = events.sum() * np.average(centred**2, weights=exposure)
    if information <= 0:
        return 0.0, 0.0
    score = float(events @ centred)
    return score / information, score / np.sqrt(information)
