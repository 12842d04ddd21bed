"""The one runner: it fits pipelines on folds, for training, tuning and the studies alike.

It holds the numeric libraries to one thread, since their sums depend on the number of threads.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from obligor.base.cluster import on_cluster
from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.base.parallel import core_count, in_threads
from obligor.base.progress import Advance, stage
from obligor.base.settings.running import MachineSettings
from obligor.evaluation.checkpoints import Checkpoints
from obligor.evaluation.runs import FoldResult, ModelRun
from obligor.models.pipeline import RiskPipeline, SharedSteps
from obligor.stats.splits import Fold

# Looks at a fitted pipeline and its test rows before it is thrown away; returns JSON-like data.
Observer = Callable[[RiskPipeline, Dataset], dict[str, Any]]

ONE_CORE = MachineSettings(jobs=1)


@dataclass(frozen=True)
class _Task:
    """A fold, and the models that share a first step, which is then fitted only once."""

    number: int
    fold: Fold
    pipelines: dict[str, RiskPipeline]
    observe: Observer | None
    stop_on_test: bool


def run(
    pipelines: Mapping[str, RiskPipeline],
    rows: Dataset,
    folds: Sequence[Fold],
    machines: MachineSettings = ONE_CORE,
    *,
    label: str | None = None,
    observe: Observer | None = None,
    stop_on_test: bool = False,
    checkpoints: Path | None = None,
) -> dict[str, ModelRun]:
    """Fit each pipeline on each fold's training rows, and score the fold's test rows.

    A model that fails is returned with its error, and the others go on.

    Parameters
    ----------
    label : str, optional
        What to call the work in the progress display.
    observe : callable, optional
        A module-level function whose findings are kept in each fold's ``observed``.
    stop_on_test : bool
        Let early stopping watch the scored rows. This is a flaw, there to be measured.
    checkpoints : Path, optional
        A folder in which finished folds are kept, and found again.
    """
    with stage(label, len(pipelines) * len(folds)) as advance:
        store = None
        if checkpoints is not None:
            store = Checkpoints(checkpoints, rows, (stop_on_test, getattr(observe, "__name__", "")))
        self_validating = [
            name
            for name, pipeline in pipelines.items()
            if store is None and not stop_on_test and _validates_itself(pipeline, folds, len(rows))
        ]
        results: dict[str, dict[int, FoldResult | str]] = {name: {} for name in pipelines}
        tasks = []
        for number, fold in enumerate(folds):
            families: dict[str, dict[str, RiskPipeline]] = defaultdict(dict)
            for name, pipeline in pipelines.items():
                if store and (saved := store.find(pipeline, fold)):
                    results[name][number] = saved
                    advance()
                elif name not in self_validating:
                    families[pipeline.key_through(0)][name] = pipeline
            tasks += [
                _Task(number, fold, some, observe, stop_on_test) for some in families.values()
            ]
        # Models are listed from simple to slow. Starting the slowest first ends the cores together.
        order = {name: place for place, name in enumerate(pipelines)}
        tasks.sort(key=lambda task: -max(map(order.__getitem__, task.pipelines)))

        for task, done in zip(tasks, _execute(tasks, rows, machines, advance), strict=True):
            for name, result in done.items():
                results[name][task.number] = result
                if store and isinstance(result, FoldResult):
                    store.save(pipelines[name], task.fold, result)

        runs = {name: _collect(by_fold) for name, by_fold in results.items()}
        for name in self_validating:
            work = partial(_run_self_validating, pipelines[name], folds, observe, machines.jobs)
            runs[name] = _once(work, rows, machines)
            for _ in folds:
                advance()
    return runs


def fit(
    pipeline: RiskPipeline, rows: Dataset, machines: MachineSettings = ONE_CORE
) -> RiskPipeline:
    """Fit a pipeline on all ``rows``, as the runner fits it on a fold."""
    return _once(partial(_fit_whole, pipeline, machines.jobs), rows, machines)


def _execute(
    tasks: list[_Task], rows: Dataset, machines: MachineSettings, advance: Advance
) -> Iterator[dict[str, FoldResult | str]]:
    if machines.cluster and tasks:
        for done in on_cluster(_run_task, rows, tasks, machines.cluster):
            for _ in done:
                advance()
            yield done
    else:
        with threadpool_limits(1):
            yield from in_threads(partial(_run_task, rows, advance=advance), tasks, machines.jobs)


def _once(work: Callable[[Dataset], Any], rows: Dataset, machines: MachineSettings) -> Any:
    if machines.cluster:
        [result] = on_cluster(lambda shared, _: work(shared), rows, [None], machines.cluster)
        return result
    return work(rows)


def _run_task(
    rows: Dataset, task: _Task, advance: Advance = lambda: None
) -> dict[str, FoldResult | str]:
    train, test = rows.take(task.fold.train), rows.take(task.fold.test)
    if task.stop_on_test:
        train = replace(train, validation=(test.inputs, test.outcomes, test.weights))
    shared: SharedSteps = {}
    results: dict[str, FoldResult | str] = {}
    with threadpool_limits(1):
        for name, pipeline in task.pipelines.items():
            started = time.perf_counter()
            try:
                fitted = clone(pipeline).fit_rows(train, shared)
                log_odds = np.asarray(fitted.decision_function(test.inputs), np.float64)
                if not np.isfinite(log_odds).all():
                    raise ValueError("its probabilities are not numbers")
                seconds = time.perf_counter() - started
                observed = task.observe(fitted, test) if task.observe else {}
                results[name] = FoldResult(task.fold.test, log_odds, seconds, observed)
            except Exception as error:
                results[name] = _describe(error)
            advance()
    return results


def _validates_itself(pipeline: RiskPipeline, folds: Sequence[Fold], count: int) -> bool:
    """Tell whether the model cross-validates inside its own fit, and can use these folds.

    One fit of such a model gives both its out-of-fold log-odds and the final model.
    """
    if type(pipeline) is not RiskPipeline or len(pipeline.steps) > 1:
        return False
    partition = sum(len(fold.test) for fold in folds) == count and all(
        len(fold.train) + len(fold.test) == count for fold in folds
    )
    return partition and has_fit_parameter(pipeline.steps[0][1], "folds")


def _run_self_validating(
    pipeline: RiskPipeline,
    folds: Sequence[Fold],
    observe: Observer | None,
    jobs: int | None,
    rows: Dataset,
) -> ModelRun:
    started = time.perf_counter()
    pipeline = _on_cores(pipeline, jobs)
    name, model = pipeline.steps[0]
    try:
        with threadpool_limits(1):
            model.fit(
                rows.inputs,
                rows.outcomes,
                sample_weight=rows.weights,
                groups=rows.groups,
                folds=folds,
            )
    except Exception as error:
        return ModelRun([], _describe(error))
    fitted = pipeline.assemble([(name, model)])
    seconds = (time.perf_counter() - started) / len(folds)
    observed = observe(fitted, rows) if observe else {}
    results = [FoldResult(test, model.out_of_fold_[test], seconds, observed) for _, test in folds]
    return ModelRun(results, fitted=fitted)


def _fit_whole(pipeline: RiskPipeline, jobs: int | None, rows: Dataset) -> RiskPipeline:
    with threadpool_limits(1):
        return _on_cores(pipeline, jobs).fit_rows(rows, {})


def _on_cores(pipeline: RiskPipeline, jobs: int | None) -> RiskPipeline:
    """Copy a pipeline, giving the cores to a blend, whose result does not depend on them."""
    copy = clone(pipeline)
    classifier = copy.steps[-1][1]
    if has_fit_parameter(classifier, "folds"):
        classifier.set_params(n_jobs=core_count(jobs))
    return copy


def _collect(by_fold: dict[int, FoldResult | str]) -> ModelRun:
    results = [by_fold[number] for number in sorted(by_fold)]
    error = next((result for result in results if isinstance(result, str)), None)
    return ModelRun([] if error else [r for r in results if isinstance(r, FoldResult)], error)


def _describe(error: Exception) -> str:
    message = " ".join(str(error).split())
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}"
