"""Calibrating a model, and its default curves, on its out-of-fold results."""

from dataclasses import dataclass, replace

import numpy as np

from obligor.base.arrays import Floats
from obligor.evaluation.runs import ModelRun
from obligor.lending.scored import Scored
from obligor.loans.book import LoanBook
from obligor.stats.calibration import shift_to_rate, slope_and_intercept
from obligor.stats.odds import expit

# A model that has learnt nothing is shrunk towards the base rate, but its ranking is not reversed.
MIN_SLOPE, MAX_SLOPE = 0.01, 5.0
# On a live book the line and the curves depend on each other, and settle in a few rounds.
_ROUNDS = 3


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: an intercept and a slope, fitted to a model's out-of-fold log-odds.

    ``scored`` holds the training loans that the folds scored, with the calibrated curves and those
    probabilities.
    """

    intercept: float
    slope: float
    scored: Scored


def calibrate(
    model_run: ModelRun, training: LoanBook, offset: Floats, anchor_rate: float | None
) -> Calibration:
    """Fit the line so that the defaults expected by now are those seen, or to the anchor rate.

    ``offset`` is the part of each loan's log-odds that is known beforehand, and is not rescaled.
    """
    positions, raw_log_odds = model_run.out_of_fold()
    loans = training if len(positions) == len(training) else training.take(positions)
    outcome, weights, offset = loans.defaulted, loans.sample_weights, offset[positions]
    observed_rate = float(np.average(outcome, weights=weights))
    for _ in range(_ROUNDS if loans.is_live else 1):
        slope, _ = slope_and_intercept(outcome, raw_log_odds, offset_weights(loans, offset))
        slope = float(np.clip(slope, MIN_SLOPE, MAX_SLOPE))
        log_odds = slope * raw_log_odds + offset
        intercept = shift_to_rate(log_odds + np.log(loans.maturity), observed_rate, weights)
        if loans.curves is not None:
            term, months = loans.histories.term, loans.outcome.months
            loans = replace(
                loans, curves=loans.curves.matched_to(intercept + log_odds, term, months)
            )
    if anchor_rate:
        intercept = shift_to_rate(log_odds, anchor_rate, weights)
    return Calibration(intercept, slope, Scored(loans, expit(intercept + log_odds)))


def offset_weights(loans: LoanBook, offset: Floats) -> Floats | None:
    """Return the weights under which a classifier learns the log-odds less ``offset``."""
    if loans.weights is None:
        return None
    return loans.weights * np.where(loans.defaulted, 1.0, np.exp(offset))
