"""Exhibits of how the models did."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from obligor.base.exhibits import Chart, Table
from obligor.stats.metrics import DEFINITIONS
from obligor.studies.trials import Trial, Trials, difference

_CELLS = {
    "tn": ("repaid", "repaid", ""),
    "fp": ("repaid", "default", "\ntype I"),
    "fn": ("default", "repaid", "\ntype II"),
    "tp": ("default", "default", ""),
}
_GAIN = ("gain", "low", "high")
_CURVE_POINTS = 60


def each_run(trials: Iterable[Trial], models: Sequence[str] = ()) -> list[tuple[Trial, str]]:
    """List each trial's models that ran: all of them, or those named."""
    return [
        (trial, model) for trial in trials for model in models or trial.runs if model in trial.runs
    ]


def stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Put frames one below another. With none, the exhibit is empty and the report omits it."""
    found = list(frames)
    return pl.concat(found, how="diagonal_relaxed") if found else pl.DataFrame()


def labelled(frame: pl.DataFrame, **labels: str) -> pl.DataFrame:
    """Put constant columns ahead of a frame's own."""
    return frame.select(*(pl.lit(text).alias(name) for name, text in labels.items()), pl.all())


def protocol_note(trials: Sequence[Trial]) -> str:
    """Say which protocol an exhibit's figures come from."""
    return "".join(f"Under the {trial.protocol} protocol." for trial in trials[:1])


def approximations_note(trials: Iterable[Trial], models: Sequence[str] = ()) -> str:
    """Say which models were fitted on a sample, or with an approximation."""
    sentences = (
        f"{model} {'; '.join(notes)} (the training set has {len(trial.folds[0].train):,})."
        for trial in trials
        for model, notes in trial.observed("notes").items()
        if model in models or not models
    )
    return " ".join(dict.fromkeys(sentences))


def conditions_frame(trials: Iterable[Trial]) -> pl.DataFrame:
    """Describe the conditions, with those that share a description on one row."""
    rows = pl.DataFrame(
        {
            "protocol": trial.protocol,
            "conditions": trial.condition,
            "about": trial.about,
            "rows": len(trial.rows),
            "default_rate": trial.rows.rate,
            "folds": len(trial.folds),
        }
        for trial in trials
    )
    grouped = rows.group_by(pl.exclude("conditions"), maintain_order=True)
    return grouped.agg(pl.col("conditions").str.join(", ")).select(rows.columns)


def runs_frame(trials: Iterable[Trial]) -> pl.DataFrame:
    """Give every metric of every model of every trial."""
    return pl.DataFrame(
        [
            {"protocol": trial.protocol, "condition": trial.condition, "model": model}
            | {"loans": len(trial.rows)}
            | trial.metrics(model)
            for trial, model in each_run(trials)
        ],
        infer_schema_length=None,
    )


def metric_table(
    name: str,
    title: str,
    trials: Sequence[Trial],
    metrics: Sequence[str],
    models: Sequence[str] = (),
) -> Table:
    """Tabulate some metrics' means over the folds."""
    rows = [
        {"condition": trial.condition, "model": model}
        | {metric: trial.metrics(model)[metric] for metric in metrics}
        for trial, model in each_run(trials, models)
    ]
    formats = dict.fromkeys(metrics, ".4f") | dict.fromkeys(_CELLS, ",.0f")
    note = f"{protocol_note(trials)} {approximations_note(trials, models)}".strip()
    return Table(name, title, pl.DataFrame(rows), note, formats)


def metrics_in_long_form(
    trials: Sequence[Trial], metrics: Sequence[str], models: Sequence[str] = ()
) -> pl.DataFrame:
    """Give each metric's ``mean`` and ``sd`` over the folds, and one SD either side."""
    rows = []
    for trial, model in each_run(trials, models):
        for metric in metrics:
            values = trial.values(model, metric)
            mean, sd = values.mean(), values.std(ddof=1) if len(values) > 1 else 0.0
            names = {"condition": trial.condition, "model": model, "metric": metric}
            rows.append(names | {"mean": mean, "sd": sd, "low": mean - sd, "high": mean + sd})
    return pl.DataFrame(rows)


def definitions(metrics: Sequence[str]) -> Table:
    """Tabulate what each metric means."""
    frame = pl.DataFrame({"metric": metrics, "definition": [DEFINITIONS[m] for m in metrics]})
    note = "Default is the positive class: tp counts defaults that were predicted, fn those missed."
    return Table("metric_definitions", "Metrics", frame, note)


def confusion(name: str, title: str, trials: Sequence[Trial], models: Sequence[str] = ()) -> Chart:
    """Draw each model's confusion matrix, summed over the folds."""
    rows = []
    for trial, model in each_run(trials, models):
        counts = trial.metrics(model)
        total = sum(counts[cell] for cell in _CELLS)
        rows += [
            {
                "run": f"{model}, {trial.condition}" if len(trials) > 1 else model,
                "outcome": outcome,
                "predicted": predicted,
                "loans": counts[cell],
                "label": f"{counts[cell]:,.0f} ({counts[cell] / total:.1%}){error}",
            }
            for cell, (outcome, predicted, error) in _CELLS.items()
        ]
    return Chart(
        name,
        title,
        "heatmap",
        pl.DataFrame(rows),
        x="predicted",
        y="outcome",
        value="loans",
        text="label",
        panel="run",
        x_label="Predicted",
        y_label="Outcome",
        note=f"{protocol_note(trials)} Type I declines a good loan; type II misses a default.",
    )


def curves(trials: Sequence[Trial], models: Sequence[str] = ()) -> pl.DataFrame:
    """Give the points of each model's ROC and precision-recall curves, its folds pooled."""
    return stacked(
        labelled(
            trial.pooled_ranking(model).curve(_CURVE_POINTS), condition=trial.condition, model=model
        )
        for trial, model in each_run(trials, models)
    )


def roc(name: str, title: str, trials: Sequence[Trial], models: Sequence[str] = ()) -> Chart:
    """Overlay ROC curves: the models in a panel for each condition, or one model's conditions."""
    one_model = len(models) == 1
    return Chart(
        name,
        title,
        "line",
        curves(trials, models),
        x="false_positive_rate",
        y="recall",
        series="condition" if one_model else "model",
        panel=None if one_model or len(trials) == 1 else "condition",
        diagonal=True,
        note=protocol_note(trials),
    )


def split_spread(trials: Sequence[Trial]) -> Table:
    """Show how far one hold-out's AUC moves from one random split to the next."""
    rows: list[dict[str, Any]] = []
    for trial in trials:
        aucs = {model: trial.values(model, "auc") for model in trial.runs}
        best = np.max(list(aucs.values()), axis=0)
        rows += [
            {
                "test_loans": len(trial.folds[0].test),
                "model": model,
                "splits": len(values),
                "lowest_auc": values.min(),
                "mean_auc": values.mean(),
                "highest_auc": values.max(),
                "times_best": int(np.sum(values == best)),
            }
            for model, values in aucs.items()
        ]
    note = "The same models and loans; only the random split changes."
    return Table("split_spread", "Variation between random splits", pl.DataFrame(rows), note)


def feature_sources(trials: Trials, conditions: Sequence[str], heads: Mapping[str, str]) -> Table:
    """Compare each hybrid with its own classifier on the columns, and on an untrained network.

    ``heads`` maps each hybrid to the name of its classifier alone.
    """
    rows = []
    for trial, hybrid in each_run(trials.of("sound", *conditions), list(heads)):
        if (head := heads[hybrid]) not in trial.runs:
            continue
        untrained = trial.condition == "original" and trials.find(
            "sound", "untrained-network", hybrid
        )
        gain = difference((trial, hybrid), (trial, head), "auc")
        rows.append(
            {
                "condition": trial.condition,
                "classifier": head,
                "on_columns": trial.metrics(head)["auc"],
                "on_untrained_network": untrained[0].metrics(hybrid)["auc"] if untrained else None,
                "on_trained_network": trial.metrics(hybrid)["auc"],
            }
            | dict(zip(_GAIN, gain, strict=True))
        )
    title = "Do the network's features help?"
    note = "Sound AUCs. Gain is the trained network's less the columns', with its 95% interval."
    return Table("feature_sources", title, pl.DataFrame(rows), note, dict.fromkeys(_GAIN, "+.3f"))
