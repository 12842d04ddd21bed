"""The bank study's tables and figures."""

from collections.abc import Iterator

import polars as pl

from obligor.base.exhibits import Chart, Section, Table
from obligor.stats.metrics import confusion_metrics
from obligor.stats.odds import expit
from obligor.studies.bank_hybrid.models import KERNELS, SHAPES
from obligor.studies.bank_hybrid.paper import HEADS, MODELS
from obligor.studies.exhibits import fits, results
from obligor.studies.exhibits import loans as descriptive
from obligor.studies.setup import Setup
from obligor.studies.trials import Trial, Trials
from obligor.validation.breakdown import breakdown
from obligor.validation.fairness import trait_groups

METRICS = ("accuracy", "precision", "recall", "f1", "auc", "specificity", "error")

_BY_CLASS = ("precision", "recall", "f1")
_MAX_SUMMARISED = 100
_BY_GROUP = ("group", "loans", "predicted_rate", "observed_rate", "auc")


def exhibits(setup: Setup, trials: Trials) -> Iterator[Section]:
    main, rows = trials.for_exhibits("original"), setup.closed.rows()
    sources = results.feature_sources(trials, ["original", "tuned"], HEADS)
    yield Section("Our own question: what the network adds", [sources])
    yield Section(
        "The loans",
        [
            descriptive.class_counts(setup.closed),
            descriptive.dictionary(
                rows.inputs, "dictionary", "Inputs in order, with their codes", coded=True
            ),
            descriptive.number_summary(
                descriptive.numbers(rows.inputs, rows.outcomes, _MAX_SUMMARISED)
            ),
        ],
    )
    yield Section(
        "The four models",
        [
            results.metric_table("comparison", "The four models", main, METRICS, MODELS),
            *(_two_panels(trial, model) for trial, model in results.each_run(main, MODELS)),
            fits.parameters(main, "A hybrid's row gives its classifier's settings."),
            fits.best_parameters(trials.of("published") + trials.of("sound", "tuned")),
            results.definitions(METRICS),
        ],
    )
    yield Section("The sweeps", list(_sweeps(trials)))
    yield Section("One split", [results.split_spread(trials.of("flaw", "one-split"))])
    yield Section("Protected traits", [_by_group(setup, trials)])


def _sweeps(trials: Trials) -> Iterator[Table]:
    kernels, shapes = trials.of("published", *KERNELS), trials.of("published", *SHAPES)
    yield results.metric_table("svm_by_kernel", "The SVM by kernel", kernels, METRICS)
    for head in ("forest", "tree"):
        title, hybrid = f"The {head} by criterion and depth", [f"cnn-1d+{head}"]
        yield results.metric_table(f"{head}_by_shape", title, shapes, METRICS, hybrid)
    by_class = results.stacked(
        results.labelled(_by_class(trial, model), condition=trial.condition, model=model)
        for trial, model in results.each_run(shapes)
    )
    yield Table("sweep_by_class", "Performance and errors of each class", by_class)
    ratios = [trial for trial in trials.of("published") if trial.condition.startswith("split-")]
    yield results.metric_table("other_ratios", "Other split ratios", ratios, METRICS)


def _by_class(trial: Trial, model: str) -> pl.DataFrame:
    counts = trial.metrics(model)
    tp, fp, tn, fn = (counts[cell] for cell in ("tp", "fp", "tn", "fn"))
    views = (
        confusion_metrics(tp=tn, fp=fn, tn=tp, fn=fp),
        confusion_metrics(tp=tp, fp=fp, tn=tn, fn=fn),
    )
    return pl.DataFrame(
        {"outcome": label}
        | {metric: view[metric] for metric in _BY_CLASS}
        | {"right": round(view["tp"]), "wrong": round(view["fn"])}
        for label, view in zip(descriptive.CLASSES, views, strict=True)
    )


def _two_panels(trial: Trial, model: str) -> Chart:
    long = _by_class(trial, model).unpivot(index="outcome", variable_name="measure")
    is_metric = pl.col("measure").is_in(_BY_CLASS)
    panel = pl.when(is_metric).then(pl.lit("performance")).otherwise(pl.lit("loans classified"))
    return Chart(
        f"by_class_{model.replace('+', '_')}",
        f"Performance and classification error of {model}",
        "bar",
        long.with_columns(panel=panel),
        x="measure",
        y="value",
        series="outcome",
        panel="panel",
        y_label="",
    )


def _by_group(setup: Setup, trials: Trials) -> Table:
    loans, frames = setup.sound.loans, []
    for trial, model in results.each_run(trials.of("sound", "original"), ["cnn-1d"]):
        risk = expit(trial.runs[model].out_of_fold()[1])
        frames += [
            results.labelled(
                breakdown(trait_groups(loans, trait), loans, risk)[_BY_GROUP], trait=trait
            )
            for trait in setup.sound.audit.protected
        ]
    note = "The CNN's sound out-of-fold probabilities. --drop leaves a trait out of every model."
    return Table("by_group", "Results by protected group", results.stacked(frames), note)
