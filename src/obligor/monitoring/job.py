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
from obligor.monitoring.action import Recommendation, recommend
from obligor.monitoring.drift import DriftCounter
from obligor.monitoring.outcomes import Observed, OutcomeCounter
from obligor.monitoring.panel import observe_panel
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
    observed : Observed
        Which loans could be back-tested, or why none could.
    backtests : Backtests or None
    vintages : polars.DataFrame or None
        Default rates and AUC of the back-tested loans, by vintage.
    so_far : polars.DataFrame or None
        On a live book: defaults seen and expected by now, and arrears, by vintage and by grade.
    """

    model: Model
    tape: str
    settings: MonitorSettings
    loans: int
    set_aside: dict[str, int]
    mean_probability: float
    score: Drift
    inputs: Drift
    observed: Observed
    backtests: Backtests | None
    vintages: pl.DataFrame | None
    so_far: pl.DataFrame | None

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

    @property
    def recommendation(self) -> Recommendation:
        """The one ``action`` to take, and its ``grounds``."""
        return recommend(self.score, self.inputs, self.backtests, self.model.test.get("auc"))

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        return {
            "model": self.model.name,
            "tape": self.tape,
            "loans": self.loans,
            "set_aside": self.set_aside,
            **vars(self.recommendation),
            "alarms": self.alarms,
            "failed": self.failed,
            "drifted": self.inputs.drifted,
            "mean_probability": self.mean_probability,
            "score": self.score.to_dict(),
            "inputs": self.inputs.to_dict(),
            "outcomes": {
                "definition": self.model.outcome.description,
                "as_of": self.observed.as_of and self.observed.as_of.isoformat(),
                "set_aside": self.observed.set_aside,
                "open_values": self.observed.open_values,
                "not_tested": self.observed.problem,
                "initial_auc": self.model.test.get("auc"),
            },
            "backtests": self.backtests and self.backtests.to_dict(),
            "vintages": None if self.vintages is None else self.vintages.to_dicts(),
            "so_far": None if self.so_far is None else self.so_far.to_dicts(),
        }


def monitor_model(model: Model, source: Source, settings: MonitorSettings) -> Monitoring:
    """Score a tape batch by batch, and compare it with the model's training and test."""
    if model.panel is not None:
        return _monitor_panel(model, source, settings)
    reading = plan_reading(model, source, settings)
    score = DriftCounter({SCORE: model.profile.score})
    inputs = DriftCounter(model.profile.columns)
    outcomes = None
    if reading.outcome is not None:
        outcomes = OutcomeCounter(model, reading.outcome, reading, settings.as_of)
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
    observed = Observed(problem=absent) if outcomes is None else outcomes.result()
    return Monitoring(
        model=model,
        tape=source_name(source),
        settings=settings,
        loans=loans,
        set_aside=dict(+set_aside),
        mean_probability=float(risk / weight),
        score=score.result(),
        inputs=inputs.result(),
        observed=observed,
        backtests=_backtests(model, observed),
        vintages=_vintages(observed),
        so_far=_so_far(model, observed),
    )


def _monitor_panel(model: Model, source: Source, settings: MonitorSettings) -> Monitoring:
    set_aside: Counter[str] = Counter()
    with stage("Scoring the tape"):
        latest, observed = observe_panel(model, source, settings, set_aside)
    values, weights = model_inputs(latest, model.rules, model.columns), np.ones(latest.height)
    probability = expit(model.predictor.log_odds(values))
    score, inputs = DriftCounter({SCORE: model.profile.score}), DriftCounter(model.profile.columns)
    score.add(pl.DataFrame({SCORE: probability}), None, weights)
    inputs.add(values, None, weights)
    return Monitoring(
        model=model,
        tape=source_name(source),
        settings=settings,
        loans=latest.height,
        set_aside=dict(+set_aside),
        mean_probability=float(probability.mean()),
        score=score.result(),
        inputs=inputs.result(),
        observed=observed,
        backtests=_backtests(model, observed),
        vintages=None,
        so_far=None,
    )


def _backtests(model: Model, observed: Observed) -> Backtests | None:
    if observed.tally is None:
        return None
    grades = model.policy.grades
    return run_backtests(
        observed.tally,
        grades.ordered(observed.tally.score),
        initial_auc=model.test.get("auc"),
        initial_shares=grades.shares or None,
    )


def _vintages(observed: Observed) -> pl.DataFrame | None:
    if observed.tally is None or observed.months is None or np.isnan(observed.months).any():
        return None
    labels = vintage_labels(observed.months.astype(np.int64).astype("datetime64[M]"))
    aucs = [auc_columns(observed.tally.take(rows).auc()) for _, rows in members_by_group(labels)]
    rates = observed.tally.rates(labels).select(
        "vintage",
        "loans",
        "defaults",
        predicted_rate="predicted",
        observed_rate="observed",
        observed_rate_low="low",
        observed_rate_high="high",
    )
    return rates.hstack(pl.DataFrame(aucs)).fill_nan(None)


def _so_far(model: Model, observed: Observed) -> pl.DataFrame | None:
    tally = observed.tally
    if tally is None or observed.months is None or not observed.so_far:
        return None
    count: Any = tally.loans if np.array_equal(tally.loans, tally.weight) else tally.weight
    loans = pl.DataFrame(
        {
            "loans": count,
            "open": count * observed.is_open,
            "defaults": count * tally.defaulted,
            "expected": count * tally.expected,
            "in_arrears": count * observed.late,
        }
    )
    groups = {
        "vintage": vintage_labels(observed.months.astype(np.int64).astype("datetime64[M]")),
        "grade": model.policy.grades.ordered(tally.score),
    }
    table = pl.concat(
        loans.group_by(labels.alias("group"))
        .sum()
        .sort("group")
        .select(pl.lit(by).alias("by"), pl.col("group").cast(pl.String), *loans.columns)
        for by, labels in groups.items()
    )
    if not table["in_arrears"].sum():
        return table.drop("in_arrears")
    return table.with_columns(arrears_rate=(pl.col("in_arrears") / pl.col("open")).fill_nan(None))
