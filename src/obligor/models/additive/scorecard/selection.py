"""Choosing a scorecard's columns, and how much each one's evidence counts.

The model is a logistic regression on weights of evidence, with no coefficient below zero. Each has
an L1 penalty of its column's degrees of freedom, which undoes the optimism of bins learnt on these
same loans: alone, a column with chi-square c and f degrees of freedom gets 1 - f / c.
"""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.models.additive.scorecard.candidates import Candidate
from obligor.stats.logistic import DenseDesign, Penalty, fit_logistic
from obligor.stats.odds import expit, logit

# A wide tape's columns are tried a batch at a time, highest score statistic first.
_BATCH, _MAX_BATCHES = 40, 3
# A column stays if it adds this share of the whole card's chi-square, and this much at least.
_MIN_SHARE, _MIN_WALD = 0.0003, 1.0
# What the evidence of a column that must be in the card counts for, at least.
MIN_COEFFICIENT = 0.1
RIDGE = 3.0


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

    def best(self, max_columns: int, offered: int) -> Regression:
        """Return the regression on one to ``max_columns`` columns, of ``offered`` at the start."""
        fit = Regression(self.average, {})
        log_odds = np.full(len(self.outcome), self.average)
        scores = first_scores = self._score_statistics(list(self.candidates), log_odds)
        for _ in range(_MAX_BATCHES):
            ranked = sorted(scores, key=scores.__getitem__, reverse=True)
            batch = [name for name in ranked[: max(_BATCH, max_columns)] if scores[name] > 0]
            if not batch and not self.required:
                break
            names = list(dict.fromkeys([*self.required, *fit.coefficients, *batch]))
            fit, log_odds, hessian = self._regress(names, fit)
            kept = self._pruned(fit, hessian, max_columns, offered)
            if kept != names:
                fit, log_odds, _ = self._regress(kept, fit)
            scores = self._score_statistics(
                [name for name in scores if name not in names], log_odds
            )
        if not fit.coefficients:
            self.required = [max(first_scores, key=first_scores.__getitem__)]
            return self._regress(self.required, fit)[0]
        return fit

    def _score_statistics(self, names: list[str], log_odds: Floats) -> dict[str, float]:
        """Return each column's score statistic against the residuals so far."""
        errors = self.weights * (expit(log_odds) - self.outcome)
        scores = {}
        for name in names:
            binning, positions = self.candidates[name].binning, self.candidates[name].positions
            evidence = binning.woe.take(positions)
            spread = np.sqrt(evidence @ evidence + 1)
            scores[name] = float((errors @ evidence - binning.freedom) / spread)
        return scores

    def _regress(self, names: list[str], start: Regression) -> tuple[Regression, Floats, Floats]:
        """Fit on ``names``. Also return the loans' log-odds, and the Hessian of the loss."""
        candidates = [self.candidates[name] for name in names]
        design = DenseDesign(np.ones((len(names) + 1, len(self.outcome)), np.float32))
        for row, candidate in zip(design.rows[1:], candidates, strict=True):
            row[:] = (-candidate.binning.woe).take(candidate.positions)
        penalty = Penalty(
            linear=np.array([0, *(candidate.penalty for candidate in candidates)]),
            ridge=np.diag([1e-9, *[RIDGE] * len(names)]),
            lower=np.append(-np.inf, np.isin(names, self.required) * MIN_COEFFICIENT),
        )
        first = np.array([start.intercept, *(start.coefficients.get(name, 0) for name in names)])
        solution, hessian = fit_logistic(design, self.outcome, self.weights, penalty, first)
        fit = Regression(float(solution[0]), dict(zip(names, solution[1:].tolist(), strict=True)))
        return fit, design.log_odds(solution), hessian

    def _pruned(
        self, fit: Regression, hessian: Floats, max_columns: int, offered: int
    ) -> list[str]:
        """Eliminate columns backwards by their Wald statistics."""
        names = np.array(list(fit.coefficients), object)
        coefficients = np.array(list(fit.coefficients.values()))
        used = np.append(True, coefficients > 0)
        covariance = np.linalg.inv(hessian[np.ix_(used, used)])[1:, 1:]
        names, coefficients = names[used[1:]], coefficients[used[1:]]
        whole = coefficients @ np.linalg.solve(covariance, coefficients)
        # The more columns were on offer, the better the best of the useless ones looks.
        threshold = max(_MIN_SHARE * whole, 2 * np.log(offered / 20), _MIN_WALD)
        while not (required := np.isin(names, self.required)).all():
            wald = np.where(
                required, np.inf, coefficients * abs(coefficients) / covariance.diagonal()
            )
            weakest = int(wald.argmin())
            if len(names) <= max_columns and wald[weakest] >= threshold:
                break
            regression = covariance[weakest] / covariance[weakest, weakest]
            others = np.arange(len(names)) != weakest
            coefficients = (coefficients - regression * coefficients[weakest])[others]
            covariance = (covariance - np.outer(regression, covariance[weakest]))[
                np.ix_(others, others)
            ]
            names = names[others]
        return names.tolist()
