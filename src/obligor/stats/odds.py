"""Probability, log-odds and points: three scales of one risk."""

import math

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record

# Keeps the log-odds of a tree's pure leaf finite.
MIN_PROBABILITY = 1e-12


def logit(probability: ArrayLike) -> Floats:
    """Return the log-odds of default."""
    bounded = np.clip(np.asarray(probability, float), MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.log(bounded) - np.log1p(-bounded)


def expit(log_odds: ArrayLike) -> Floats:
    """Return the probability of default. Written out so that scoring need not load SciPy."""
    return 1 / (1 + np.exp(-np.maximum(np.asarray(log_odds, float), -700)))


class PointsScale(Record):
    """Points = offset - factor * log-odds of default (Siddiqi 2006). More points are safer.

    >>> PointsScale(base_points=600, base_odds=50, pdo=20).points(logit([1 / 51, 1 / 101]))
    array([600, 620])
    """

    base_points: float = 600
    base_odds: float = Field(default=50, gt=0)
    pdo: float = Field(default=20, gt=0)

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base_points - self.factor * math.log(self.base_odds)

    def points(self, log_odds: ArrayLike) -> Array:
        """Return whole points. Halves round up, as in every export."""
        exact = self.offset - self.factor * np.asarray(log_odds, float)
        return np.floor(exact + 0.5).astype(np.int64)

    def probability(self, points: ArrayLike) -> Floats:
        """Return the default probability that a score stands for."""
        return expit((self.offset - np.asarray(points, float)) / self.factor)

    def lowest_points_below(self, probability: float) -> int:
        """Return the lowest whole score whose default probability is below ``probability``."""
        return math.floor(self.offset - self.factor * logit(probability)) + 1


def scale_odds(probability: Floats, ratio: Floats) -> Floats:
    """Return the probability whose odds are ``ratio`` times as great."""
    return probability * ratio / (1 + probability * (ratio - 1))
