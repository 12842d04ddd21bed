"""Exhibits of the models themselves: settings, learning curves and importances."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from obligor.base.exhibits import Chart, Table
from obligor.studies.exhibits.results import each_run, protocol_note
from obligor.studies.trials import Trial

_TOP_COLUMNS = 10
_HIDDEN_PARAMETERS = {"random_state", "n_jobs", "verbose", "missing", "warm_start", "text"}


def parameters(trials: Sequence[Trial], note: str) -> Table:
    """Tabulate the settings with which each model's classifier was run."""
    classifiers = {model: trial.pipelines[model].steps[-1][1] for trial, model in each_run(trials)}
    rows = [
        {
            "model": model,
            "class": type(classifier).__name__,
            "settings": _listed(classifier.get_params()),
        }
        for model, classifier in classifiers.items()
    ]
    return Table("parameters", "Model settings", pl.DataFrame(rows), note)


def best_parameters(trials: Sequence[Trial]) -> Table:
    """Tabulate the values that each search chose."""
    rows = [
        {"protocol": trial.protocol, "condition": trial.condition, "model": model}
        | {"chosen": _listed(best)}
        for trial in trials
        for model, best in trial.observed("best").items()
    ]
    note = "Where there are several folds, each has its own search, and this is the first's."
    return Table("best_parameters", "Best parameters", pl.DataFrame(rows), note)


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name.removeprefix('model__')} = {value}"
        for name, value in settings.items()
        if value is not None and name not in _HIDDEN_PARAMETERS
    )


def learning_curves(trials: Sequence[Trial], figure: str) -> Chart:
    """Draw each network's training and validation ``loss`` or ``accuracy`` by epoch."""
    rows = [
        {"run": f"{model}, {trial.condition}", "rows": part, "epoch": epoch["epoch"]}
        | {figure: epoch[f"{part}_{figure}"]}
        for trial in trials
        for model, history in trial.observed("history").items()
        for part in ("train", "validation")
        for epoch in history
    ]
    return Chart(
        f"{figure}_by_epoch",
        f"Training and validation {figure} by epoch",
        "line",
        pl.DataFrame(rows, infer_schema_length=None),
        x="epoch",
        y=figure,
        series="rows",
        panel="run",
        note=f"{protocol_note(trials)} Validation rows are real loans, set aside before any SMOTE.",
    )


def importances(name: str, title: str, trials: Sequence[Trial]) -> Chart:
    """Draw the columns that matter most to each model of the first of ``trials``."""
    rows = [
        {"model": model, "column": column, "importance": importance[column]}
        for trial in trials[:1]
        for model, importance in trial.observed("importance").items()
        for column in sorted(importance, key=importance.get, reverse=True)[:_TOP_COLUMNS]
        if importance[column]
    ]
    note = (
        "A booster's is its share of the gain, summed over a column's levels. The network's is "
        "the test AUC lost when the column is shuffled."
    )
    frame = pl.DataFrame(rows)
    return Chart(name, title, "barh", frame, x="column", y="importance", panel="model", note=note)
