"""What the blend's boosters share on one set of training loans."""

from dataclasses import dataclass

from lightgbm import Booster

from obligor.base.arrays import Floats
from obligor.features.values import Ratio
from obligor.models.additive.boosting import MOST_CELLS
from obligor.models.additive.encoding import Encoding
from obligor.models.additive.ratios import find_ratios, ratio_feature, search_sample
from obligor.models.additive.recipe import Member
from obligor.models.additive.sample import Sample
from obligor.models.additive.terms import FittedTerms, fit_smooth
from obligor.models.additive.trees import BinnedLoans

_BINS = 63


@dataclass(frozen=True)
class Groundwork:
    """Ratios, the smooth member and the binned loans, all learnt from the training loans alone."""

    ratios: list[Ratio]
    smooth: FittedTerms
    loans: BinnedLoans
    base_log_odds: float
    smooth_log_odds: Floats

    def booster(self, member: Member) -> Booster:
        """Return the member's booster, with no trees yet. Call it from one thread at a time."""
        start = self.smooth_log_odds if member.on_smooth else self.base_log_odds
        return self.loans.booster(member.parameters, start)


def lay_groundwork(train: Sample, held: Sample | None, encoding: Encoding) -> Groundwork:
    """Encode the columns, fit the smooth member, and add the ratios that it calls for."""
    seed = encoding.seed
    train = train.weighed().thinned(MOST_CELLS // train.inputs.width, seed)
    features = encoding.features(train)
    smooth = fit_smooth(train, features, seed)
    searched = search_sample(train, features, seed)
    ratios = find_ratios(searched, features, smooth.log_odds(searched, training=True))
    if ratios:
        features += [ratio_feature(ratio, train) for ratio in ratios]
        smooth = fit_smooth(train, features, seed)
    loans = BinnedLoans(features, train, held, _BINS, seed)
    start = smooth.log_odds(train, training=True)
    return Groundwork(ratios, smooth, loans, train.base_log_odds, start)
