"""The blend's members on the folds: how many rounds each deserves, and how much weight."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from lightgbm import Booster

from obligor.base.arrays import Array, Floats
from obligor.base.parallel import in_threads
from obligor.models.additive.encoding import Encoding
from obligor.models.additive.groundwork import Groundwork, lay_groundwork
from obligor.models.additive.recipe import Member
from obligor.models.additive.sample import Sample
from obligor.models.additive.stacking import Stack, fit_stack
from obligor.models.additive.trees import grow, held_log_odds
from obligor.stats.metrics import log_loss
from obligor.stats.splits import Fold

_FIRST_ROUNDS = 10
_GROWTH = 1.35


@dataclass
class Trial:
    """One member's boosters, which grow in step on all the folds.

    ``rounds`` and ``log_odds`` have an entry for each look at the held-out loans.
    """

    member: Member
    boosters: list[Booster]
    start: Floats
    rounds: list[int] = field(default_factory=list)
    log_odds: list[Array] = field(default_factory=list)

    @property
    def next_rounds(self) -> int:
        wanted = round(_GROWTH * self.rounds[-1]) if self.rounds else _FIRST_ROUNDS
        return min(max(wanted, _FIRST_ROUNDS + self.done), self.member.most_rounds)

    @property
    def done(self) -> int:
        return self.rounds[-1] if self.rounds else 0

    def best_look(self, held: Sample, positions: Array) -> int:
        """Return the look at which the held-out loans at ``positions`` were likeliest."""
        outcome, weights = held.outcome[positions], held.weights[positions]
        return int(
            np.argmin([log_loss(outcome, look[positions], weights) for look in self.log_odds])
        )


@dataclass(frozen=True)
class Verdict:
    """The rounds for each booster, and the weights of the smooth member and then the boosters."""

    rounds: list[int]
    stack: Stack
    out_of_fold: Floats


def try_members(
    sample: Sample,
    folds: Sequence[Fold],
    members: Sequence[Member],
    encoding: Encoding,
    jobs: int | None,
) -> Verdict:
    """Fit every member on every fold, and score each fold by choices made on the other folds."""
    tested = np.concatenate([fold.test for fold in folds])
    fold_numbers = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    held = sample.take(tested)

    def prepare(fold: Fold) -> tuple[Groundwork, Floats]:
        groundwork = lay_groundwork(sample.take(fold.train), sample.take(fold.test), encoding)
        return groundwork, groundwork.smooth.log_odds(sample.take(fold.test))

    groundworks, smooth_parts = zip(*in_threads(prepare, folds, jobs), strict=True)
    smooth = np.concatenate(smooth_parts)
    base = np.array([groundwork.base_log_odds for groundwork in groundworks])[fold_numbers]
    trials = [
        Trial(
            member,
            [groundwork.booster(member) for groundwork in groundworks],
            smooth if member.on_smooth else base,
        )
        for member in members
    ]
    everyone = np.arange(len(held))
    growing = trials
    while growing:
        _advance(growing, jobs)
        growing = [
            trial
            for trial in growing
            if trial.done < trial.member.most_rounds
            and trial.best_look(held, everyone) == len(trial.rounds) - 1
        ]

    def choose(positions: Array) -> tuple[list[int], Floats, Stack]:
        looks = [trial.best_look(held, positions) for trial in trials]
        log_odds = np.vstack([smooth, *(t.log_odds[k] for t, k in zip(trials, looks, strict=True))])
        judges = held.take(positions).weighed()
        rounds = [trial.rounds[look] for trial, look in zip(trials, looks, strict=True)]
        positions = positions[held.weights[positions] > 0]
        return rounds, log_odds, fit_stack(log_odds[:, positions], judges.outcome, judges.weights)

    out_of_fold = np.full(len(sample), np.nan)
    for number, fold in enumerate(folds):
        _, log_odds, stack = choose(np.flatnonzero(fold_numbers != number))
        out_of_fold[fold.test] = stack.log_odds(log_odds[:, fold_numbers == number])
    rounds, _, stack = choose(everyone)
    return Verdict(rounds, stack, out_of_fold)


def _advance(trials: Sequence[Trial], jobs: int | None) -> None:
    """Grow each trial to its next look, one booster to a thread."""

    def work(task: tuple[Trial, Booster]) -> Floats:
        trial, booster = task
        grow(booster, trial.next_rounds - trial.done)
        return held_log_odds(booster)

    tasks = [(trial, booster) for trial in trials for booster in trial.boosters]
    parts = iter(list(in_threads(work, tasks, jobs)))
    for trial in trials:
        added = np.concatenate([next(parts) for _ in trial.boosters])
        trial.log_odds.append((trial.start + added).astype(np.float32))
        trial.rounds.append(trial.next_rounds)
