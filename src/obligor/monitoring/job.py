"""Checking a saved model on newer loans, in memory that does not grow with the tape."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.base.errors import InputError
from obligor.base.progress import stage
from obligor.base.settings.monitoring import MonitorSettings
from obligor.loans.vintages import vintage_labels
from obligor.monitoring.drift import DriftCounter
from obligor.monitoring.outcomes import Matured, OutcomeCounter
from obligor.monitoring.reading import counted_batches, plan_reading
from obligor.reading.ages import model_inputs
from obligor.reading.files.sources import Source, source_name
from obligor.scoring.model import Model
from obligor.stats.odds import expit
from obligor.validation.backtests import CALIBRATION_TESTS, Backtests, auc_columns, run_backtests
from obligor.validation.breakdown import members_by_group
from obligor.validation.drift import Drift

SCORE = "default_probability"


@dataclass(frozen=True, repr=False)
class Monitoring:
    """A model's state on a newer tape.

    Attributes
    ----------
    loans, set_aside
        The loans that were scored, and the rows that were not, by reason.
    score, inputs : Drift
        Of the default probability, and of each of the model's inputs.
    matured : Matured
        Which loans could be back-tested, or why none could.
    backtests : Backtests or None
    vintages : polars.DataFrame or None
        Default rates and AUC of the matured loans, by vintage.
    """

    model: Model
    tape: str
    settings: MonitorSettings
    loans: int
    set_aside: dict[str, int]
    mean_probability: float
    score: Drift
    inputs: Drift
    matured: Matured
    backtests: Backtests | None
    vintages: pl.DataFrame | None

    @property
    def alarms(self) -> list[str]:
        """The alarms that are raised, as ``fail_on`` names them."""
        failed = [] if self.backtests is None else self.backtests.failed
        raised = {
            "drift": self.score.drifted or self.inputs.drifted,
            "score-drift": self.score.drifted,
            "recent-drift": self.score.drifted_lately or self.inputs.drifted_lately,
            "calibration": any(test in failed for test in CALIBRATION_TESTS),
            "auc": "auc_deterioration" in failed,
        }
        return [alarm for alarm, is_raised in raised.items() if is_raised]

    @property
    def failed(self) -> bool:
        """Whether an alarm named by ``fail_on`` is raised."""
        return any({alarm, "any"} & set(self.settings.fail_on) for alarm in self.alarms)

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        return {
            "model": self.model.name,
            "tape": self.tape,
            "loans": self.loans,
            "set_aside": self.set_aside,
            "alarms": self.alarms,
            "failed": self.failed,
            "drifted": self.inputs.drifted,
            "mean_probability": self.mean_probability,
            "score": self.score.to_dict(),
            "inputs": self.inputs.to_dict(),
            "outcomes": {
                "definition": self.model.outcome.description,
                "as_of": self.matured.as_of and self.matured.as_of.isoformat(),
                "set_aside": self.matured.set_aside,
                "open_values": self.matured.open_values,
                "not_tested": self.matured.problem,
                "initial_auc": self.model.test.get("auc"),
            },
            "backtests": self.backtests and self.backtests.to_dict(),
            "vintages": None if self.vintages is None else self.vintages.to_dicts(),
        }


def monitor_model(model: Model, source: Source, settings: MonitorSettings) -> Monitoring:
    """Score a tape batch by batch, and compare it with the model's training and test."""
    reading = plan_reading(model, source, settings)
    score = DriftCounter({SCORE: model.profile.score})
    inputs = DriftCounter(model.profile.columns)
    outcomes = None
    if reading.outcome is not None:
        outcomes = OutcomeCounter(reading.outcome, reading.roles, model.policy.grades)
    set_aside: Counter[str] = Counter()
    loans, weight, risk = 0, 0.0, 0.0
    with stage("Scoring the tape"):
        for table, weights, unreadable in counted_batches(
            model, source, settings, reading, set_aside
        ):
            values = model_inputs(table, model.rules, model.columns)
            probability = expit(model.predictor.log_odds(values))
            date = reading.roles.date
            dates = None if date is None else table.get_column(date).to_numpy()
            score.add(pl.DataFrame({SCORE: probability}), dates, weights)
            inputs.add(values, dates, weights, unreadable)
            if outcomes is not None:
                outcomes.add(table, probability, weights)
            loans += table.height
            weight, risk = weight + weights.sum(), risk + float(weights @ probability)
    if not loans:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in (+set_aside).items())
        raise InputError(f"No loan is left to monitor ({reasons}). Check the tape and the options.")
    absent = f"the tape has no column {model.outcome.target!r}. Name its outcome with --target"
    matured = Matured(problem=absent) if outcomes is None else outcomes.result(settings.as_of)
    return Monitoring(
        model=model,
        tape=source_name(source),
        settings=settings,
        loans=loans,
        set_aside=dict(+set_aside),
        mean_probability=float(risk / weight),
        score=score.result(),
        inputs=inputs.result(),
        matured=matured,
        backtests=_backtests(model, matured),
        vintages=_vintages(matured),
    )


def _backtests(model: Model, matured: Matured) -> Backtests | None:
    if matured.tally is None:
        return None
    grades = model.policy.grades
    return run_backtests(
        matured.tally,
        grades.ordered(matured.tally.score),
        initial_auc=model.test.get("auc"),
        initial_shares=grades.shares or None,
    )


def _vintages(matured: Matured) -> pl.DataFrame | None:
    if matured.tally is None or matured.months is None or np.isnan(matured.months).any():
        return None
    labels = vintage_labels(matured.months.astype(np.int64).astype("datetime64[M]"))
    aucs = [auc_columns(matured.tally.take(rows).auc()) for _, rows in members_by_group(labels)]
    rates = matured.tally.rates(labels).select(
        "vintage",
        "loans",
        "defaults",
        predicted_rate="predicted",
        observed_rate="observed",
        observed_rate_low="low",
        observed_rate_high="high",
    )
    return rates.hstack(pl.DataFrame(aucs)).fill_nan(None)
