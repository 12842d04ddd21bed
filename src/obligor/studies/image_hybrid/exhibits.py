"""The image study's tables and figures."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from obligor.base.exhibits import Chart, Section, Table
from obligor.evaluation.comparison import pairwise_tests
from obligor.stats.significance import friedman
from obligor.studies.exhibits import fits, results
from obligor.studies.exhibits.loans import diagram
from obligor.studies.image_hybrid import feature_exhibits
from obligor.studies.image_hybrid.folding import folding_table
from obligor.studies.image_hybrid.models import CONDITIONS, HYBRIDS, ON_IMAGES, TABULAR
from obligor.studies.setup import Setup
from obligor.studies.trials import Trial, Trials

METRICS = "accuracy precision recall specificity f1 auc pr_auc brier mcc kappa g_mean".split()

_AS_BARS = [metric for metric in METRICS if metric not in ("brier", "pr_auc")]
_WITH_SD = ("accuracy", "auc", "f1", "mcc")
_NETWORK = (
    "64x64 image, scaled by its own range",
    "3x3 conv 32, pool, dropout 0.10",
    "3x3 conv 64, pool, dropout 0.15",
    "3x3 conv 128, pool, dropout 0.20",
    "3x3 conv 256, pool, global average",
    "dense 256, dropout 0.40",
    "dense 128: the features",
    ("sigmoid", "SVM", "forest", "tree"),
)
_PIPELINE = (
    "closed loans, without leaks or identifiers",
    "engineer, impute, encode, filter, scale",
    "rank by five tests and keep 64",
    ("original", "SMOTE", "undersampled"),
    ("dense network, SVM, forest, tree", "image, CNN and three hybrids"),
    "five folds, eleven metrics",
)


def exhibits(setup: Setup, trials: Trials) -> Iterator[Section]:
    shown = trials.for_exhibits(*CONDITIONS)
    heads = dict(zip(HYBRIDS, TABULAR[1:], strict=True))
    sources = results.feature_sources(trials, [*CONDITIONS, "out-of-time"], heads)
    yield Section("Our own question: what the image adds", [sources, folding_table(trials)])
    data = feature_exhibits.prepared(setup)
    yield feature_exhibits.loans_section(setup, data)
    yield feature_exhibits.ranking_section(data)
    yield feature_exhibits.encoding_section(data)
    yield Section(
        "The models",
        [
            diagram("pipeline", "The pipeline", _PIPELINE),
            diagram("network", "The network and its four heads", _NETWORK),
            fits.parameters(shown[:1], "A hybrid's row gives its classifier's settings."),
            results.definitions(METRICS),
        ],
    )
    yield Section(
        "Models on the columns",
        [
            _heatmap(shown),
            results.confusion("tabular_confusion", "Confusion matrices", shown, TABULAR),
        ],
    )
    yield Section(
        "Models on the images",
        [
            _bars(shown),
            _means_and_sds(shown),
            results.confusion("cnn_confusion", "Confusion matrices", shown, ON_IMAGES),
            _pairs(shown),
        ],
    )


def _heatmap(trials: Sequence[Trial]) -> Chart:
    return Chart(
        "tabular_metrics",
        "Eleven metrics by model and condition",
        "heatmap",
        results.metrics_in_long_form(trials, METRICS, TABULAR),
        x="metric",
        y="model",
        value="mean",
        panel="condition",
        note=results.protocol_note(trials),
    )


def _bars(trials: Sequence[Trial]) -> Chart:
    return Chart(
        "cnn_metrics",
        "Nine metrics by model and condition",
        "bar",
        results.metrics_in_long_form(trials, _AS_BARS, ON_IMAGES),
        x="metric",
        y="mean",
        series="model",
        panel="condition",
        low="low",
        high="high",
        note=f"{results.protocol_note(trials)} Whiskers reach one SD over the folds.",
    )


def _means_and_sds(trials: Sequence[Trial]) -> Table:
    rows = []
    for trial, model in results.each_run(trials, ON_IMAGES):
        values = {metric: trial.values(model, metric) for metric in _WITH_SD}
        cells = {name: f"{v.mean():.4f} ± {v.std(ddof=1):.4f}" for name, v in values.items()}
        rows.append({"condition": trial.condition, "model": model} | cells)
    title = "Mean and SD over the folds"
    return Table("cnn_means", title, pl.DataFrame(rows), results.protocol_note(trials))


def _pairs(trials: Sequence[Trial]) -> Table:
    frames = []
    for trial in trials:
        if not trial.runs.keys() >= set(ON_IMAGES):
            continue
        by_fold = trial.comparison.by_fold.filter(pl.col("model").is_in(ON_IMAGES))
        aucs = np.column_stack([trial.values(model, "auc") for model in ON_IMAGES])
        pairs = pairwise_tests(by_fold, "auc", trial.folds).select(
            "first",
            "second",
            auc_gap=pl.col("gap").abs(),
            p_wilcoxon="p_wilcoxon",
            p_friedman=friedman(aucs)[1],
            p_corrected="p_holm",
        )
        frames.append(results.labelled(pairs, condition=trial.condition))
    note = (
        f"{results.protocol_note(trials)} On five folds Wilcoxon's exact p cannot be under 0.0625. "
        "Friedman's test is of all four models. The corrected p is Nadeau and Bengio's paired "
        "t-test, with Holm's adjustment."
    )
    formats = dict.fromkeys(("auc_gap", "p_wilcoxon", "p_friedman", "p_corrected"), ".4f")
    return Table("cnn_pairs", "Pairs of CNN models", results.stacked(frames), note, formats)
