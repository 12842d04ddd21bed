"""The blend's members on the folds: how many rounds each deserves, and how much weight.

A member's log-odds are measured here from those of its training loans' default rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from lightgbm import Booster

from obligor.base.arrays import Array, Floats
from obligor.base.parallel import in_threads
from obligor.models.additive.encoding import Encoding
from obligor.models.additive.joining import joined, leaf_count, trees_of
from obligor.models.additive.recipe import Member, Recipe
from obligor.models.additive.sample import Sample
from obligor.models.additive.shared_components import Groundwork, lay_groundwork
from obligor.models.additive.stacking import Stack, fit_stack
from obligor.models.additive.trees import grow, held_log_odds
from obligor.stats.splits import Fold

# Between looks at the held-out loans, a booster grows by this share of its rounds so far, or
# by one over its learning rate if that is more.
_GROWTH = 0.3
# More rounds are worth their trees if they cut the held-out loss by this share.
_LEAST_GAIN = 1e-4
# The weights are chosen on at most this many loans.
_MOST_JUDGES = 40_000


@dataclass(frozen=True)
class Verdict:
    """Each booster's rounds, and the members' weights: smooth, linear, neighbours, boosters."""

    rounds: list[int]
    stack: Stack


@dataclass
class _Trial:
    """One member's boosters, one for each fold, which grow in step.

    Each look at the held-out loans adds an entry to ``rounds``, to ``log_odds`` (by row of the
    table) and to ``losses`` (by fold).
    """

    member: Member
    boosters: list[Booster]
    starts: list[Floats | float]
    rounds: list[int] = field(default_factory=list)
    log_odds: list[Array] = field(default_factory=list)
    losses: list[list[float]] = field(default_factory=list)

    @cached_property
    def leaves_per_round(self) -> float:
        """The size of a tree, judged by the first fold once growth has ended."""
        return leaf_count(trees_of(self.boosters[0])) / self.rounds[-1]

    def next_step(self) -> int:
        """Return how many more rounds to grow before the next look: 0 once they stop paying."""
        if self.rounds and self.best_look(slice(None)) < len(self.rounds) - 1:
            return 0
        done = self.rounds[-1] if self.rounds else 0
        wanted = round(max(_GROWTH * done, 1 / self.member.parameters["learning_rate"]))
        return min(wanted, self.member.most_rounds - done)

    def best_look(self, folds: Array | slice) -> int:
        """Return the look that ``folds`` favour."""
        totals = np.array(self.losses)[:, folds].sum(axis=1)
        return int(np.argmin(totals * (1 + _LEAST_GAIN * np.arange(len(totals)))))


def try_members(
    sample: Sample, folds: Sequence[Fold], encoding: Encoding, recipe: Recipe, jobs: int | None
) -> tuple[Verdict, Floats]:
    """Fit every member on every fold.

    Returns the verdict of all the folds, and log-odds for each fold by the verdict of the others.
    """
    held = [sample.take(fold.test) for fold in folds]

    def prepare(number: int) -> tuple[Groundwork, Floats, Floats]:
        loans = held[number]
        groundwork = lay_groundwork(sample.take(folds[number].train), loans, encoding, recipe)
        base = groundwork.base_log_odds
        smooth, linear = groundwork.smooth.log_odds(loans), groundwork.linear.log_odds(loans)
        return groundwork, smooth - base, linear - base

    groundworks, smooth, linear = zip(*in_threads(prepare, range(len(folds)), jobs), strict=True)
    scoring = partial(_forest_log_odds, recipe.forest_leaves)
    forest = list(in_threads(scoring, zip(groundworks, held, strict=True), jobs))
    trials = [
        _Trial(
            member,
            [groundwork.booster(member) for groundwork in groundworks],
            list(smooth) if member.on_smooth else [0.0] * len(folds),
        )
        for member in recipe.boosters
    ]
    while growing := [trial for trial in trials if trial.next_step()]:
        _advance(growing, held, [groundwork.base_log_odds for groundwork in groundworks], jobs)

    fixed = [_by_row(parts, held) for parts in (smooth, linear, forest)]
    judge = partial(_judge, sample, held, fixed, trials, recipe)
    everyone = np.arange(len(folds))
    panels = [everyone, *(np.delete(everyone, number) for number in everyone)]
    (verdict, _), *by_others = in_threads(judge, panels, jobs)
    parts = [log_odds[loans.rows] for (_, log_odds), loans in zip(by_others, held, strict=True)]
    return verdict, _by_row(parts, held).astype(np.float64)


def _forest_log_odds(most_leaves: int, fold: tuple[Groundwork, Sample]) -> Floats:
    groundwork, held = fold
    trees = joined(groundwork.forest(most_leaves), groundwork.values)
    return trees[0].predict(held.inputs[held.rows]) if trees else np.zeros(len(held))


def _advance(
    trials: Sequence[_Trial], held: Sequence[Sample], bases: Sequence[float], jobs: int | None
) -> None:
    """Grow each trial to its next look, one booster to a thread."""

    def work(task: tuple[_Trial, int]) -> tuple[Floats, float]:
        trial, fold = task
        grow(trial.boosters[fold], trial.next_step())
        log_odds = trial.starts[fold] + held_log_odds(trial.boosters[fold])
        return log_odds, held[fold].loss(bases[fold] + log_odds)

    tasks = [(trial, fold) for trial in trials for fold in range(len(held))]
    results = iter(list(in_threads(work, tasks, jobs)))
    for trial in trials:
        parts, losses = zip(*(next(results) for _ in held), strict=True)
        trial.rounds.append(sum(trial.rounds[-1:]) + trial.next_step())
        trial.log_odds.append(_by_row(parts, held))
        trial.losses.append(list(losses))


def _judge(
    sample: Sample,
    held: Sequence[Sample],
    fixed: Sequence[Array],
    trials: Sequence[_Trial],
    recipe: Recipe,
    panel: Array,
) -> tuple[Verdict, Floats]:
    """Return the verdict of the folds in ``panel``, and every loan's log-odds under it."""
    looks = [(trial, trial.best_look(panel)) for trial in trials]
    members = np.array([*fixed, *(trial.log_odds[look] for trial, look in looks)])
    rounds = [trial.rounds[look] for trial, look in looks]
    leaves = [0.0, 0.0, recipe.forest_leaves]
    leaves += [trial.rounds[look] * trial.leaves_per_round for trial, look in looks]
    rows = np.concatenate([held[number].rows for number in panel])
    judges = sample.take(rows).weighed().thinned(_MOST_JUDGES, 0)
    stack = fit_stack(members[:, judges.rows], np.array(leaves) / recipe.leaf_budget, judges)
    return Verdict(rounds, stack), stack.log_odds(members)


def _by_row(parts: Sequence[Floats], held: Sequence[Sample]) -> Array:
    """Put each fold's log-odds at its rows of the table, in single precision to save memory."""
    gathered = np.full(held[0].inputs.height, np.nan, np.float32)
    for part, loans in zip(parts, held, strict=True):
        gathered[loans.rows] = part
    return gathered
