"""A smooth additive model and a few unlike sets of trees, weighted on held-out loans."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from lightgbm import Booster

from obligor.base.dataset import Validation
from obligor.base.errors import InputError
from obligor.base.parallel import in_threads
from obligor.base.settings.running import Effort
from obligor.models.additive.base import SumClassifier
from obligor.models.additive.encoding import Encoding
from obligor.models.additive.joining import Tree, joined, leaf_count, merged, scaled, trees_of
from obligor.models.additive.recipe import Recipe, recipe_for
from obligor.models.additive.sample import Sample
from obligor.models.additive.shared_components import Groundwork, lay_groundwork
from obligor.models.additive.terms import FittedTerms
from obligor.models.additive.trees import grow
from obligor.models.additive.trials import Verdict, try_members
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.stats.splits import Fold

_MEMBERS_SCHEMA = {"member": str, "weight": float, "trees": int, "leaves": int}


class _Fitted(NamedTuple):
    """A member: its trees, which add to its terms if it has any."""

    name: str
    weight: float
    trees: list[Tree]
    terms: FittedTerms | None = None


class BlendClassifier(SumClassifier):
    """A smooth additive model and several sets of trees, with ratios that they discover.

    Every member is tried on folds, which choose its rounds and its weight. Those that earn a
    weight are then fitted once on all the loans, and added up.

    Parameters
    ----------
    effort : {"quick", "normal", "best"}
        How many members to try, in how fine steps, and within what budget of leaves.
    special_codes, monotone, text
        As in :class:`~obligor.models.additive.logistic.LogisticClassifier`.
    n_jobs : int or None
        Threads to use, or None for one on each core. The result does not depend on it.
    random_state : int
        Fixes every random choice.

    Attributes
    ----------
    out_of_fold_ : array
        Each loan's log-odds from members fitted without its fold, with rounds and weights
        chosen by the other folds. NaN for a loan that no fold tests.
    members_ : polars.DataFrame
        The members kept: ``member``, ``weight``, ``trees`` and ``leaves``.
    ratios_ : list of str
        The ratios that the model uses, such as ``"debt / income"``.
    """

    # A pipeline sets this share of loans aside before it resamples the rest.
    validation_share = 0.25

    def __init__(
        self,
        *,
        effort: Effort = "normal",
        special_codes: Mapping[str, Sequence[float]] | None = None,
        monotone: Mapping[str, str] | None = None,
        text: Sequence[str] = (),
        n_jobs: int | None = 1,
        random_state: int = 0,
    ) -> None:
        self.effort = effort
        self.special_codes = special_codes
        self.monotone = monotone
        self.text = text
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        folds: Sequence[Fold] | None = None,
        validation: Validation | None = None,
    ) -> Self:
        """Fit the blend. ``folds`` test no loan twice; if not given, they keep ``groups`` whole.

        Resampled loans have copies across any folds. Pass ``validation`` (loans, 0/1 outcomes,
        weights), set aside before resampling, to judge the members on instead.
        """
        sample = Sample.for_fitting(self, X, y, sample_weight, groups)
        encoding = Encoding(self.special_codes, self.monotone, self.text, self.random_state)
        recipe = recipe_for(self.effort, *sample.inputs.shape)
        if validation is None:
            tried, folds = sample, folds or sample.folds(recipe.folds, self.random_state)
        else:
            tried, folds = _beside(sample, Sample.for_stopping(self, validation))
        if len(folds) < 2:
            raise InputError(
                "The blend needs two folds or more to weigh its members. "
                "Give it the loans of more borrowers, or choose another model."
            )
        verdict, out_of_fold = try_members(tried, folds, encoding, recipe, self.n_jobs)
        self.out_of_fold_ = out_of_fold[: len(sample)]
        groundwork = lay_groundwork(sample, None, encoding, recipe)
        members = _fit_members(groundwork, recipe, verdict, self.n_jobs)
        self.sum_ = _added_up(groundwork, members, verdict.stack.intercept)
        rows = [(name, weight, len(trees), leaf_count(trees)) for name, weight, trees, _ in members]
        self.members_ = pl.DataFrame(rows, _MEMBERS_SCHEMA, orient="row")
        used = {term.value.columns for term in self.sum_.terms}
        used |= {value.columns for trees in self.sum_.trees for value in trees.values}
        pairs = (ratio.columns for ratio in groundwork.ratios)
        self.ratios_ = [" / ".join(pair) for pair in pairs if pair in used]
        return self


def _beside(train: Sample, held: Sample) -> tuple[Sample, list[Fold]]:
    """Return both sets of loans, with folds that each test half of ``held``.

    The held-out defaults are weighted up to the default rate that the members are fitted at.
    """
    lift = np.exp(train.base_log_odds - held.base_log_odds)
    both = Sample(
        pl.concat([train.inputs, held.inputs], how="vertical_relaxed"),
        np.arange(len(train) + len(held)),
        np.r_[train.outcome, held.outcome],
        np.r_[train.weights, held.weights * lift**held.outcome],
    )
    return both, [Fold(train.rows, len(train) + fold.test) for fold in held.folds(2, 0)]


def _fit_members(
    groundwork: Groundwork, recipe: Recipe, verdict: Verdict, jobs: int | None
) -> list[_Fitted]:
    """Fit the members that earned a weight."""
    smooth, linear, forest, *weights = verdict.stack.weights.tolist()
    kept = [row for row in zip(recipe.boosters, weights, verdict.rounds, strict=True) if row[1]]

    def grown(task: tuple[Booster, int]) -> list[Tree]:
        grow(*task)
        return trees_of(task[0])

    tasks = [(groundwork.booster(member), rounds) for member, _, rounds in kept]
    neighbours = groundwork.forest(recipe.forest_leaves) if forest else []
    boosted = list(in_threads(grown, tasks, jobs))
    _trim(boosted, recipe.leaf_budget - leaf_count(neighbours))
    members = [
        _Fitted("smooth", smooth, [], groundwork.smooth),
        _Fitted("linear", linear, [], groundwork.linear),
        _Fitted("neighbours", forest, neighbours),
        *(
            _Fitted(member.name, weight, trees, groundwork.smooth if member.on_smooth else None)
            for (member, weight, _), trees in zip(kept, boosted, strict=True)
        ),
    ]
    return [member for member in members if member.weight]


def _trim(boosters: Sequence[list[Tree]], most_leaves: int) -> None:
    """Take back the largest booster's last trees, where they grew larger than on the folds."""
    while sum(map(leaf_count, boosters)) > most_leaves:
        max(boosters, key=leaf_count).pop()


def _added_up(groundwork: Groundwork, members: Sequence[_Fitted], intercept: float) -> LogOddsSum:
    """Return the weighted sum of the members, with one term a feature and one set of trees."""
    terms: list[Term] = []
    for member in members:
        if member.terms is not None:
            intercept += member.weight * (member.terms.intercept - groundwork.base_log_odds)
            terms += [term.rescaled(member.weight) for term in member.terms.terms]
    trees = [scaled(tree, member.weight) for member in members for tree in member.trees]
    return LogOddsSum(
        intercept=intercept, terms=merged(terms), trees=joined(trees, groundwork.values)
    )
