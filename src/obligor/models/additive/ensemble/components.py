"""What the blend's members share on one set of training loans."""

from dataclasses import dataclass
from functools import partial

from obligor.base.arrays import Floats
from obligor.base.dataset import Dataset
from obligor.features.values import Value
from obligor.models.additive.ensemble.ratios import find_ratios
from obligor.models.additive.ensemble.recipe import Recipe
from obligor.models.additive.fitting.bases import CLIP, curve_basis, line_basis
from obligor.models.additive.fitting.encoding import Encoding, Feature
from obligor.models.additive.fitting.sampling import base_log_odds, minority_count, subsample
from obligor.models.additive.fitting.terms import FittedTerms, bases_for, fit_terms, select_features
from obligor.models.additive.fitting.trees import MAX_CELLS, BinnedLoans

# A table is never sampled down to fewer loans than this merely to save time.
_LOANS_ALWAYS_KEPT = 15_000
# The smooth member's cost grows as the square of its straight pieces.
_MAX_TOTAL_PIECES = 480


@dataclass(frozen=True)
class Components:
    """Ratios, the additive fits and the binned loans, all learnt from the training loans alone.

    ``train`` itself is kept only for the neighbours member.
    """

    train: Dataset | None
    base_log_odds: float
    ratios: list[Feature]
    smooth: FittedTerms
    smooth_log_odds: Floats
    linear: FittedTerms
    binned: BinnedLoans

    @property
    def values(self) -> list[Value]:
        """What the trees' features are."""
        return [feature.value for feature in self.binned.features]


def fit_components(
    train: Dataset, held: Dataset | None, encoding: Encoding, recipe: Recipe
) -> Components:
    """Encode the columns, fit the smooth member, and add the ratios that its residuals show."""
    seed = encoding.seed
    useful = max(recipe.loans_per_default * minority_count(train), _LOANS_ALWAYS_KEPT)
    train = subsample(train, min(useful, MAX_CELLS // train.inputs.width), seed)
    features = encoding.features(train)
    additive = select_features(train, features, seed)
    pieces = min(recipe.pieces, _MAX_TOTAL_PIECES // max(len(additive), 1))
    curve = partial(curve_basis, pieces=pieces)
    bases = bases_for(train, additive, curve)
    smooth = fit_terms(train, bases, seed)
    log_odds = smooth.log_odds(train, training=True)
    ratios = find_ratios(train, _by_importance(smooth), log_odds, recipe.search_cells, seed)
    if ratios:
        features, additive = features + ratios, additive + ratios
        smooth = fit_terms(train, bases + bases_for(train, ratios, curve), seed)
        log_odds = smooth.log_odds(train, training=True)
    line = partial(line_basis, clip=CLIP, standardise=True)
    linear = fit_terms(train, bases_for(train, additive, line) if recipe.linear else (), seed)
    return Components(
        train=train if recipe.forest_leaves else None,
        base_log_odds=base_log_odds(train),
        ratios=ratios,
        smooth=smooth,
        smooth_log_odds=log_odds,
        linear=linear,
        binned=BinnedLoans(features, train, held, recipe.bins, seed),
    )


def _by_importance(smooth: FittedTerms) -> list[Feature]:
    spans = [max(term.heights) - min(term.heights) for term in smooth.terms]
    order = sorted(range(len(spans)), key=spans.__getitem__, reverse=True)
    return [smooth.features[number] for number in order]
