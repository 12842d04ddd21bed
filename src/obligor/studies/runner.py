"""Running a study's experiments."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from obligor.base.errors import InputError
from obligor.base.parallel import in_threads
from obligor.base.progress import notice, stage
from obligor.base.settings.running import MachineSettings
from obligor.evaluation.runner import run
from obligor.evaluation.runs import ModelRun
from obligor.studies.experiment import Experiment, Recipe, Skipped
from obligor.studies.setup import Setup
from obligor.studies.study import Study
from obligor.studies.trials import Protocol, Trial, Trials


@dataclass(frozen=True)
class StudyRun:
    """A study that has run: its ``trials``, and the conditions that the tape could not support."""

    study: Study
    setup: Setup
    trials: Trials
    skipped: list[tuple[Protocol, Skipped]]


def run_study(study: Study, setup: Setup, checkpoints: Path) -> StudyRun:
    """Run the protocols that the settings ask for.

    Each finished fold is kept in ``checkpoints``. A stopped study resumes from there, and a fit
    that two protocols have in common is made once.
    """
    flaws = {flaw.name for flaw in study.paper.flaws}
    trials: list[Trial] = []
    skipped: list[tuple[Protocol, Skipped]] = []
    # Some recipes fit steps ahead of the runner, and their rounding depends on the thread count.
    with threadpool_limits(1):
        for protocol, recipe in _recipes_to_run(study, setup):
            experiments = _record_skips(protocol, recipe(setup), skipped)
            trials += _run_all(protocol, experiments, setup.settings, checkpoints)
    trials = [
        replace(trial, protocol="sound")
        if trial.protocol == "flaw" and trial.condition not in flaws
        else trial
        for trial in trials
    ]
    _report_errors(trials)
    return StudyRun(study, setup, Trials(trials), skipped)


def _recipes_to_run(study: Study, setup: Setup) -> list[tuple[Protocol, Recipe]]:
    """List the recipes that the settings ask for and the tape allows."""
    recipes: list[tuple[Protocol, Recipe]] = [
        ("published", study.published),
        ("sound", study.sound),
        ("flaw", study.flaws),
    ]
    wanted = "published" if setup.sound.loans.problem else setup.settings.protocol
    return [(protocol, recipe) for protocol, recipe in recipes if wanted in (protocol, "both")]


def _record_skips(
    protocol: Protocol,
    steps: Iterable[Experiment | Skipped],
    skipped: list[tuple[Protocol, Skipped]],
) -> Iterator[Experiment]:
    for step in steps:
        if isinstance(step, Skipped):
            skipped.append((protocol, step))
        else:
            yield step


def _run_all(
    protocol: Protocol, experiments: Iterable[Experiment], machines: MachineSettings, folder: Path
) -> Iterator[Trial]:
    """Run an experiment's folds in parallel, or several single-split experiments at once."""
    for one_split, group in groupby(experiments, lambda each: len(each.folds) == 1):
        if not one_split:
            for experiment in group:
                yield from _run(protocol, machines, folder, experiment)
            continue
        batch = list(group)
        one_core = MachineSettings(jobs=1, cluster=machines.cluster)
        work = partial(_run, protocol, one_core, folder, labelled=False)
        with stage(f"{protocol.capitalize()}: single splits", len(batch)) as advance:
            for trials in in_threads(work, batch, 1 if machines.cluster else machines.jobs):
                yield from trials
                advance()


def _run(
    protocol: Protocol,
    machines: MachineSettings,
    folder: Path,
    experiment: Experiment,
    *,
    labelled: bool = True,
) -> list[Trial]:
    conditions, rows = experiment.conditions, experiment.rows
    runs = run(
        {
            f"{condition}/{model}": pipeline
            for condition, pipelines in conditions.items()
            for model, pipeline in pipelines.items()
        },
        rows,
        experiment.folds,
        machines,
        label=f"{protocol.capitalize()}: {', '.join(conditions)}" if labelled else None,
        observe=experiment.observe,
        stop_on_test=experiment.stop_on_test,
        checkpoints=folder,
    )
    if not experiment.correct_prior:
        runs = {name: _uncorrected(result) for name, result in runs.items()}
    outcomes = replace(rows, inputs=np.empty((len(rows), 0)))
    trials = []
    for condition, pipelines in conditions.items():
        own = {model: runs[f"{condition}/{model}"] for model in pipelines}
        errors = {model: result.error for model, result in own.items() if result.error}
        ran = {model: result for model, result in own.items() if model not in errors}
        about, folds = experiment.about, experiment.folds
        trials.append(Trial(protocol, condition, about, outcomes, folds, pipelines, ran, errors))
    return trials


def _uncorrected(result: ModelRun) -> ModelRun:
    """Remove the prior correction, so that one fit serves both protocols."""
    folds = [replace(f, log_odds=f.log_odds - f.observed["shift"]) for f in result.folds]
    return replace(result, folds=folds)


def _report_errors(trials: list[Trial]) -> None:
    errors = {error: model for trial in trials for model, error in trial.errors.items()}
    if errors and not any(trial.runs for trial in trials):
        raise InputError(f"No model of the study could be fitted. {next(iter(errors))}")
    for error, model in errors.items():
        notice(f"The model {model!r} failed, and the study went on. {error}")
