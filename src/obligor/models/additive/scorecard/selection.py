"""Choosing a scorecard's columns, and how much each one's evidence counts.

The model is a logistic regression on weights of evidence. No coefficient may turn a column's
evidence round, and each pays for its column's freedom, which shrinks it by what bins learnt on
these same loans overstate: alone, a column with chi-square c and freedom f gets 1 - f / c.
"""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.features.binning.binner import Binning
from obligor.models.additive.scorecard.newton import NO_FLOOR, Penalty, minimise
from obligor.stats.odds import expit, logit

# A wide tape's columns are tried a batch at a time, those that best explain what is missed first.
_BATCH, _MOST_BATCHES = 40, 3
# A column stays if it adds this share of the chi-square of the whole card.
_LEAST_SHARE = 0.0003
# What the evidence of a column that must be in the card counts for, at least.
LEAST_COEFFICIENT = 0.1
RIDGE = 3.0


@dataclass(frozen=True)
class Candidate:
    """A binned column with each training loan's bin. A ``required`` one is always chosen."""

    binning: Binning
    positions: Array
    required: bool = False

    @property
    def price(self) -> float:
        """What each unit of its coefficient costs in log-likelihood."""
        return 0.0 if self.required else self.binning.freedom


@dataclass(frozen=True)
class Regression:
    """Log-odds of default are ``intercept`` less each coefficient times its weight of evidence."""

    intercept: float
    coefficients: dict[str, float]


class Selection:
    """Searches ``candidates`` for a short list. ``weights`` add up to the number of loans."""

    def __init__(self, candidates: dict[str, Candidate], outcome: Array, weights: Floats) -> None:
        self.candidates = candidates
        self.outcome = outcome
        self.weights = weights
        self.average = float(logit(np.average(outcome, weights=weights)))
        self.required = [name for name, candidate in candidates.items() if candidate.required]

    def best(self, most: int) -> Regression:
        """Return the regression on at most ``most`` columns, and on one at least."""
        fit = Regression(self.average, {})
        log_odds = np.full(len(self.outcome), self.average)
        promise = first_promise = self._promise(list(self.candidates), log_odds)
        for _ in range(_MOST_BATCHES):
            ranked = sorted(promise, key=promise.__getitem__, reverse=True)
            batch = [name for name in ranked[: max(_BATCH, most)] if promise[name] > 0]
            if not batch and not self.required:
                break
            names = list(dict.fromkeys([*self.required, *fit.coefficients, *batch]))
            fit, log_odds, curvature = self._regress(names, fit)
            kept = self._pruned(fit, curvature, most)
            if kept != names:
                fit, log_odds, _ = self._regress(kept, fit)
            promise = self._promise([name for name in promise if name not in names], log_odds)
        if not fit.coefficients:
            self.required = [max(first_promise, key=first_promise.__getitem__)]
            return self._regress(self.required, fit)[0]
        return fit

    def _promise(self, names: list[str], log_odds: Floats) -> dict[str, float]:
        """Return how strongly each column's evidence leans the way of the errors so far."""
        errors = self.weights * (expit(log_odds) - self.outcome)
        promise = {}
        for name in names:
            binning, positions = self.candidates[name].binning, self.candidates[name].positions
            evidence = binning.woe.take(positions)
            spread = np.sqrt(evidence @ evidence + 1)
            promise[name] = float((errors @ evidence - binning.freedom) / spread)
        return promise

    def _regress(self, names: list[str], start: Regression) -> tuple[Regression, Floats, Floats]:
        """Fit on ``names``. Also return the loans' log-odds, and the curvature of the loss."""
        candidates = [self.candidates[name] for name in names]
        design = _Evidence(np.ones((len(names) + 1, len(self.outcome))))
        for row, candidate in zip(design.rows[1:], candidates, strict=True):
            row[:] = (-candidate.binning.woe).take(candidate.positions)
        penalty = Penalty(
            price=np.array([0, *(candidate.price for candidate in candidates)]),
            ridge=np.diag([1e-9, *[RIDGE] * len(names)]),
            floor=np.append(NO_FLOOR, np.isin(names, self.required) * LEAST_COEFFICIENT),
        )
        first = np.array([start.intercept, *(start.coefficients.get(name, 0) for name in names)])
        solution, curvature = minimise(design, self.outcome, self.weights, penalty, first)
        fit = Regression(float(solution[0]), dict(zip(names, solution[1:].tolist(), strict=True)))
        return fit, design.log_odds(solution), curvature

    def _pruned(self, fit: Regression, curvature: Floats, most: int) -> list[str]:
        """Drop the column that would be missed least, until all that are left earn their place."""
        names = np.array(list(fit.coefficients), object)
        coefficients = np.array(list(fit.coefficients.values()))
        used = np.append(True, coefficients > 0)
        covariance = np.linalg.inv(curvature[np.ix_(used, used)])[1:, 1:]
        names, coefficients = names[used[1:]], coefficients[used[1:]]
        whole = coefficients @ np.linalg.solve(covariance, coefficients)
        # The more columns were on offer, the better the best of the useless ones looks.
        least = max(_LEAST_SHARE * whole, 2 * np.log(len(self.candidates) / 20), 0.1)
        while not (required := np.isin(names, self.required)).all():
            worth = np.where(
                required, np.inf, coefficients * abs(coefficients) / covariance.diagonal()
            )
            weakest = int(worth.argmin())
            if len(names) <= most and worth[weakest] >= least:
                break
            pull = covariance[weakest] / covariance[weakest, weakest]
            others = np.arange(len(names)) != weakest
            coefficients = (coefficients - pull * coefficients[weakest])[others]
            covariance = (covariance - np.outer(pull, covariance[weakest]))[np.ix_(others, others)]
            names = names[others]
        return names.tolist()


@dataclass(frozen=True)
class _Evidence:
    """A row of ones, then a row for each column: each loan's evidence of default."""

    rows: Floats

    def log_odds(self, coefficients: Floats) -> Floats:
        return coefficients @ self.rows

    def slope(self, errors: Floats) -> Floats:
        return self.rows @ errors

    def curvature(self, variances: Floats) -> Floats:
        scaled = self.rows * np.sqrt(variances)
        return scaled @ scaled.T
