"""Testing anyone's scores against what happened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.base.errors import InputError
from obligor.base.progress import notice, stage
from obligor.base.settings.monitoring import ValidateSettings
from obligor.checks.inputs.protected import protected_trait
from obligor.lending.strategies import Queue
from obligor.loans.book import LoanBook
from obligor.loans.labelling import loan_book
from obligor.loans.panel.book import OVERLAPPING
from obligor.loans.tape import Tape, load_tape
from obligor.loans.vintages import vintage_labels
from obligor.monitoring.drift import drift_between
from obligor.reading.ages import model_inputs
from obligor.reading.columns import find_column
from obligor.reading.files.sources import Source
from obligor.stats.discrimination import Ranking, auc
from obligor.stats.odds import logit
from obligor.stats.rates import weights_or_ones
from obligor.stats.significance import holm
from obligor.validation.backtests import Backtests, Tally, run_backtests
from obligor.validation.breakdown import breakdown, segment_table
from obligor.validation.drift import Drift
from obligor.validation.fairness import fairness_table
from obligor.validation.outside_scores import OutsideScore, outside_scores


@dataclass(frozen=True)
class ScoreReview:
    """All the tests of one score. A part that does not apply is None.

    On a live book the back-tests count the defaults so far, and ``projected`` gives each grade's
    rate over the whole outcome.
    """

    score: OutsideScore
    ks: float
    initial_auc: float | None
    backtests: Backtests
    vintages: pl.DataFrame | None
    segments: pl.DataFrame | None
    fairness: pl.DataFrame | None
    projected: pl.DataFrame | None

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data."""
        names = ("vintages", "segments", "fairness", "projected")
        frames = {name: getattr(self, name) for name in names}
        return {
            "kind": self.score.kind,
            "higher_is": self.score.higher_is,
            **self.backtests.to_dict(),
            "gini": 2 * self.backtests.auc.value - 1,
            "ks": self.ks,
            "initial_auc": self.initial_auc,
            **{name: None if frame is None else frame.to_dicts() for name, frame in frames.items()},
        }


@dataclass(frozen=True, repr=False)
class Validation:
    """Scores judged on the same loans.

    Attributes
    ----------
    loans : LoanBook
        Those with a known outcome and every score.
    comparisons : polars.DataFrame
        DeLong's paired test of each two scores, with Holm's adjustment.
    drift : Drift or None
        Of the scores and the other shared columns, from the ``reference`` tape.
    """

    settings: ValidateSettings
    loans: LoanBook
    scores: dict[str, ScoreReview]
    comparisons: pl.DataFrame
    reference: str | None
    drift: Drift | None

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        loans = self.loans
        return {
            "rows": {"read": loans.rows_read, "used": len(loans), "set_aside": loans.set_aside},
            "defaults": int(loans.defaulted.sum()),
            "outcome": loans.outcome.description,
            "so_far": loans.is_live,
            "open": int(np.sum(~loans.ended)),
            "as_of": loans.as_of and loans.as_of.isoformat(),
            "scores": {name: review.to_dict() for name, review in self.scores.items()},
            "comparisons": self.comparisons.to_dicts(),
            "drift": self.drift and self.drift.to_dict(),
        }


def validate_scores(source: Source, settings: ValidateSettings) -> Validation:
    """Run the back-tests on each score, compare the scores, and measure drift if asked."""
    tape = load_tape(source, settings)
    reference = None
    if settings.reference is not None:
        reference = load_tape(settings.reference, settings, tape.rules, tape.terms)
    scores = outside_scores([tape] if reference is None else [tape, reference], settings)
    loans = loan_book(tape, settings, strict=False)
    earlier = None if reference is None else _earlier_loans(reference, loans, settings, scores)
    if loans.is_live and earlier is not None and earlier.curves is not None:
        # The scores were made for the earlier loans' timing, and a young tape has none of its own.
        loans = replace(loans, curves=earlier.curves, problem=None)
    if loans.problem is not None:
        raise InputError(loans.problem)
    loans = _with_every_score(loans, scores)
    with stage("Testing the scores"):
        return Validation(
            settings=settings,
            loans=loans,
            scores={
                each.column: _review(each, loans, reference, earlier, settings) for each in scores
            },
            comparisons=_comparisons(scores, loans),
            reference=None if reference is None else reference.name,
            drift=None if reference is None else _drift(loans.tape, reference, scores),
        )


def _with_every_score(loans: LoanBook, scores: Sequence[OutsideScore]) -> LoanBook:
    """Set aside the loans that lack a score, so that every score is judged on the same ones."""
    if loans.clusters is not None:
        apart = loans.take(loans.independent_rows())
        loans = replace(apart, set_aside=loans.set_aside | {OVERLAPPING: len(loans) - len(apart)})
    blank = np.isnan([score.values(loans.table) for score in scores]).any(axis=0)
    kept = loans.take(np.flatnonzero(~blank)) if blank.any() else loans
    if min(kept.defaulted.sum(), len(kept) - kept.defaulted.sum()) < 2:
        raise InputError(
            f"Of the {len(kept):,} loans with an outcome and every score, "
            f"{kept.defaulted.sum():,} defaulted. The tests need two defaults and two good loans."
        )
    if not blank.any():
        return loans
    return replace(kept, set_aside=loans.set_aside | {"blank score": int(blank.sum())})


def _earlier_loans(
    reference: Tape, loans: LoanBook, settings: ValidateSettings, scores: Sequence[OutsideScore]
) -> LoanBook | None:
    """Label the reference tape as the other was, if it can be: drift needs no outcome."""
    if reference.roles.target is None and reference.roles.default_date is None:
        return None
    same = settings.model_copy(update=loans.outcome.as_options() | {"as_of": None})
    try:
        return _with_every_score(loan_book(reference, same), scores)
    except InputError as error:
        notice(f"The reference tape gives no AUC to compare with. {error}")
        return None


def _review(
    score: OutsideScore,
    loans: LoanBook,
    reference: Tape | None,
    earlier: LoanBook | None,
    settings: ValidateSettings,
) -> ScoreReview:
    risk, probabilities = score.risk(loans.table), score.kind == "probability"
    if probabilities and loans.is_live and loans.curves is not None:
        matched = loans.curves.matched_to(logit(risk), loans.histories.term, loans.outcome.months)
        loans = replace(loans, curves=matched)
    initial_auc = None
    if earlier is not None:
        initial_auc = auc(earlier.defaulted, score.risk(earlier.table), earlier.weights)
    grades, graded, initial_shares = _grades(score, loans, reference)
    vintages = None
    if loans.dates is not None:
        vintages = breakdown(vintage_labels(loans.dates), loans, risk, probabilities=probabilities)
        vintages = vintages.rename({"group": "vintage"})
    projected = None
    if loans.is_live:
        projected = breakdown(grades, loans, risk, probabilities=probabilities).select(
            pl.col("group").alias("grade"),
            "loans",
            "defaults",
            *(["predicted_rate"] if probabilities else []),
            pl.col("^observed_rate.*$"),
        )
    return ScoreReview(
        score=score,
        ks=Ranking(loans.defaulted, risk, loans.weights).ks,
        initial_auc=initial_auc,
        backtests=run_backtests(
            Tally.of_book(loans, risk),
            grades,
            probabilities=probabilities,
            graded=graded,
            initial_auc=initial_auc,
            initial_shares=initial_shares,
        ),
        vintages=vintages,
        segments=segment_table(settings.segment, loans, risk, probabilities=probabilities),
        fairness=_fairness(loans, risk, settings, probabilities=probabilities),
        projected=projected,
    )


def _grades(
    score: OutsideScore, loans: LoanBook, reference: Tape | None
) -> tuple[pl.Series, bool, Array | None]:
    """Return the loans' grades, whether they are the score's own, and the reference's shares."""
    values = score.values(loans.table)
    if not score.is_graded(values):
        return score.bands(values, graded=False), False, None
    if reference is None:
        return score.bands(values, graded=True), True, None
    before = score.values(reference.table)
    known = ~np.isnan(before)
    grades = score.bands(np.r_[values, before[known]], graded=True)
    positions = grades.to_physical().to_numpy().astype(np.int64)
    shares = np.bincount(positions[len(values) :], _weights(reference)[known], positions.max() + 1)
    return grades.head(len(values)), True, shares


def _fairness(
    loans: LoanBook, risk: Floats, settings: ValidateSettings, *, probabilities: bool
) -> pl.DataFrame | None:
    traits = [find_column(name, loans.table.columns, "--protected") for name in settings.protected]
    traits += [
        name for name in loans.table.columns if protected_trait(name, cells_of(loans.table, name))
    ]
    if not traits:
        return None
    weights = weights_or_ones(loans.sample_weights, len(loans))
    approved = Queue(risk, weights).approved(settings.target_approval)
    return fairness_table(traits, loans, risk, approved, probabilities=probabilities)


def _comparisons(scores: Sequence[OutsideScore], loans: LoanBook) -> pl.DataFrame:
    rankings = {
        score.column: Ranking(loans.defaulted, score.risk(loans.table), loans.weights)
        for score in scores
    }
    rows = []
    for first, second in combinations(rankings, 2):
        gain = rankings[first].auc_gain(rankings[second])
        rows.append((first, second, gain.value, gain.low, gain.high, gain.p_value))
    names = ["score", "against", "auc_gain", "low", "high", "p_value"]
    table = pl.DataFrame(rows, schema=names, orient="row")
    return table.with_columns(adjusted_p=holm(table["p_value"].to_numpy())) if rows else table


def _drift(tape: Tape, reference: Tape, scores: Sequence[OutsideScore]) -> Drift:
    """Compare all loans, open ones too, on the scores and all else known at the decision."""
    roles = tape.roles
    left_out = {roles.target, roles.date, roles.default_date, roles.end_date, roles.weight}
    left_out |= {*roles.identifiers, *roles.post_origination}
    filled = {column.name for column in reference.table if column.count()}
    others = [
        name
        for name, rule in tape.rules.columns.items()
        if name in filled and name not in left_out
        if rule.kind in ("number", "category") or (rule.kind == "date" and reference.roles.date)
    ]
    names = list(dict.fromkeys([*(score.column for score in scores), *others]))
    before, after = (model_inputs(each.table, each.rules, names) for each in (reference, tape))
    dates = None if roles.date is None else tape.table.get_column(roles.date).to_numpy()
    weights = _weights(tape)
    rows = np.flatnonzero(weights > 0)
    dates = None if dates is None else dates[rows]
    return drift_between(before, after[rows], (_weights(reference), weights[rows]), dates)


def _weights(tape: Tape) -> Floats:
    if tape.roles.weight is None:
        return np.ones(tape.table.height)
    return tape.table.get_column(tape.roles.weight).cast(pl.Float64).fill_null(0).clip(0).to_numpy()
