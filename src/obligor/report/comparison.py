"""The report's section on how the models compare."""

import polars as pl

from obligor.base.exhibits import Chart, Exhibit, Section, Table
from obligor.training.result import Training

# With fewer models than this, the table is read as quickly as a chart.
_MODELS_FOR_A_CHART = 6


def comparison_section(run: Training) -> Section:
    """Show every model on the training folds, beside the lender's own grade."""
    table = run.comparison.table
    shown = table.select(
        "model",
        "auc",
        pl.col("tied").alias("tied_with_the_best"),
        "auc_low",
        "auc_high",
        "ks",
        "brier",
    )
    if run.fold_baseline is not None:
        theirs = run.fold_baseline.auc
        row = {"auc": theirs.value, "auc_low": theirs.low, "auc_high": theirs.high}
        named = pl.DataFrame([{"model": f"lender's {run.fold_baseline.name}", **row}])
        shown = pl.concat([shown, named], how="diagonal")
    parts: list[str | Exhibit | Section] = [
        _opening(run),
        Table(
            "comparison",
            "Models on the training folds",
            shown,
            note="Means over the folds, with the 95% interval of AUC. A model is tied when "
            "DeLong's paired test, with Holm's adjustment, cannot tell it from the best at 5%.",
            formats={"brier": ".4f"},
        ),
        *(f"{name}: {' '.join(notes)}" for name, notes in run.details.notes.items()),
        *(f"{name} failed. {error}" for name, error in run.comparison.errors.items()),
    ]
    if table.height >= _MODELS_FOR_A_CHART:
        title = "AUC with its 95% interval"
        parts.append(
            Chart(
                "model_aucs", title, "dots", shown, "model", "auc", low="auc_low", high="auc_high"
            )
        )
    return Section("How the models compare", [*parts, _details(run)])


def _opening(run: Training) -> str:
    best, *others = run.comparison.table.filter("tied")["model"]
    ties = (
        f"{', '.join(others)} cannot be told apart from it"
        if others
        else "no other is tied with it"
    )
    settings = run.settings
    extras = []
    if settings.resample != "none":
        extras.append(f" Training rows were balanced ({settings.resample}) and corrected for.")
    if settings.tune != "none":
        extras.append(
            f" Parameters were searched inside each fold ({settings.tune}, up to "
            f"{settings.tune_budget} settings for each model)."
        )
    return (
        f"Each model was fitted and scored on the same {run.comparison.by_fold['fold'].n_unique()} "
        f"{settings.validation} folds of the training loans, at {settings.effort} effort. "
        f"The best is {best}; {ties}. The champion is {run.champion}: {run.choice}."
        + "".join(extras)
    )


def _details(run: Training) -> Section:
    table, details = run.comparison.table, run.details
    parts: list[str | Exhibit] = [
        Table(
            "comparison_tests",
            "Each model against the best, and further metrics",
            table.select("model", "p_delong", "p_corrected_t", "pr_auc", "log_loss", "seconds"),
            note="The p-values have Holm's adjustment.",
            formats={"log_loss": ".4f", "seconds": ".1f"},
        ),
        Table("tuned_parameters", "Parameters chosen in each fold", details.tuned),
        Chart(
            "learning_curves",
            "Learning curves on the first fold",
            "line",
            details.learning_curves,
            x="epoch",
            y="validation_auc",
            series="model",
        ),
    ]
    if details.members is not None:
        ratios = f"Ratios that it found: {'; '.join(details.ratios)}." if details.ratios else ""
        parts.append(Table("blend_members", "What the blend is made of", details.members, ratios))
    return Section("Tests and details", parts, folded=True)
