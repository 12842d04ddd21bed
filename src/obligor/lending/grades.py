"""The master scale: fitted so that default rates rise, or supplied."""

from collections.abc import Mapping
from string import ascii_uppercase

import numpy as np
from scipy.special import ndtr

from obligor.base.arrays import Floats
from obligor.lending.policy import Grades
from obligor.lending.scored import Scored

# The outer edges lie this many standard deviations out, leaving 8% of loans beyond each.
_OUTER_EDGE = 1.4
_DIGITS = 3


def fit_grades(train: Scored, count: int) -> Grades:
    """Cut up to ``count`` grades, then join neighbours until the observed default rate rises.

    The middle grades hold the most loans, which makes the steps in log-odds about equal.
    """
    probability, defaulted, weights = train.probability, train.defaulted, train.weights
    shares = (
        ndtr(np.linspace(-_OUTER_EDGE, _OUTER_EDGE, count - 1)) if count > 2 else np.array([0.5])
    )
    edges = edges_at(probability, shares, train.sample_weights, _DIGITS)
    edges = edges[edges <= probability.max()]
    while len(edges):
        grade = np.searchsorted(edges, probability, side="right")
        mass = np.bincount(grade, weights, minlength=len(edges) + 1)
        bads = np.bincount(grade, weights * defaulted, minlength=len(edges) + 1)
        with np.errstate(invalid="ignore"):
            steps = np.nan_to_num(np.diff(bads / mass), nan=-1.0)
        if steps.min() > 1e-12:
            break
        edges = np.delete(edges, steps.argmin())
    names = tuple(ascii_uppercase[: len(edges) + 1])
    return _with_shares(names, edges, probability, train.sample_weights)


def supplied_grades(bounds: Mapping[str, float], probability: Floats, weights: Floats) -> Grades:
    """Make a scale from each grade's upper probability."""
    names = tuple(sorted(bounds, key=bounds.__getitem__))
    edges = np.array([bounds[name] for name in names[:-1]])
    return _with_shares(names, edges, probability, weights)


def edges_at(probability: Floats, shares: Floats, weights: Floats, digits: int) -> Floats:
    """Return round probabilities with at least each of ``shares`` of the loans below them."""
    quantiles = np.quantile(probability, shares - 1e-9, weights=weights, method="inverted_cdf")
    values = np.maximum(quantiles, 1e-12)
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(values)))
    return np.unique(np.minimum((np.floor(values * scale + 1e-6) + 1) / scale, 1))


def _with_shares(
    names: tuple[str, ...], edges: Floats, probability: Floats, weights: Floats
) -> Grades:
    scale = Grades(names=names, edges=tuple(edges))
    mass = np.bincount(scale.positions(probability), weights, minlength=len(names))
    return Grades(names=names, edges=scale.edges, shares=tuple(mass / mass.sum()))
