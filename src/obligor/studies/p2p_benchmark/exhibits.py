"""The peer-to-peer benchmark's tables and figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.exhibits import Chart, Exhibit, Section, Table
from obligor.evaluation.comparison import TIE_LEVEL, pairwise_tests
from obligor.stats.rates import rates_by
from obligor.stats.significance import holm, independent_t
from obligor.studies.exhibits import fits, results
from obligor.studies.exhibits import loans as descriptive
from obligor.studies.p2p_benchmark.money import profit_table, revenue_table
from obligor.studies.p2p_benchmark.paper import METRICS
from obligor.studies.setup import Setup
from obligor.studies.trials import Trial, Trials

# Landis and Koch's words for a kappa up to each bound.
_AGREEMENT = {0: "useless", 0.2: "slight", 0.4: "fair", 0.6: "moderate", 0.8: "substantial"}
_MAX_MISSING_SHARE = 0.5
_CENSORED = "This tape is censored, so no profit is worked out from it."
_STAR_LEVELS = (0.10, 0.05, 0.01)
_TESTS = {
    "p_independent_t": "the paper's t-test",
    "p_stated_degrees": "the same, with its stated degrees of freedom",
    "p_corrected_t": "the corrected paired t-test",
    "p_holm": "the same, with Holm's adjustment",
}


def exhibits(setup: Setup, trials: Trials) -> Iterator[Section]:
    shown = trials.for_exhibits("undersampled")
    censored = [_CENSORED] if setup.censoring else []
    yield Section(
        "The paper's revenue sum, and our own measure of profit",
        [revenue_table(trials), profit_table(setup, trials), *censored],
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
    retained = pl.DataFrame([c for c in inputs if c.null_count() <= _MAX_MISSING_SHARE * len(c)])
    yield Section(
        "The loans and the models",
        [
            descriptive.class_counts(setup.closed),
            *_by_month(setup),
            descriptive.dictionary(retained, "features", "Retained features"),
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
                descriptive.CLASSES, ("false_positive_rate", "recall"), strict=True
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


def all_pairs(trial: Trial) -> pl.DataFrame:
    """Test each pair on each metric. Holm's adjustment is for all those tests together."""
    pairs = pl.concat(
        results.labelled(
            pairwise_tests(trial.comparison.by_fold, metric, trial.folds), metric=metric
        )
        for metric in METRICS
    )
    stated = [
        independent_t(trial.values(a, metric), trial.values(b, metric), len(trial.folds) - 1)
        for metric, a, b in pairs.select("metric", "first", "second").iter_rows()
    ]
    adjusted = holm(pairs["p_corrected_t"].to_numpy())
    tested = pairs.with_columns(p_stated_degrees=np.array(stated), p_holm=adjusted)
    return tested.select("metric", "first", "second", "gap", *_TESTS)


def pairs_section(trials: Sequence[Trial]) -> Section:
    """Show the p-values of the first of ``trials``, and which models tie with the best."""
    title = "Which differences are real?"
    if not trials or len(trials[0].runs) < 2:
        return Section(title, [])
    trial, note = trials[0], results.protocol_note(trials)
    pairs = all_pairs(trial)
    counts = pl.DataFrame(
        {"test": test, "pairs": pairs.height, "differ": (pairs[column] < TIE_LEVEL).sum()}
        for column, test in _TESTS.items()
    )
    stars = f"{note} The paper's t-test: * p < 0.10, ** p < 0.05, *** p < 0.01."
    accuracy, *others = (
        Table(f"p_values_{metric}", f"p-values for {metric}", _matrix(pairs, metric), stars)
        for metric in METRICS
    )
    every = Table("pairs", "Every pair by every test", pairs, note, dict.fromkeys(_TESTS, ".4f"))
    return Section(
        title,
        [
            Table(
                "best_models", "The best model, and those tied with it", _best(trial, pairs), note
            ),
            Table("pairs_that_differ", "Pairs that differ at the 5% level", counts, note),
            accuracy,
            Section("p-values for the other metrics", [*others, every], folded=True),
        ],
    )


def _matrix(pairs: pl.DataFrame, metric: str) -> pl.DataFrame:
    own = pairs.filter(metric=metric)
    cells = [
        f"{p:.4f} " + "*" * sum(p < level for level in _STAR_LEVELS) for p in own["p_independent_t"]
    ]
    long = own.select("first", model="second", cell=pl.Series(cells).str.strip_chars())
    return long.pivot("first", index="model", values="cell").fill_null("")


def _best(trial: Trial, pairs: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for metric in METRICS:
        means = {model: trial.values(model, metric).mean() for model in trial.runs}
        best = max(means, key=means.__getitem__)
        first, second = pl.col("first"), pl.col("second")
        against = pairs.filter((first == best) | (second == best), metric=metric).with_columns(
            rival=pl.when(first == best).then(second).otherwise(first)
        )
        tied = {
            label: ", ".join(against.filter(pl.col(column) >= TIE_LEVEL)["rival"]) or "none"
            for label, column in (
                ("tied_as_published", "p_independent_t"),
                ("tied_soundly", "p_holm"),
            )
        }
        rows.append({"metric": metric, "best": best, "value": means[best]} | tied)
    return pl.DataFrame(rows)
