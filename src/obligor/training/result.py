"""All that a training run finds, as data."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from obligor.base.settings import TrainingSettings
from obligor.checks.audit import Audit
from obligor.evaluation.comparison import Comparison
from obligor.loans.book import LoanBook
from obligor.loans.curves import Curves
from obligor.loans.panel.book import PanelBook
from obligor.losses.backtest import LossBacktest
from obligor.scoring.model import Model
from obligor.training.calibration import Calibration
from obligor.training.details import FitDetails, Scorecard
from obligor.training.directions import DirectionReview
from obligor.training.rewinding import Rewound
from obligor.training.split import Split
from obligor.training.testing import Baseline, HeldOut
from obligor.validation.review import LendingReview


@dataclass(frozen=True, repr=False)
class Training:
    """A tested model and the evidence for it.

    Attributes
    ----------
    settings : TrainingSettings
        As resolved, so that they repeat the run.
    comparison : Comparison
        Every model on the training folds. ``fold_baseline`` is the lender's grade on those folds.
    choice : str
        Why the champion was chosen.
    test : HeldOut
        The champion on the test loans.
    rewound : Rewound or None
        The out-of-time check, where the test loans are a share of each vintage.
    loss_backtest : LossBacktest or None
        An earlier book's forecast beside its losses, where the tape has dates and losses.
    vintage_curves : DataFrame or None
        Each vintage's default rate by month: observed, fitted and forecast.
    segments : DataFrame or None
        Readable rules for groups of hardship plans.
    """

    model: Model
    settings: TrainingSettings
    loans: LoanBook
    audit: Audit
    split: Split
    comparison: Comparison
    fold_baseline: Baseline | None
    details: FitDetails
    choice: str
    directions: DirectionReview
    calibration: Calibration
    test: HeldOut
    rewound: Rewound | None
    loss_backtest: LossBacktest | None
    vintage_curves: pl.DataFrame | None
    lending: LendingReview
    scorecard: Scorecard | None
    segments: pl.DataFrame | None

    @property
    def champion(self) -> str:
        """The name of the model that was tested and saved."""
        return self.model.name

    @property
    def curves(self) -> Curves | None:
        """Default and prepayment by age and term, if the tape dates its defaults."""
        return self.calibration.scored.loans.curves

    @property
    def scorecard_cost(self) -> float | None:
        """The champion's AUC on the folds less the scorecard's, if both were compared."""
        aucs = dict(self.comparison.table.select("model", "auc").iter_rows())
        return aucs[self.champion] - aucs["scorecard"] if "scorecard" in aucs else None

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        curves, losses = self.curves, self.model.policy.losses
        return {
            "tape": self.loans.tape.name,
            "simulated": self.model.simulated,
            "biased": self.loans.outcome.biased,
            "outcome": self.loans.outcome.model_dump()
            | {"description": self.loans.outcome.description},
            "champion": self.champion,
            "champion_columns": list(self.model.columns),
            "refitted": self.model.refitted,
            "split": self.split.to_dict(),
            "test": self.test.metrics,
            "baseline": self.test.baseline and self.test.baseline.to_dict(),
            "out_of_time": self.rewound and self.rewound.to_dict(),
            "panel": self.loans.to_dict() if isinstance(self.loans, PanelBook) else None,
            "losses": losses and losses.to_dict(),
            "loss_backtest": self.loss_backtest and self.loss_backtest.to_dict(),
            "curves": curves
            and {
                "extrapolated_share": curves.extrapolated_share(self.model.outcome.months),
                "by_age": curves.table().to_dicts(),
            },
            "baseline_on_folds": self.fold_baseline and self.fold_baseline.to_dict(),
            "models": {
                row.pop("model"): row for row in self.comparison.table.iter_rows(named=True)
            },
            "failed_models": self.comparison.errors,
            "friedman_p": self.comparison.friedman_p,
            "notes": self.details.notes,
            "tuned_parameters": self.details.tuned.to_dicts(),
            "directions": self.directions.to_dict(),
            "ratios": self.details.ratios,
            "calibration": {
                "intercept": self.calibration.intercept,
                "slope": self.calibration.slope,
            },
            "bands": self.test.bands.to_dicts(),
            "scorecard_cost": self.scorecard_cost,
            "scorecard": self.scorecard and self.scorecard.points.to_dicts(),
            "scorecard_details": self.scorecard and self.scorecard.details(),
            "leak_impact": self.audit.impact.table.to_dicts(),
            "segments": None if self.segments is None else self.segments.to_dicts(),
            "lending": self.lending.to_dict(),
            "audit": self.audit.to_dict() | {"open_statuses": self.loans.open_statuses},
        }
