"""The German and Taiwan study's tables and figures."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.exhibits import Section, Table
from obligor.features.collinearity import vif_table
from obligor.models.catalogue import CATALOGUE
from obligor.studies.exhibits import fits, results
from obligor.studies.exhibits import loans as descriptive
from obligor.studies.german_taiwan.paper import GERMAN, METRICS, MODELS, VIFS
from obligor.studies.setup import Setup
from obligor.studies.trials import Trial, Trials

_PERMUTATIONS = {
    "Permutation 1: default settings": ("original", "smote"),
    "Permutation 2: tuned": ("tuned", "tuned-smote"),
    "Permutation 3: tuned, on the top predictors": ("reduced", "reduced-smote"),
    "PCA, which the paper announces but does not report": ("pca", "pca-smote"),
}
_WITH_CURVES = ("original", "smote", "tuned", "tuned-smote", "sequence-networks")
_MAX_CORRELATED, _MAX_DRAWN, _MAX_VIFS = 24, 7, 100
_TRAINING_SHARE, _VALIDATION_SHARE = 0.7, 0.2


def exhibits(setup: Setup, trials: Trials) -> Iterator[Section]:
    rows = setup.closed.rows()
    drawn = descriptive.numbers(rows.inputs, rows.outcomes, _MAX_DRAWN)
    yield Section(
        "The loans",
        [
            descriptive.class_counts(setup.closed),
            descriptive.dictionary(rows.inputs, "dictionary", "Columns"),
            _vifs(setup, descriptive.numbers(rows.inputs, rows.outcomes, _MAX_VIFS)),
            descriptive.correlations(
                descriptive.numbers(rows.inputs, rows.outcomes, _MAX_CORRELATED)
            ),
            descriptive.histograms("histograms", "Distributions by class", drawn, rows.outcomes),
            descriptive.scatter_matrix(drawn, rows.outcomes),
        ],
    )
    yield Section(
        "The models",
        [
            _traits(),
            fits.parameters(
                trials.for_exhibits("original", "sequence-networks"), "Before any tuning."
            ),
            fits.best_parameters(trials.of("published") + trials.of("sound")),
            results.definitions(METRICS),
        ],
    )
    for title, (plain, smote) in _PERMUTATIONS.items():
        both = trials.for_exhibits(plain, smote)
        yield Section(
            title,
            [
                _side_by_side(f"metrics_{plain}", both),
                results.roc(f"roc_{plain}", "ROC curves", both, MODELS),
                fits.importances(f"importance_{plain}", "Importance, without SMOTE", both),
            ],
        )
    learning = trials.for_exhibits(*_WITH_CURVES)
    sequences = trials.of("sound", "sequence-networks", "monthly-sequence")
    yield Section(
        "The networks",
        [
            fits.learning_curves(learning, "loss"),
            fits.learning_curves(learning, "accuracy"),
            _synthetic_validation(rows.outcomes),
            results.metric_table("sequences", "The sequence networks", sequences, METRICS),
        ],
    )
    splits = trials.of("flaw", "one-small-split", "different-test-sets")
    yield Section("One split", [results.split_spread(splits)])


def _vifs(setup: Setup, numeric: pl.DataFrame) -> Table:
    frame = vif_table(numeric)
    if setup.paper_data is GERMAN:
        frame = frame.with_columns(paper=pl.col("column").replace_strict(VIFS, default=None))
    note = "The centred factor is the usual one. The uncentred one omits the intercept."
    return Table(
        "vif", "Variance inflation factors", frame, note, dict.fromkeys(frame.columns, ".4f")
    )


def _traits() -> Table:
    names = (*MODELS, "lstm", "cnn-1d")
    frame = pl.DataFrame({"model": name} | asdict(CATALOGUE[name].traits) for name in names)
    note = "The last four columns say how much each condition hurts the model."
    return Table("model_traits", "Model traits", frame, note)


def _side_by_side(name: str, trials: Sequence[Trial]) -> Table:
    rows: dict[str, dict[str, str | float]] = {}
    for trial, model in results.each_run(trials, MODELS):
        prefix, metrics = "smote_" if "smote" in trial.condition else "", trial.metrics(model)
        rows.setdefault(model, {"model": model}).update({prefix + m: metrics[m] for m in METRICS})
    frame, note = pl.DataFrame(list(rows.values())), results.protocol_note(trials)
    return Table(name, "Without and with SMOTE", frame, note, dict.fromkeys(frame.columns, ".4f"))


def _synthetic_validation(outcome: Array) -> Table:
    minority, majority = np.sort(np.round(_TRAINING_SHARE * np.bincount(outcome))).astype(int)
    held, made = round(_VALIDATION_SHARE * 2 * majority), majority - minority
    counts = {"rows_after_smote": 2 * majority, "made_by_smote": made, "validation_rows": held}
    frame = pl.DataFrame([counts | {"synthetic_share": min(made / held, 1.0)}])
    title, formats = "What Keras would validate on after SMOTE", {"synthetic_share": ".0%"}
    return Table("synthetic_validation", title, frame, formats=formats)
