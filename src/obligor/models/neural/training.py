"""The one training loop, for every network."""

from typing import NamedTuple

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.base.errors import InputError, require_extra
from obligor.models.neural.schedule import Plateau, Schedule
from obligor.predictors.network.architecture import Architecture
from obligor.predictors.network.layers import Weights
from obligor.stats.discrimination import auc
from obligor.stats.odds import logit

_METRICS = ("loss", "accuracy", "auc")
_HISTORY = {"epoch": pl.Int64, "learning_rate": pl.Float64} | {
    f"{part}_{figure}": pl.Float64 for part in ("train", "validation") for figure in _METRICS
}


class Trained(NamedTuple):
    """The weights that were kept, the epoch that gave them, and the learning curves."""

    weights: list[Weights]
    epoch: int
    history: pl.DataFrame


def train(
    architecture: Architecture,
    schedule: Schedule,
    training: Dataset,
    validation: Dataset | None,
    random: np.random.Generator,
) -> Trained:
    """Train a network. With ``validation`` and patience it keeps its best epoch, else its last."""
    require_extra("jax", "neural", "Training a network")
    from obligor.models.neural.descent import Descent

    rate = 0.5 if schedule.class_weight == "balanced" else training.rate
    weights = architecture.initial_weights(schedule.initialiser, random)
    weights[-1]["bias"][-1] = logit(rate)  # so that no epoch is spent learning the default rate
    descent = Descent(architecture, weights, schedule, random)
    loss_weights = _weights_at(training, rate)
    batch, plateau = schedule.batch_for(len(loss_weights)), Plateau(schedule)
    history, kept_epoch = [], 0
    for epoch in range(1, schedule.epochs + 1):
        log_odds = descent.epoch(
            training.inputs, training.outcomes, loss_weights, batch, plateau.rate
        )
        _check_finite(log_odds, descent.weights)
        row = {"epoch": epoch, "learning_rate": plateau.rate}
        row |= _metrics(training, "train", log_odds, rate)
        if validation is not None:
            # At the training default rate, or resampling would read as a poor fit.
            log_odds = descent.log_odds(validation.inputs)
            row |= _metrics(validation, "validation", log_odds, rate)
            plateau.record(row["validation_auc"], row["validation_loss"])
        history.append(row)
        if schedule.patience is None or plateau.flat_epochs == 0:
            weights, kept_epoch = descent.weights, epoch
        if plateau.exhausted:
            break
    return Trained(weights, kept_epoch, pl.DataFrame(history, schema=_HISTORY))


def _weights_at(loans: Dataset, rate: float) -> Floats:
    """Return weights that average 1 among good loans and make the default rate ``rate``."""
    default_weight = np.exp(logit(rate) - logit(loans.rate))
    relative = loans.row_weights / loans.row_weights[loans.outcomes == 0].mean()
    return np.where(loans.outcomes == 1, default_weight, 1) * relative


def _metrics(loans: Dataset, part: str, log_odds: Array, rate: float) -> dict[str, float]:
    """Return the loss as it would be at the default rate ``rate``, the accuracy and the AUC."""
    losses = np.logaddexp(0, np.where(loans.outcomes == 1, -log_odds, log_odds))
    right = (log_odds > 0) == loans.outcomes
    return {
        f"{part}_loss": float(np.average(losses, weights=_weights_at(loans, rate))),
        f"{part}_accuracy": float(np.average(right, weights=loans.weights)),
        f"{part}_auc": auc(loans.outcomes, log_odds, loans.weights),
    }


def _check_finite(log_odds: Array, weights: list[Weights]) -> None:
    arrays = [log_odds, *(array for layer in weights for array in layer.values())]
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError(
            "The network's training diverged. Scale the columns, or lower learning_rate."
        )
