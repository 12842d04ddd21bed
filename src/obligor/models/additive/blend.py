"""A smooth additive model and a few different boosters, stacked by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, Self

import numpy as np
import polars as pl

from obligor.base.dataset import Dataset, Validation
from obligor.base.errors import InputError
from obligor.base.parallel import in_threads
from obligor.base.settings.running import Effort
from obligor.models.additive.base import SumClassifier
from obligor.models.additive.ensemble.components import Components, fit_components
from obligor.models.additive.ensemble.members import FittedMember
from obligor.models.additive.ensemble.recipe import recipe_for
from obligor.models.additive.ensemble.validation import Choice, cross_validate, fold_components
from obligor.models.additive.fitting.sampling import base_log_odds, inner_folds
from obligor.models.additive.fitting.terms import merged
from obligor.models.additive.fitting.tree_text import Tree, joined, leaf_count, scaled
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.stats.splits import Fold

_MEMBERS_SCHEMA = {"member": str, "weight": float, "trees": int, "leaves": int}


@dataclass(kw_only=True, eq=False, repr=False)
class BlendClassifier(SumClassifier):
    """A smooth additive model and several sets of trees, with ratios that they discover.

    Every member is tried on folds, which choose its rounds and its weight. Those with enough
    weight are then fitted once on all the loans, and added up.

    Parameters
    ----------
    effort : {"quick", "normal", "best"}
        How many members to try, in how fine steps, and within what budget of leaves.
    compact : bool
        Use only a few thousand leaves, in shallow trees. ``train`` does, unless unconstrained.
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

    effort: Effort = "normal"
    compact: bool = False
    n_jobs: int | None = 1
    random_state: int = 0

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
        weights), set aside before resampling, to validate the members on instead.
        """
        loans = self._dataset(X, y, sample_weight, groups)
        encoding = self._encoding(self.random_state)
        recipe = recipe_for(self.effort, *loans.inputs.shape, compact=self.compact)
        if validation is None:
            tried, folds = loans, folds or inner_folds(loans, recipe.folds, self.random_state)
        else:
            tried, folds = _with_validation_folds(loans, self._validation_set(validation))
        if len(folds) < 2:
            raise InputError(
                "The blend needs two folds or more to weigh its members. "
                "Give it the loans of more borrowers, or choose another model."
            )
        # The final fit's components are made beside the folds', so that no core waits for them.
        tasks = [
            partial(fit_components, loans, None, encoding, recipe),
            *(partial(fold_components, tried, fold, encoding, recipe) for fold in folds),
        ]
        components, *by_fold = in_threads(call, tasks, self.n_jobs)
        choices, intercept, out_of_fold = cross_validate(tried, folds, by_fold, recipe, self.n_jobs)
        del by_fold
        self.out_of_fold_ = out_of_fold[: len(loans)]
        fits = in_threads(lambda own: own.member.fit(components, own.rounds), choices, self.n_jobs)
        members = list(zip(choices, fits, strict=True))
        _trim(members, recipe.leaf_budget)
        self.sum_ = _weighted_sum(components, members, intercept)
        rows = [
            (choice.member.name, choice.weight, len(fitted.trees), leaf_count(fitted.trees))
            for choice, fitted in members
        ]
        self.members_ = pl.DataFrame(rows, _MEMBERS_SCHEMA, orient="row")
        used = {term.value.columns for term in self.sum_.terms}
        used |= {value.columns for trees in self.sum_.trees for value in trees.values}
        pairs = (ratio.value.columns for ratio in components.ratios)
        self.ratios_ = [" / ".join(pair) for pair in pairs if pair in used]
        return self


def _with_validation_folds(train: Dataset, held: Dataset) -> tuple[Dataset, list[Fold]]:
    """Return both sets of loans, with folds that each test half of ``held``.

    The held-out defaults are weighted up to the default rate that the members are fitted at.
    """
    lift = np.exp(base_log_odds(train) - base_log_odds(held))
    both = Dataset(
        pl.concat([train.inputs, held.inputs], how="vertical_relaxed"),
        np.r_[train.outcomes, held.outcomes],
        np.r_[train.row_weights, held.row_weights * lift**held.outcomes],
    )
    rows = np.arange(len(train))
    return both, [Fold(rows, len(train) + fold.test) for fold in inner_folds(held, 2, 0)]


def _trim(members: Sequence[tuple[Choice, FittedMember]], max_leaves: int) -> None:
    """Remove the largest booster's last trees, where they grew larger than on the folds."""
    boosters = [fitted.trees for choice, fitted in members if choice.rounds]
    while sum(leaf_count(fitted.trees) for _, fitted in members) > max_leaves:
        max(boosters, key=leaf_count).pop()


def _weighted_sum(
    components: Components, members: Sequence[tuple[Choice, FittedMember]], intercept: float
) -> LogOddsSum:
    """Add up the members, with one term for each feature and one set of trees."""
    terms: list[Term] = []
    trees: list[Tree] = []
    for choice, fitted in members:
        trees += [scaled(tree, choice.weight) for tree in fitted.trees]
        if fitted.terms is not None:
            intercept += choice.weight * (fitted.terms.intercept - components.base_log_odds)
            terms += [term.rescaled(choice.weight) for term in fitted.terms.terms]
    return LogOddsSum(
        intercept=intercept, terms=merged(terms), trees=joined(trees, components.values)
    )
