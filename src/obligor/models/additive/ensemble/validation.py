"""Cross-validating the blend's members, to choose each one's rounds and weight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.base.parallel import in_threads
from obligor.models.additive.ensemble.components import Components, fit_components
from obligor.models.additive.ensemble.members import Checkpoint, Member, members_of
from obligor.models.additive.ensemble.recipe import Recipe
from obligor.models.additive.ensemble.stacking import fit_stack
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.additive.fitting.sampling import subsample, total_loss
from obligor.stats.splits import Fold

# A further checkpoint must cut the validation loss by this share.
_MIN_GAIN = 1e-4
_MAX_STACKING_ROWS = 40_000


@dataclass(frozen=True)
class Choice:
    """A member that stacking kept, with its rounds and its weight."""

    member: Member
    rounds: int
    weight: float


@dataclass
class _Path:
    """One member on every fold: its checkpoints, with log-odds by row, and their fold losses."""

    member: Member
    fits: list[Iterator[Checkpoint]]
    checkpoints: list[Checkpoint] = field(default_factory=list)
    losses: list[list[float]] = field(default_factory=list)

    def best(self, folds: Array | slice = slice(None)) -> Checkpoint:
        """Return the checkpoint with the lowest validation loss on ``folds``."""
        totals = np.array(self.losses)[:, folds].sum(axis=1)
        return self.checkpoints[np.argmin(totals * (1 + _MIN_GAIN * np.arange(len(totals))))]


def fold_components(loans: Dataset, fold: Fold, encoding: Encoding, recipe: Recipe) -> Components:
    """Fit what the members share on a fold's training loans."""
    # Zero weights select the fold, so that only the loans that are sampled are copied.
    weights = loans.row_weights * np.bincount(fold.train, minlength=len(loans))
    return fit_components(replace(loans, weights=weights), loans.take(fold.test), encoding, recipe)


def cross_validate(
    loans: Dataset,
    folds: Sequence[Fold],
    by_fold: Sequence[Components],
    recipe: Recipe,
    jobs: int | None,
) -> tuple[list[Choice], float, Floats]:
    """Return the members and the intercept that all the folds choose, and out-of-fold log-odds.

    Each fold's log-odds use the rounds and weights that the other folds choose.
    """
    paths = _fit_paths(loans, folds, by_fold, recipe, jobs)
    numbered = replace(loans, inputs=np.arange(len(loans)))

    def choose(numbers: Array) -> tuple[list[Choice], float, Floats]:
        best = [path.best(numbers) for path in paths]
        log_odds = np.array([checkpoint.log_odds for checkpoint in best])
        sizes = np.array([checkpoint.leaves for checkpoint in best]) / recipe.leaf_budget
        tested = numbered.take(np.concatenate([folds[number].test for number in numbers]))
        tested = subsample(tested, _MAX_STACKING_ROWS)
        stack = fit_stack(log_odds[:, tested.inputs], sizes, tested, recipe.leaf_cost)
        choices = [
            Choice(path.member, checkpoint.rounds, weight)
            for path, checkpoint, weight in zip(paths, best, stack.weights.tolist(), strict=True)
            if weight
        ]
        return choices, stack.intercept, stack.log_odds(log_odds)

    every = np.arange(len(folds))
    (choices, intercept, _), *by_others = in_threads(
        choose, [every, *(np.delete(every, number) for number in every)], jobs
    )
    parts = [log_odds[fold.test] for (*_, log_odds), fold in zip(by_others, folds, strict=True)]
    return choices, intercept, _by_row(parts, folds, len(loans)).astype(np.float64)


def _fit_paths(
    loans: Dataset,
    folds: Sequence[Fold],
    by_fold: Sequence[Components],
    recipe: Recipe,
    jobs: int | None,
) -> list[_Path]:
    """Advance each member on all folds together, until its validation loss stops falling."""
    prepared = [(own, loans.take(fold.test)) for own, fold in zip(by_fold, folds, strict=True)]
    paths = [
        _Path(member, [member.checkpoints(*fold) for fold in prepared])
        for member in members_of(recipe)
    ]
    active = list(paths)
    while active:
        fits = [fit for path in active for fit in path.fits]
        results = iter(list(in_threads(lambda fit: next(fit, None), fits, jobs)))
        improving = []
        for path in active:
            reached = [checkpoint for _ in folds if (checkpoint := next(results))]
            if not reached:
                continue
            parts = [checkpoint.log_odds for checkpoint in reached]
            path.checkpoints.append(reached[0]._replace(log_odds=_by_row(parts, folds, len(loans))))
            path.losses.append(
                [
                    total_loss(held, components.base_log_odds + part)
                    for (components, held), part in zip(prepared, parts, strict=True)
                ]
            )
            if path.best() is path.checkpoints[-1]:
                improving.append(path)
        active = improving
    return paths


def _by_row(parts: Sequence[Floats], folds: Sequence[Fold], count: int) -> Array:
    """Put each fold's log-odds at its rows of the table, in single precision to save memory."""
    gathered = np.full(count, np.nan, np.float32)
    for part, fold in zip(parts, folds, strict=True):
        gathered[fold.test] = part
    return gathered
