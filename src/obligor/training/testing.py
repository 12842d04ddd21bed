"""The one test of the champion, on loans that nothing was fitted or chosen on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.evaluation.comparison import auc_gain, fold_rankings, mean_over
from obligor.evaluation.runs import FoldResult, ModelRun
from obligor.lending.scored import Scored
from obligor.loans.book import LoanBook
from obligor.loans.vintages import vintage_labels
from obligor.stats.calibration import calibration_table
from obligor.stats.discrimination import Estimate, Ranking
from obligor.stats.metrics import measure
from obligor.stats.odds import logit
from obligor.stats.rates import clustered_interval, rates_by
from obligor.stats.samples import fixed_sample
from obligor.training.comparison import Candidates
from obligor.validation.baseline import lender_score

_MAX_CURVE_LOANS, _MAX_CURVE_MONTHS = 2_000, 120


@dataclass(frozen=True)
class Baseline:
    """The lender's own ranking of the test loans, and the champion's ``gain`` in AUC over it."""

    name: str
    auc: Estimate
    gain: Estimate

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "auc": self.auc.value,
            "auc_low": self.auc.low,
            "auc_high": self.auc.high,
            "gain": self.gain.value,
            "gain_low": self.gain.low,
            "gain_high": self.gain.high,
            "p_value": self.gain.p_value,
        }


@dataclass(frozen=True)
class HeldOut:
    """What the test found.

    ``curves`` holds the ROC curve of the champion and of the baseline, ``bands`` the default rate
    by tenth of the score, and ``vintages`` by vintage, out of fold for the training loans. On a
    live book, rates are projected to the whole outcome, except those of ``vintages`` and
    ``observed_interval``, which are of the defaults so far.
    """

    metrics: dict[str, float]
    observed_interval: tuple[float, float]
    baseline: Baseline | None
    curves: pl.DataFrame
    bands: pl.DataFrame
    vintages: pl.DataFrame | None


def evaluate_champion(name: str, train: Scored, test: Scored) -> HeldOut:
    """Measure the champion on the test loans, beside the lender's own ranking if there is one."""
    outcome, weights = test.loans.defaulted, test.loans.weights
    ranking = Ranking(outcome, test.probability, weights, clusters=test.loans.clusters)
    curves = [ranking.curve().with_columns(model=pl.lit(name))]
    baseline = None
    if (lender := lender_score(train.loans)) is not None:
        benchmark = Ranking(outcome, lender(test.loans), weights, clusters=test.loans.clusters)
        baseline = Baseline(
            _grade(train.loans), benchmark.auc_estimate(), ranking.auc_gain(benchmark)
        )
        curves.append(benchmark.curve().with_columns(model=pl.lit(f"lender's {baseline.name}")))
    expected = test.loans.expected_so_far(test.probability)
    one_group = pl.zeros(len(outcome), eager=True)
    overall = rates_by(one_group, outcome, expected, test.loans.sample_weights)
    auc, independent = ranking.auc_estimate(), test.independent()
    interval = overall.select("low", "high").row(0)
    if test.loans.clusters is not None:
        interval = clustered_interval(outcome, test.sample_weights, test.loans.clusters)
    counts = {
        "loans": len(outcome),
        "defaults": int(outcome.sum()),
        # On the scale of the count above, whatever the sample weights.
        "expected_defaults": outcome.sum() * (overall["predicted"] / overall["observed"]).item(),
        "mean_probability": float(np.average(test.probability, weights=test.loans.sample_weights)),
        "predicted_so_far": overall["predicted"].item(),
        "observed_so_far": overall["observed"].item(),
    }
    return HeldOut(
        metrics=counts
        | measure(outcome, test.probability, weights)
        | {"auc_low": float(np.maximum(auc.low, 0)), "auc_high": float(np.minimum(auc.high, 1))},
        observed_interval=interval,
        baseline=baseline,
        curves=pl.concat(curves, how="vertical_relaxed"),
        bands=calibration_table(
            independent.defaulted, independent.probability, independent.loans.weights
        ),
        vintages=_by_vintage({"training": train.independent(), "test": independent}),
    )


def baseline_on_folds(candidates: Candidates, champion: str, training: LoanBook) -> Baseline | None:
    """Measure the lender's own ranking on the training folds, as the models were."""
    if (lender := lender_score(training)) is None:
        return None
    score, rows, folds = lender(training), candidates.rows, candidates.folds
    benchmarks = fold_rankings(ModelRun([FoldResult(test, score[test]) for _, test in folds]), rows)
    level = mean_over(folds, [ranking.auc_estimate() for ranking in benchmarks])
    gain = auc_gain(fold_rankings(candidates.runs[champion], rows), benchmarks, folds)
    return Baseline(_grade(training), level, gain)


def _grade(loans: LoanBook) -> str:
    return str(loans.tape.roles.lender_grade)


def _by_vintage(sides: dict[str, Scored]) -> pl.DataFrame | None:
    dates = [side.loans.dates for side in sides.values()]
    if any(each is None for each in dates):
        return None
    # Labelled together, so that both sides have periods of one length.
    labels = vintage_labels(pl.concat(pl.Series(each) for each in dates).to_numpy()).alias(
        "vintage"
    )
    tables, start = [], 0
    for name, side in sides.items():
        loans = side.loans
        own = labels.slice(start, len(loans))
        expected = loans.expected_so_far(side.probability)
        table = rates_by(own, loans.defaulted, expected, loans.sample_weights)
        tables.append(table.with_columns(side=pl.lit(name)))
        start += len(loans)
    return pl.concat(tables).drop_nulls("vintage").sort("vintage", maintain_order=True)


def fitted_vintage_curves(loans: LoanBook, sides: Sequence[Scored]) -> pl.DataFrame | None:
    """Return each vintage's default rate by month: ``observed``, ``fitted`` and ``forecast``.

    The forecast adds the fitted defaults still to come to those seen, as Bornhuetter and Ferguson
    (1972) reserve claims.
    """
    curves, observed = sides[0].loans.curves, loans.vintage_curves
    if curves is None or observed is None or loans.dates is None:
        return None
    dated = [(side, side.loans.dates) for side in sides if side.loans.dates is not None]
    dates = np.concatenate(
        [loans.dates[[loans.dates.argmin(), loans.dates.argmax()]], *(d for _, d in dated)]
    )
    labels = vintage_labels(dates)[2:].to_numpy()
    log_odds = logit(np.concatenate([side.probability for side, _ in dated]))
    term = np.concatenate([side.loans.histories.term for side, _ in dated])
    months = np.arange(min(curves.last_age, _MAX_CURVE_MONTHS) + 1.0)
    tables = []
    for (vintage,), seen in observed.group_by("vintage", maintain_order=True):
        rows = np.flatnonzero(labels == vintage)
        if not len(rows):
            continue
        rows = rows[fixed_sample(len(rows), _MAX_CURVE_LOANS)]
        fitted = curves.default_within(log_odds[rows], term[rows], months[:, None]).mean(axis=1)
        so_far = seen["cumulative_default_rate"].to_numpy()[: len(months)]
        last = len(so_far) - 1
        columns = {
            "observed": np.r_[so_far, np.full(len(months) - len(so_far), np.nan)],
            "fitted": fitted,
            "forecast": np.where(months >= last, so_far[-1] + fitted - fitted[last], np.nan),
        }
        tables.append(pl.DataFrame({"vintage": vintage, "month": months.astype(int)} | columns))
    return pl.concat(tables).fill_nan(None) if tables else None
