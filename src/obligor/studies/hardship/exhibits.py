"""The hardship study's tables and figures."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from obligor.base.dataset import Dataset
from obligor.base.exhibits import Chart, Section, Table
from obligor.features.screening import category_tests, level_table, number_tests
from obligor.loans import lendingclub
from obligor.stats.metrics import measure
from obligor.stats.rates import rates_by
from obligor.studies.exhibits import fits, results
from obligor.studies.exhibits import loans as descriptive
from obligor.studies.hardship import plans
from obligor.studies.hardship.counts import counts_section
from obligor.studies.hardship.paper import LINEAR_SVM, METRICS, RIVALS, SVM
from obligor.studies.hardship.title_exhibits import titles_section
from obligor.studies.setup import Setup
from obligor.studies.trials import COUNTS, Protocol, Trial, Trials
from obligor.validation.segments import segment_rules

_LEVEL, _MAX_LEVELS = 0.05, 30
_NO_PLANS = (
    "This tape has too few hardship plans, so the paper's method runs on all its loans, from "
    "origination, and what needs a plan's fields is skipped."
)
_SHARES = dict.fromkeys(("default_rate", "share", "low", "high", "still_open"), ".1%")


def exhibits(setup: Setup, trials: Trials) -> Iterator[Section]:
    rows, main = plans.predictors(setup, setup.closed, later=True), trials.for_exhibits("original")
    yield counts_section()
    if plans.has_plans(setup):
        yield Section("Censoring", [_censoring(trials), _by_plan_type(setup)])
    yield Section("The loans", list(_loans(setup, rows)))
    yield Section("The predictors", [*_category_tests(rows), _number_tests(rows)])
    yield titles_section(setup, trials)
    yield Section(
        "The models",
        [
            _against_svm(main),
            results.metric_table("svm_counts", "The SVM's counts", main, COUNTS, [SVM]),
            results.confusion("svm_confusion", "The SVM's confusion matrix", main, [SVM]),
            results.roc("roc", "ROC curves, with the no-skill diagonal", main),
            _precision_recall(main),
            _ratios(trials),
            fits.parameters(main, "These are our settings. The paper gives few."),
            results.definitions(METRICS),
        ],
    )
    yield Section("Rules of thumb", [_segments(setup), _caution_flags(rows)])


def _censoring(trials: Trials) -> Table:
    views: dict[str, tuple[Protocol, str]] = {
        "finished loans, as published": ("published", "original"),
        "as published, without the last year's plans": ("published", "older-plans"),
        "finished loans, other flaws corrected": ("flaw", "closed-loans-only"),
        "matured plans only": ("sound", "no-flaw-matured"),
        "the sound protocol": ("sound", "original"),
    }
    frame = pl.DataFrame(
        {"view": view, "model": model, "loans": len(trial.rows), "default_rate": trial.rows.rate}
        | dict(zip(("auc", "auc_low", "auc_high"), trial.estimate(model, "auc"), strict=True))
        for view, run in views.items()
        for trial, model in results.each_run(trials.of(*run), [SVM, LINEAR_SVM])
    )
    note = (
        "Censoring is the step from matured plans to all finished loans. Under a "
        "horizon the sound protocol predicts another outcome, early default, so its AUC differs "
        "for that reason too."
    )
    return Table("censoring", "What censoring adds", frame, note, _SHARES)


def _by_plan_type(setup: Setup) -> Table:
    title, kind = "Plans by type", plans.field(setup, plans.PLAN_TYPE)
    if kind is None:
        return Table("plan_types", title, pl.DataFrame())
    kinds = setup.tape.table[kind].cast(str).alias("type")
    frame = rates_by(kinds, plans.still_open(setup)).drop_nulls("type")
    frame = frame.select("type", plans="loans", still_open="observed")
    for name, cohort in (
        ("default_rate_if_finished", setup.closed),
        ("sound_default_rate", setup.sound),
    ):
        loans = cohort.loans
        rates = rates_by(
            loans.table[kind].cast(str).alias("type"), loans.defaulted, None, loans.weights
        )
        frame = frame.join(rates.select("type", pl.col("observed").alias(name)), "type", "left")
    note = "A type with no sound rate is too recent to judge."
    formats = dict.fromkeys(frame.columns[2:], ".1%")
    return Table("plan_types", title, frame.sort("plans", "type", descending=True), note, formats)


def _loans(setup: Setup, rows: Dataset) -> Iterator[str | Table]:
    loans = setup.closed.loans
    if not plans.has_plans(setup):
        yield _NO_PLANS
    yield descriptive.class_counts(setup.closed)
    if loans.dates is not None:
        years = rates_by(pl.Series("year", loans.dates).dt.year().cast(str), loans.defaulted)
        frame = years.select(
            "year", repaid=pl.col("loans") - pl.col("defaults"), defaulted="defaults"
        )
        yield Table("by_year", "Finished loans by start year", frame)
    of_plan = list(lendingclub.holding(lendingclub.POST_ORIGINATION, rows.inputs.columns))
    of_loan = [name for name in rows.inputs.columns if name not in of_plan]
    for name, title, columns in (
        ("loan_fields", "Loan fields", of_loan),
        ("plan_fields", "Plan fields", of_plan),
    ):
        yield descriptive.dictionary(pl.DataFrame([rows.inputs[c] for c in columns]), name, title)
    if (reason := plans.field(setup, "hardship_reason")) and plans.has_plans(setup):
        reasons = rates_by(loans.table[reason].cast(str).alias("reason"), loans.defaulted)
        frame = reasons.select("reason", "loans", default_rate="observed")
        yield Table("reasons", "Reasons for hardship", frame, formats=_SHARES)


def _category_tests(rows: Dataset) -> Iterator[Table]:
    tests = category_tests(rows.inputs, rows.outcomes).rename({"chi2": "chi_square"})
    yield Table("category_tests", "Chi-square tests", tests.sort("chi_square", descending=True))
    levels = results.stacked(
        results.labelled(level_table(rows.inputs[name], rows.outcomes), column=name)
        for name in tests.filter(pl.col("degrees") < _MAX_LEVELS)["column"]
    )
    formats = dict.fromkeys(("expected_good", "expected_bad"), ",.1f")
    yield Table("category_levels", "Observed and expected loans", levels, formats=formats)


def _number_tests(rows: Dataset) -> Table:
    pooled = number_tests(rows.inputs, rows.outcomes).drop("good_loans", "bad_loans")
    frame = pooled.with_columns(welch_t=number_tests(rows.inputs, rows.outcomes, "welch")["t"])
    note = "t and p are the pooled test's, as are the paper's values, though it writes Welch's."
    return Table("number_tests", "t-tests", frame, note)


def _against_svm(trials: Sequence[Trial]) -> Table:
    rows = []
    for trial, _ in results.each_run(trials, [SVM]):
        own = trial.metrics(SVM)
        for _, model in results.each_run([trial], [SVM, LINEAR_SVM, *RIVALS]):
            metrics = trial.metrics(model)
            matched = [name for name in METRICS if metrics[name] >= own[name] and model != SVM]
            figures = {name: metrics[name] for name in METRICS}
            rows.append(
                {"model": model} | figures | {"matches_or_beats_the_svm": ", ".join(matched)}
            )
        y = trial.rows.outcomes
        no_skill = measure(y, np.full(len(y), trial.rows.rate), trial.rows.weights)
        rows.append({"model": "no skill"} | {name: no_skill[name] for name in METRICS})
    title = "The SVM and its rivals"
    return Table("rivals", title, pl.DataFrame(rows), results.protocol_note(trials))


def _precision_recall(trials: Sequence[Trial]) -> Chart:
    no_skill = (
        pl.DataFrame({"model": "no skill", "recall": [0.0, 1.0], "precision": trial.rows.rate})
        for trial in trials
    )
    frame = results.stacked([results.curves(trials, [SVM]), *no_skill])
    title = "The SVM's precision against recall"
    return Chart(
        "precision_recall", title, "line", frame, x="recall", y="precision", series="model"
    )


def _ratios(trials: Trials) -> Table:
    at_ratios = (
        t for t in trials.of("published") if t.condition.startswith(("train-", "original"))
    )
    rows = [
        {"training_share": len(trial.folds[0].train) / len(trial.rows)}
        | {name: trial.metrics(SVM)[name] for name in METRICS}
        for trial, _ in results.each_run(at_ratios, [SVM])
    ]
    rows.sort(key=lambda row: row["training_share"])
    accuracies = [row["accuracy"] for row in rows] or [np.nan]
    note = f"Mean accuracy is {np.mean(accuracies):.3f}, and the best is {max(accuracies):.3f}."
    title = "The SVM at each split ratio"
    return Table("split_ratios", title, pl.DataFrame(rows), note, {"training_share": ".0%"})


def _segments(setup: Setup) -> Table:
    rows, title = plans.predictors(setup, setup.sound), plans.title_column(setup)
    if title is not None:
        rows = plans.with_titles(rows, setup.sound, title)
    rules = segment_rules(rows.inputs, rows.outcomes, rows.weights, [title] if title else [])
    note = (
        "Half of the loans chose the rules, and the other half gave these rates and 95% intervals."
    )
    return Table("segment_rules", "Segments, safest first", rules, note, _SHARES)


def _caution_flags(rows: Dataset) -> Table:
    flags = []
    significant = number_tests(rows.inputs, rows.outcomes).filter(pl.col("p") < _LEVEL)
    for name, mean, t in significant.select("column", "bad_mean", "t").iter_rows():
        values = rows.inputs[name].to_numpy()
        raised = values >= mean if t > 0 else values <= mean
        if raised.any() and not raised.all():
            flags.append(
                {
                    "flag": f"{name} {'>=' if t > 0 else '<='} {mean:,.5g}",
                    "share": raised.mean(),
                    "default_rate": rows.outcomes[raised].mean(),
                    "otherwise": rows.outcomes[~raised].mean(),
                }
            )
    note = "The paper takes its flags from class means. Ours use the finished defaults' means."
    formats = _SHARES | {"otherwise": ".1%"}
    return Table("caution_flags", "Caution flags", pl.DataFrame(flags), note, formats)
