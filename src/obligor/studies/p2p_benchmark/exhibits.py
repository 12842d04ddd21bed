"""The peer-to-peer benchmark's tables and figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.exhibits import Chart, Exhibit, Section, Table
from obligor.stats.rates import rates_by
from obligor.studies.exhibits import fits, results
from obligor.studies.exhibits import loans as described
from obligor.studies.p2p_benchmark.money import profit_table, revenue_table
from obligor.studies.p2p_benchmark.pairs import pairs_section
from obligor.studies.p2p_benchmark.paper import METRICS
from obligor.studies.setup import Setup
from obligor.studies.trials import Trial, Trials

# Landis and Koch's words for a kappa up to each bound.
_AGREEMENT = {0: "useless", 0.2: "slight", 0.4: "fair", 0.6: "moderate", 0.8: "substantial"}
_MOST_MISSING = 0.5
_CENSORED = "This tape is censored, so no profit is worked out from it."


def exhibits(setup: Setup, trials: Trials) -> Iterator[Section]:
    shown = trials.leading("undersampled")
    censored = [_CENSORED] if setup.bias else []
    yield Section(
        "Revenue and profit", [revenue_table(trials), profit_table(setup, trials), *censored]
    )
    yield Section(
        "Eight models by nine metrics",
        [
            _metrics(shown),
            results.definitions(METRICS),
            results.roc("roc", "ROC curves", shown),
            *_ks_chart(shown),
            results.confusion("confusion", "Confusion matrices", shown),
        ],
    )
    yield pairs_section(shown)
    inputs = setup.closed.rows().inputs
    retained = pl.DataFrame([c for c in inputs if c.null_count() <= _MOST_MISSING * len(c)])
    yield Section(
        "The loans and the models",
        [
            described.class_counts(setup.closed),
            *_by_month(setup),
            described.dictionary(retained, "features", "Retained features"),
            fits.parameters(shown, "These are our settings. The paper's were not available."),
            fits.best_parameters(trials.of("sound", "tuned")),
        ],
    )


def _metrics(trials: Sequence[Trial]) -> Table:
    table = results.metric_table("metrics", "Means over the folds", trials, METRICS)
    if not table.frame.height:
        return table
    words = np.array([*_AGREEMENT.values(), "almost perfect"])
    agreement = words[np.searchsorted(list(_AGREEMENT), table.frame["kappa"])]
    frame = table.frame.drop("condition").with_columns(agreement=agreement)
    return replace(table, frame=frame, formats=dict.fromkeys(METRICS, ".2%"))


def _ks_chart(trials: Sequence[Trial]) -> Iterator[Chart]:
    for trial in trials:
        best = trial.comparison.table["model"][0]
        curve = results.curves([trial], [best]).with_columns(
            probability=1 / (1 + (-pl.col("threshold")).exp())
        )
        widest = curve.sort("gap").row(-1, named=True)
        frame = pl.concat(
            curve.select("probability", outcome=pl.lit(label), share_below=1 - pl.col(column))
            for label, column in zip(
                described.CLASSES, ("false_positive_rate", "recall"), strict=True
            )
        )
        yield Chart(
            "ks",
            f"KS chart of {best}",
            "line",
            frame,
            x="probability",
            y="share_below",
            series="outcome",
            marks={f"widest gap {widest['gap']:.3f}": widest["probability"]},
            note=f"{results.protocol_note(trials)} The folds are pooled.",
        )


def _by_month(setup: Setup) -> list[str | Exhibit]:
    loans = setup.closed.loans
    if loans.dates is None:
        return ["The default rate by month needs a decision date. Name one with --date."]
    months = pl.Series("month", loans.dates).dt.month_start()
    rates = rates_by(months, loans.defaulted, weights=loans.weights)
    return [
        Chart(
            "default_rate_by_month",
            "Default rate of closed loans, by month of issue",
            "line",
            rates.rename({"observed": "default_rate"}),
            x="month",
            y="default_rate",
            low="low",
            high="high",
            formats={"default_rate": ".0%"},
            note="Where loans are still open, a falling rate may only mean less time to default.",
        ),
        Table(
            "vintages",
            "The share of each vintage that is still open",
            loans.vintages,
            formats={"open_share": ".1%", "default_rate": ".1%"},
        ),
    ]
