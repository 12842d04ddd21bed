"""Every pair of models on every metric: by the paper's t-test, and by a sound one."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from obligor.base.exhibits import Section, Table
from obligor.evaluation.comparison import TIE_LEVEL, pairwise_tests
from obligor.stats.significance import holm, independent_t
from obligor.studies.exhibits.results import labelled, protocol_note
from obligor.studies.p2p_benchmark.paper import METRICS
from obligor.studies.trials import Trial

_STAR_LEVELS = (0.10, 0.05, 0.01)
_TESTS = {
    "p_independent_t": "the paper's t-test",
    "p_stated_degrees": "the same, with its stated degrees of freedom",
    "p_corrected_t": "the corrected paired t-test",
    "p_holm": "the same, with Holm's adjustment",
}


def all_pairs(trial: Trial) -> pl.DataFrame:
    """Test each pair on each metric. Holm's adjustment is for all those tests together."""
    pairs = pl.concat(
        labelled(pairwise_tests(trial.comparison.by_fold, metric, trial.folds), metric=metric)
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
    trial, note = trials[0], protocol_note(trials)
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
