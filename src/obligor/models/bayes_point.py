"""The Bayes point machine, fitted by expectation propagation (Minka 2001)."""

from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.special import log_ndtr

from obligor.base.arrays import Array, Floats
from obligor.models.margin import MarginClassifier, row_variances, weighted_products
from obligor.predictors.margin import Link, Margin, packed

# The bias has a wide prior of its own, so that a low default rate is not pulled towards a half.
BIAS_VARIANCE = 25.0
# All loans' sites move at once, so each goes only part of the way.
_DAMPING = 0.8
# Passes end when no weight moves by this many of its posterior standard deviations.
_TOLERANCE = 1e-3


class BayesPointMachine(MarginClassifier):
    """A linear probit classifier at the mean of its Gaussian posterior.

    Each loan's likelihood is stood in for by a Gaussian *site* along its own margin. A pass
    takes each site out of the posterior, puts the true likelihood in, and resets the site to
    match the mean and variance that result.

    Parameters
    ----------
    prior_variance : float
        The variance of each column's weight before any loan is seen.
    passes : int
        The most passes to make.

    Attributes
    ----------
    mean_, covariance_ : ndarray
        The posterior of the weights, with the bias last.
    n_iter_ : int
        The passes made.
    """

    def __init__(self, prior_variance: PositiveFloat = 1.0, *, passes: PositiveInt = 30) -> None:
        self.prior_variance = prior_variance
        self.passes = passes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the posterior. A loan of weight 2 counts as two loans."""
        matrix, outcome, weights = self._training_rows(X, y, sample_weight)
        signed = np.column_stack([matrix, np.ones(len(matrix))])
        signed *= (2.0 * outcome - 1)[:, None]
        prior = np.append(np.full(matrix.shape[1], self.prior_variance), BIAS_VARIANCE)
        # A loan lighter than 1 is one site, and a heavier one is that many copies of a site.
        own_share = np.minimum(weights, 1)
        # Sites start as the likelihood's curvature and slope at a margin of zero.
        sites = np.array([[2 / np.pi], [np.sqrt(2 / np.pi)]]) * np.ones(len(signed))
        mean, covariance = _posterior(signed, weights * sites, prior)
        self.n_iter_, moved = 0, np.inf
        while self.n_iter_ < self.passes and moved > _TOLERANCE:
            variances = row_variances(signed, covariance)
            sites += _DAMPING * (_matched(signed @ mean, variances, own_share * sites) - sites)
            earlier, (mean, covariance) = mean, _posterior(signed, weights * sites, prior)
            moved = np.max(np.abs(mean - earlier) / np.sqrt(np.diag(covariance)))
            self.n_iter_ += 1
        self.mean_, self.covariance_ = mean, covariance
        self.margin_ = Margin(
            weights=packed(mean[:-1]), intercept=mean[-1], link=Link(name="probit")
        )
        return self


def _posterior(signed: Floats, sites: Floats, prior: Floats) -> tuple[Array, Array]:
    """Multiply the prior by the sites, given as rows of precision and of precision times mean."""
    covariance = np.linalg.inv(weighted_products(signed, sites[0]) + np.diag(1 / prior))
    return covariance @ (sites[1] @ signed), covariance


def _matched(means: Floats, variances: Floats, sites: Floats) -> Floats:
    """Return the sites that give each margin the moments that its true likelihood would."""
    left = np.maximum(1 - variances * sites[0], 1e-12)
    cavity_variance, cavity_mean = variances / left, (means - variances * sites[1]) / left
    spread = np.sqrt(1 + cavity_variance)
    z = cavity_mean / spread
    hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
    curvature = np.clip(hazard * (z + hazard), 0, 1)
    precision = curvature / (1 + cavity_variance * (1 - curvature))
    matched_mean = cavity_mean + cavity_variance * hazard / spread
    return np.stack([precision, precision * matched_mean + hazard / spread])
