"""What the blend's members share on one set of training loans."""

from dataclasses import dataclass

from lightgbm import Booster

from obligor.base.arrays import Floats
from obligor.features.values import Ratio, Value
from obligor.models.additive.encoding import Encoding, Feature
from obligor.models.additive.joining import Tree
from obligor.models.additive.neighbours import grow_forest
from obligor.models.additive.ratios import find_ratios, ratio_feature
from obligor.models.additive.recipe import Member, Recipe
from obligor.models.additive.sample import Sample
from obligor.models.additive.terms import FittedTerms, fit_smooth
from obligor.models.additive.trees import MOST_CELLS, BinnedLoans

# A table is never sampled down to fewer loans than this merely to save time.
_LOANS_ALWAYS_KEPT = 15_000


@dataclass(frozen=True)
class Groundwork:
    """Ratios, the smooth member and the binned loans, all learnt from ``train`` alone."""

    train: Sample
    ratios: list[Ratio]
    smooth: FittedTerms
    smooth_log_odds: Floats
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
    smooth = fit_smooth(train, features, recipe.pieces, seed)
    log_odds = smooth.log_odds(train, training=True)
    ratios = find_ratios(train, _by_importance(smooth), log_odds, recipe.search_cells, seed)
    if ratios:
        features += [ratio_feature(ratio, train) for ratio in ratios]
        smooth = fit_smooth(train, features, recipe.pieces, seed)
        log_odds = smooth.log_odds(train, training=True)
    loans = BinnedLoans(features, train, held, recipe.bins, seed)
    return Groundwork(train, ratios, smooth, log_odds, loans)


def _by_importance(smooth: FittedTerms) -> list[Feature]:
    spans = [max(term.heights) - min(term.heights) for term in smooth.terms]
    order = sorted(range(len(spans)), key=spans.__getitem__, reverse=True)
    return [smooth.features[number] for number in order]
