"""How a network is trained, and when its training stops."""

import math
from typing import Literal

from pydantic import Field

from obligor.base.record import Record
from obligor.predictors.network.layers import Initialiser

MIN_RATE = 1e-6


class Schedule(Record):
    """The checked training parameters of ``NetworkClassifier``, which describes them."""

    optimiser: Literal["adam", "sgd"]
    learning_rate: float = Field(gt=0)
    momentum: float = Field(ge=0, lt=1)
    l2: float = Field(ge=0)
    epochs: int = Field(ge=0)
    batch_size: int | None = Field(ge=1, le=65_536)
    class_weight: Literal["balanced"] | None
    validation_share: float = Field(ge=0, lt=1)
    monitor: Literal["auc", "loss"]
    patience: int | None = Field(ge=1)
    halve_after: int | None = Field(ge=1)
    initialiser: Initialiser

    def batch_for(self, loans: int) -> int:
        """Return the batch size: larger tapes give enough steps with larger, quicker batches."""
        return self.batch_size or (32 if loans < 10_000 else 128 if loans < 200_000 else 512)


class Plateau:
    """Follows the validation score from epoch to epoch, and sets the rate by it."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._best = -math.inf
        self.flat_epochs = 0
        self.rate = schedule.learning_rate

    @property
    def exhausted(self) -> bool:
        return self.flat_epochs == self._schedule.patience

    def record(self, auc: float, loss: float) -> None:
        """Take in an epoch's validation figures."""
        score = auc if self._schedule.monitor == "auc" else -loss
        if score > self._best:
            self._best, self.flat_epochs = score, 0
            return
        self.flat_epochs += 1
        if self._schedule.halve_after and self.flat_epochs % self._schedule.halve_after == 0:
            self.rate = max(self.rate / 2, min(self.rate, MIN_RATE))
