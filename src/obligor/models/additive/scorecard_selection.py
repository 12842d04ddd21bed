"""Choosing a scorecard's columns, and how much each one's evidence counts.

The model is a logistic regression on weights of evidence. No coefficient may turn a column's
evidence round, and each pays for its column's freedom, which shrinks it by what bins learnt on
these same loans overstate: alone, a column with chi-square c and freedom f gets 1 - f / c.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from obligor.base.arrays import Array, Floats
from obligor.features.binning_columns import Binning
from obligor.stats.odds import expit, logit

# A wide tape's columns are tried a batch at a time, those that best explain what is missed first.
_BATCH, _MOST_BATCHES = 40, 3
# A column stays if it adds this share of the chi-square of the whole card.
_LEAST_SHARE = 0.001
_LEAST_REQUIRED_COEFFICIENT = 0.1
_RIDGE = 2.0
_MOST_STEPS, _TOLERANCE = 30, 0.01


@dataclass(frozen=True)
class Candidate:
    """A binned column with each training loan's bin. A ``required`` one is always chosen."""

    binning: Binning
    positions: Array
    required: bool = False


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
        design = np.ones((len(names) + 1, len(self.outcome)))
        for row, name in enumerate(names, start=1):
            (-self.candidates[name].binning.woe).take(
                self.candidates[name].positions, out=design[row]
            )
        required = np.isin(names, self.required)
        freedom = [self.candidates[name].binning.freedom for name in names]
        price = np.append(0, np.where(required, 0, freedom))
        # The intercept's floor is out of reach, and only there so that one solver serves all.
        floor = np.append(-100, required * _LEAST_REQUIRED_COEFFICIENT)
        first = [start.intercept, *(start.coefficients.get(name, 0) for name in names)]
        solution, curvature = _newton(
            design, self.outcome, self.weights, np.maximum(first, floor), floor, price
        )
        fit = Regression(float(solution[0]), dict(zip(names, solution[1:].tolist(), strict=True)))
        return fit, solution @ design, curvature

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


def _newton(
    design: Floats, outcome: Array, weights: Floats, start: Floats, floor: Floats, price: Floats
) -> tuple[Floats, Floats]:
    """Minimise log loss plus ``price`` for each unit of coefficient, with none below ``floor``."""
    ridge = np.append(1e-9, np.full(len(start) - 1, _RIDGE))

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = coefficients @ design
        surprise = np.log1p(np.exp(-abs(log_odds))) + np.maximum(log_odds, 0) - outcome * log_odds
        return weights @ surprise + (price + ridge * coefficients / 2) @ coefficients, log_odds

    current = start
    lowest, log_odds = loss(current)
    for _ in range(_MOST_STEPS):
        probability = expit(log_odds)
        slope = design @ (weights * (probability - outcome)) + price + ridge * current
        scaled = design * np.sqrt(weights * probability * (1 - probability))
        curvature = scaled @ scaled.T + np.diag(ridge)
        root = cholesky(curvature)
        target = root @ (current - floor) - solve_triangular(root, slope, trans="T")
        step = floor + nnls(root, target)[0] - current
        if -(slope @ step) < _TOLERANCE:
            return current + step, curvature
        while (trial := loss(current + step))[0] > lowest:
            step /= 2
        current, (lowest, log_odds) = current + step, trial
    return current, curvature
