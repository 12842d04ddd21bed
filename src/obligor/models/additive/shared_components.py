"""What the blend's members share on one set of training loans."""

from dataclasses import dataclass
from functools import partial

from lightgbm import Booster

from obligor.base.arrays import Floats
from obligor.features.values import Ratio, Value
from obligor.models.additive.bases import CLIP, curve_basis, line_basis
from obligor.models.additive.encoding import Encoding, Feature
from obligor.models.additive.joining import Tree
from obligor.models.additive.neighbours import grow_forest
from obligor.models.additive.ratios import find_ratios, ratio_feature
from obligor.models.additive.recipe import Member, Recipe
from obligor.models.additive.sample import Sample
from obligor.models.additive.term_selection import screened
from obligor.models.additive.terms import FittedTerms, bases_for, fit_terms
from obligor.models.additive.trees import MOST_CELLS, BinnedLoans

# A table is never sampled down to fewer loans than this merely to save time.
_LOANS_ALWAYS_KEPT = 15_000
# The smooth member's cost grows as the square of its straight pieces.
_ROOM_FOR_PIECES = 480


@dataclass(frozen=True)
class Groundwork:
    """Ratios, the additive members and the binned loans, all learnt from ``train`` alone."""

    train: Sample
    ratios: list[Ratio]
    smooth: FittedTerms
    smooth_log_odds: Floats
    linear: FittedTerms
    loans: BinnedLoans

    @property
    def base_log_odds(self) -> float:
        return self.train.base_log_odds

    @property
    def values(self) -> list[Value]:
        """What the trees' features are."""
        return [feature.value for feature in self.loans.features]

    def booster(self, member: Member) -> Booster:
        """Return the member's booster, with no trees yet. Call it from one thread at a time."""
        start = self.smooth_log_odds if member.on_smooth else self.base_log_odds
        return self.loans.booster(member.parameters, start)

    def forest(self, most_leaves: int) -> list[Tree]:
        """Return the trees of the neighbours member."""
        return grow_forest(self.train, self.loans.features, most_leaves, self.loans.seed)


def lay_groundwork(
    train: Sample, held: Sample | None, encoding: Encoding, recipe: Recipe
) -> Groundwork:
    """Encode the columns, fit the smooth member, and add the ratios that it calls for."""
    seed = encoding.seed
    useful = max(recipe.loans_per_default * train.rarer_count, _LOANS_ALWAYS_KEPT)
    train = train.weighed().thinned(min(useful, MOST_CELLS // train.inputs.width), seed)
    features = encoding.features(train)
    additive = screened(train, features, seed)
    pieces = min(recipe.pieces, _ROOM_FOR_PIECES // max(len(additive), 1))
    curve = partial(curve_basis, pieces=pieces)
    bases = bases_for(train, additive, curve)
    smooth = fit_terms(train, bases, seed)
    log_odds = smooth.log_odds(train, training=True)
    ratios = find_ratios(train, _by_importance(smooth), log_odds, recipe.search_cells, seed)
    if ratios:
        found = [ratio_feature(ratio, train) for ratio in ratios]
        features, additive = features + found, additive + found
        smooth = fit_terms(train, bases + bases_for(train, found, curve), seed)
        log_odds = smooth.log_odds(train, training=True)
    line = partial(line_basis, clip=CLIP, standardise=True)
    linear = fit_terms(train, bases_for(train, additive, line) if recipe.linear else (), seed)
    loans = BinnedLoans(features, train, held, recipe.bins, seed)
    return Groundwork(train, ratios, smooth, log_odds, linear, loans)


def _by_importance(smooth: FittedTerms) -> list[Feature]:
    spans = [max(term.heights) - min(term.heights) for term in smooth.terms]
    order = sorted(range(len(spans)), key=spans.__getitem__, reverse=True)
    return [smooth.features[number] for number in order]
