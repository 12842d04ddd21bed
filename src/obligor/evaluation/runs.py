"""What the runner gives back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.models.pipeline import RiskPipeline
from obligor.stats.odds import expit


@dataclass(frozen=True)
class FoldResult:
    """One model's log-odds for the rows at ``test``, and what the observer noted of it."""

    test: Array
    log_odds: Floats
    seconds: float = 0.0
    observed: dict[str, Any] = field(default_factory=dict)

    @property
    def probability(self) -> Floats:
        return expit(self.log_odds)


@dataclass(frozen=True)
class ModelRun:
    """One model's results on every fold, or the ``error`` that stopped it.

    ``fitted`` is the model on all the rows, where making the results also made that.
    """

    folds: list[FoldResult]
    error: str | None = None
    fitted: RiskPipeline | None = None

    @property
    def seconds(self) -> float:
        return sum(fold.seconds for fold in self.folds)

    def out_of_fold(self) -> tuple[Array, Floats]:
        """Return the positions that were scored, and each one's log-odds, averaged over repeats."""
        tested = np.concatenate([fold.test for fold in self.folds])
        times = np.bincount(tested)
        total = np.bincount(tested, np.concatenate([fold.log_odds for fold in self.folds]))
        positions = np.flatnonzero(times)
        return positions, total[positions] / times[positions]
