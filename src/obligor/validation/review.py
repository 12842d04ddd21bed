"""The evidence on a model as a lending tool, from its test loans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.settings import TrainingSettings
from obligor.base.settings.lending import LendingSettings
from obligor.lending.policy import Grades, Policy
from obligor.lending.profit import loan_money, money_columns
from obligor.lending.scored import Scored
from obligor.lending.strategies import Queue, Strategies, compare_strategies
from obligor.lending.wording import FOR_BLANK
from obligor.loans.book import LoanBook
from obligor.loans.vintages import vintage_labels
from obligor.losses.fitting import currency
from obligor.predictors.protocol import Predictor
from obligor.reading.columns import find_column
from obligor.stats.rates import effective_count, rates_by
from obligor.stats.stability import psi
from obligor.validation.backtests import Backtests, Tally, run_backtests
from obligor.validation.baseline import lender_score
from obligor.validation.breakdown import breakdown, members_by_group, segment_table
from obligor.validation.drivers import Drivers, find_drivers
from obligor.validation.fairness import SCREEN_APPROVAL, fairness_table, proxies


@dataclass(frozen=True)
class ProfitBasis:
    """Where the test loans' profit came from, as ``lending.profit.Money`` says."""

    realised: bool
    known: bool
    missing: tuple[str, ...]
    assumptions: tuple[str, ...]
    columns: dict[str, str]
    horizon: int | None
    live: bool
    lender_grade: str | None
    currency: str


@dataclass(frozen=True)
class LendingReview:
    """What the policy does on the test loans. A part that does not apply is None.

    Attributes
    ----------
    scale : polars.DataFrame
        The master scale, with its default rates on the training loans.
    strategies : Strategies or None
        The cut-off's profit beside the alternatives.
    segments, vintages, fairness : polars.DataFrame or None
        Every metric by group.
    screen_approval : float or None
        The approval rate that the fairness screen assumed, if the cut-off treats all alike.
    proxies : polars.DataFrame or None
        The inputs that best stand in for each protected trait.
    """

    policy: Policy
    settings: LendingSettings
    basis: ProfitBasis
    scale: pl.DataFrame
    strategies: Strategies | None
    drivers: Drivers
    backtests: Backtests
    segments: pl.DataFrame | None
    vintages: pl.DataFrame | None
    fairness: pl.DataFrame | None
    screen_approval: float | None
    proxies: pl.DataFrame | None

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data."""
        frames = ("scale", "segments", "vintages", "fairness", "proxies")
        return {
            "cutoff": self.policy.cutoff,
            "cutoff_assumptions": list(self.policy.cutoff_assumptions),
            "profit_basis": vars(self.basis),
            "strategies": self.strategies and self.strategies.to_dict(),
            "drivers": self.drivers.to_dict(),
            "backtests": self.backtests.to_dict(),
            "screen_approval": self.screen_approval,
        } | {
            name: None if (frame := getattr(self, name)) is None else frame.to_dicts()
            for name in frames
        }


def check_lending_columns(loans: LoanBook, settings: LendingSettings) -> None:
    """Refuse a mistyped column before any model is fitted."""
    money_columns(loans, settings)
    worded = [name.removesuffix(FOR_BLANK) for name in settings.wording]
    for option, names in (("--segment", settings.segment), ("--wording", worded)):
        for name in names:
            find_column(name, loans.table.columns, option)


def review_lending(
    predictor: Predictor,
    policy: Policy,
    train: Scored,
    test: Scored,
    protected: Sequence[str],
    settings: TrainingSettings,
) -> LendingReview:
    """Evaluate a policy that was fitted on ``train`` by what it does on ``test``."""
    money = loan_money(test.loans, settings, policy.losses)
    grade_column = train.loans.tape.roles.lender_grade
    baseline = lender_score(train.loans) if grade_column in test.loans.table.columns else None
    strategies = approved = None
    if policy.cutoff is not None:
        approved = (test.probability < policy.cutoff).astype(float)
        grade = None if baseline is None else baseline(test.loans)
        strategies = compare_strategies(test, money, policy.cutoff, grade)
    traits = [trait for trait in protected if trait in test.loans.table.columns]
    fairness, screen_approval = _fairness(test, traits, approved)
    return LendingReview(
        policy=policy,
        settings=settings,
        basis=ProfitBasis(
            money.realised,
            money.known,
            money.missing,
            money.assumptions,
            money.columns,
            test.loans.outcome.horizon,
            test.loans.is_live,
            None if baseline is None else grade_column,
            currency(train.loans.tape, money.columns.get("amount")),
        ),
        scale=_scale_table(policy.grades, train),
        strategies=strategies,
        drivers=find_drivers(predictor, policy.wording, test),
        backtests=run_backtests(
            Tally.of_book(test.loans, test.probability),
            policy.grades.ordered(test.probability),
            initial_shares=policy.grades.shares or None,
        ),
        segments=segment_table(
            settings.segment,
            test.loans,
            test.probability,
            approved=approved,
            profit=money.profit if money.known else None,
        ),
        vintages=_vintages(policy.grades, {"training": train, "test": test}),
        fairness=fairness,
        screen_approval=screen_approval,
        proxies=proxies(train.loans, traits, predictor.columns) if traits else None,
    )


def _fairness(
    test: Scored, traits: Sequence[str], approved: Floats | None
) -> tuple[pl.DataFrame | None, float | None]:
    if not traits:
        return None, None
    assumed = None
    if approved is None or np.ptp(approved) == 0:
        assumed = SCREEN_APPROVAL
        approved = Queue(test.probability, test.sample_weights).approved(assumed)
    return fairness_table(traits, test.loans, test.probability, approved), assumed


def _scale_table(grades: Grades, train: Scored) -> pl.DataFrame:
    bounds = pl.DataFrame(
        {"grade": grades.names, "from": (0.0, *grades.edges), "below": (*grades.edges, 1.0)}
    )
    graded = grades.of(train.probability)
    rates = rates_by(graded, train.defaulted, train.probability, train.weights).fill_nan(None)
    table = bounds.join(rates, on="grade", how="left", maintain_order="left")
    return table.with_columns(
        pl.col("loans", "defaults").fill_null(0), share=pl.Series(grades.shares)
    )


def _vintages(grades: Grades, samples: dict[str, Scored]) -> pl.DataFrame | None:
    """Measure each vintage, with the drift of its grades from those of all training loans."""
    dates = [sample.loans.dates for sample in samples.values() if sample.loans.dates is not None]
    if len(dates) < len(samples):
        return None
    labels = vintage_labels(np.concatenate(dates)).cast(pl.String).fill_null("undated")
    reference = _grade_counts(grades, samples["training"], slice(None))
    tables, start = [], 0
    for name, sample in samples.items():
        vintages = labels.slice(start, len(sample.probability))
        start += len(vintages)
        table = breakdown(vintages, sample.loans, sample.probability)
        drift = {
            vintage: psi(reference, _grade_counts(grades, sample, members))
            for vintage, members in members_by_group(vintages)
            if vintage in table["group"]
        }
        tables.append(
            table.rename({"group": "vintage"})
            .insert_column(1, pl.lit(name).alias("sample"))
            .with_columns(psi=pl.Series(list(drift.values())))
        )
    return pl.concat(tables, how="vertical_relaxed")


def _grade_counts(grades: Grades, sample: Scored, members: Array | slice) -> Floats:
    weights = sample.sample_weights[members]
    mass = np.bincount(grades.positions(sample.probability[members]), weights, len(grades.names))
    return mass / mass.sum() * effective_count(weights)
