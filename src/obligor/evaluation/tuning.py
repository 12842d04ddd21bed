"""A search for a pipeline's parameters that sees only the rows the pipeline is fitted on."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from obligor.base.dataset import Dataset
from obligor.evaluation.comparison import fold_metrics
from obligor.evaluation.runner import run
from obligor.models.pipeline import RiskPipeline, SharedSteps
from obligor.stats.splits import stratified_folds

Setting = dict[str, Any]
Space = Mapping[str, tuple[Any, ...]]


class Tuned(RiskPipeline):
    """A pipeline that chooses its parameters by AUC on inner folds, and then fits with them.

    Inside the runner's folds, that is nested cross-validation.

    Parameters
    ----------
    steps, correct_prior
        As for ``RiskPipeline``.
    space : dict
        The values to try for each ``step__parameter``.
    method : {"grid", "bayes"}
        ``grid`` tries every combination, or a random choice of them when they exceed the budget.
        ``bayes`` lets Optuna's Parzen estimator search between each number's outer values.
    budget : int or None
        The most settings to try. None allows a whole grid.
    folds : int
        The number of inner folds.

    Attributes
    ----------
    best_params_ : dict
    trials_ : list of dict
        Each setting tried, with its ``auc``.
    """

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        space: Space,
        method: Literal["grid", "bayes"] = "grid",
        budget: int | None = None,
        folds: int = 3,
        random_state: int = 0,
        correct_prior: bool = True,
    ) -> None:
        super().__init__(steps, correct_prior=correct_prior)
        self.space = space
        self.method = method
        self.budget = budget
        self.folds = folds
        self.random_state = random_state

    def fit_rows(self, rows: Dataset, shared: SharedSteps) -> Self:
        """Search on ``rows``, then fit the best setting on all of them."""
        folds = stratified_folds(
            rows.outcomes, self.folds, groups=rows.groups, seed=self.random_state
        )
        tried: list[tuple[Setting, float]] = []

        def evaluate(settings: list[Setting]) -> list[float]:
            runs = run({str(n): self._with(each) for n, each in enumerate(settings)}, rows, folds)
            aucs = [
                0.0 if result.error else fold_metrics({name: result}, rows)["auc"].to_numpy().mean()
                for name, result in runs.items()
            ]
            tried.extend(zip(settings, aucs, strict=True))
            return aucs

        if self.method == "grid":
            evaluate(self._grid())
        else:
            self._search(evaluate)
        self.trials_ = [setting | {"auc": auc} for setting, auc in tried]
        self.best_params_ = tried[int(np.argmax([auc for _, auc in tried]))][0]
        best = self._with(self.best_params_).fit_rows(rows, shared)
        return self.assemble(best.steps_, best.shift_)

    def _with(self, setting: Setting) -> RiskPipeline:
        plain = RiskPipeline(self.steps, correct_prior=self.correct_prior)
        return clone(plain).set_params(**setting)

    def _grid(self) -> list[Setting]:
        grid = ParameterGrid(dict(self.space))
        if self.budget is None or len(grid) <= self.budget:
            return list(grid)
        return list(ParameterSampler(dict(self.space), self.budget, random_state=self.random_state))

    def _search(self, evaluate: Callable[[list[Setting]], list[float]]) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        budget = self.budget or len(ParameterGrid(dict(self.space)))
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=max(2, budget // 3), seed=self.random_state
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for _ in range(budget):
            trial = study.ask()
            setting = {name: _suggest(trial, name, values) for name, values in self.space.items()}
            study.tell(trial, evaluate([setting])[0])


def _suggest(trial: Any, name: str, values: tuple[Any, ...]) -> Any:
    """Draw from between a number's outer values, on a log scale where they are far apart."""
    numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
    if not numeric or min(values) < 0:
        return values[trial.suggest_categorical(name, range(len(values)))]
    low, high = min(values), max(values)
    whole = all(isinstance(value, Integral) for value in values)
    draw = trial.suggest_int if whole else trial.suggest_float
    return draw(name, low, high, log=0 < 10 * low <= high)
