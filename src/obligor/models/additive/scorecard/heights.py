"""The log-odds of each bin of a scorecard, given all its other columns.

Weights of evidence describe a column on its own. Beside the others, part of that is already known,
and more in some bins than in others. So each bin may depart from its column's multiple of the
evidence, under a penalty, as long as neighbouring bins keep the order that their evidence has.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import block_diag

from obligor.base.arrays import Array, Floats
from obligor.models.additive.scorecard.candidates import Candidate, never_bins
from obligor.models.additive.scorecard.selection import MIN_COEFFICIENT, RIDGE, Regression
from obligor.stats.logistic import Penalty, fit_logistic

# One over the variance of a bin's departure, in log-odds.
_DEPARTURE_RIDGE = 30.0


def fit_heights(
    chosen: dict[str, Candidate], start: Regression, outcome: Array, weights: Floats
) -> tuple[float, dict[str, Floats]]:
    """Return the intercept, and for each column the log-odds of default of each bin."""
    columns = [_column(chosen[name], start.coefficients[name], weights) for name in chosen]
    bases, penalties, firsts = zip(*columns, strict=True)
    penalty = Penalty(
        linear=np.hstack([[0], *(own.linear for own in penalties)]),
        ridge=block_diag(1e-9, *(own.ridge for own in penalties)),
        lower=np.concatenate([[-np.inf], *(own.lower for own in penalties)]),
    )
    # The intercept is a column with one bin.
    positions = [np.zeros(len(outcome), np.uint16), *(own.positions for own in chosen.values())]
    design = _BinDesign(positions, [np.ones((1, 1)), *bases])
    first = np.concatenate([[start.intercept], *firsts])
    intercept, *heights = design.heights(fit_logistic(design, outcome, weights, penalty, first)[0])
    return intercept.item(), dict(zip(chosen, heights, strict=True))


def _column(
    candidate: Candidate, coefficient: float, weights: Floats
) -> tuple[Floats, Penalty, Array]:
    """Return the matrix that turns a column's coefficients into heights, their penalty and start.

    An ordered bin's coefficient is its step from the bin before, in its evidence's direction.
    That of a bin that means "never" is its step down from the last ordered bin.
    """
    risk, ordered = -candidate.binning.woe, candidate.binning.ordered_bins
    steps = np.diff(risk[:ordered])
    basis = np.eye(len(risk))
    basis[:ordered, :ordered] = np.tri(ordered) * np.append(1, np.where(steps < 0, -1, 1))[:ordered]
    lower = np.full(len(risk), -np.inf)
    lower[1:ordered] = min(coefficient, MIN_COEFFICIENT) * abs(steps)
    for place in never_bins(candidate.binning, candidate.direction):
        basis[place] = basis[ordered - 1] - basis[place]
        lower[place] = 0
    first = np.linalg.solve(basis, coefficient * risk)
    # The multiple of the evidence that is nearest to the heights, and what is left of them.
    spread = np.bincount(candidate.positions, weights, len(risk)) * risk
    multiple = spread @ basis / (spread @ risk + 1e-6)
    departure = basis - np.outer(risk, multiple)
    ridge = _DEPARTURE_RIDGE * departure.T @ departure + RIDGE * np.outer(multiple, multiple)
    return basis, Penalty(ridge, lower, candidate.penalty * multiple), first


class _BinDesign:
    """An indicator for each bin of each column, held as each loan's bin numbers."""

    def __init__(self, positions: list[Array], bases: list[Floats]) -> None:
        self._columns = list(zip(positions, map(len, bases), strict=True))
        self._ends = np.cumsum([len(basis) for basis in bases])
        self._basis = block_diag(*bases)

    def heights(self, coefficients: Floats) -> list[Floats]:
        return np.split(self._basis @ coefficients, self._ends[:-1])

    def log_odds(self, coefficients: Floats) -> Floats:
        total = np.zeros(len(self._columns[0][0]))
        for heights, (positions, _) in zip(self.heights(coefficients), self._columns, strict=True):
            total += heights.take(positions)
        return total

    def gradient(self, residuals: Floats) -> Floats:
        totals = [np.bincount(positions, residuals, bins) for positions, bins in self._columns]
        return np.concatenate(totals) @ self._basis

    def hessian(self, variances: Floats) -> Floats:
        table = np.zeros(self._basis.shape)
        columns = list(zip(self._columns, self._ends, strict=True))
        for ((rows, height), bottom), ((places, width), right) in combinations_with_replacement(
            columns, 2
        ):
            cells = np.bincount(rows * width + places, variances, height * width)
            table[bottom - height : bottom, right - width : right] = cells.reshape(height, width)
        return self._basis.T @ (np.triu(table) + np.triu(table, 1).T) @ self._basis
