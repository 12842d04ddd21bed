"""Fitting a term for each feature: the linear model, and the blend's smooth member."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from obligor.base.arrays import Floats
from obligor.models.additive.bases import Basis, Family, level_basis
from obligor.models.additive.encoding import Feature
from obligor.models.additive.newton import Prior, fit_ridge
from obligor.models.additive.sample import Sample
from obligor.predictors.log_odds_sum import Term

# Past this many loans times coefficients, good loans are sampled to keep memory bounded.
MOST_DESIGN_CELLS = 50_000_000

# A category gets a coefficient for each level if it has few, and the table has room for them.
_MOST_LEVELS = 64
_ROOM_FOR_LEVELS = 1_000

# First guesses at the penalties, which are one over the variance of a coefficient.
_FIRST_PENALTIES: dict[Family, float] = {"trend": 3, "bend": 20, "rise": 3, "level": 10, "flag": 2}


@dataclass(frozen=True)
class FittedTerms:
    """An intercept, and a term for each of ``features``."""

    intercept: float
    terms: tuple[Term, ...]
    features: tuple[Feature, ...]

    def log_odds(self, sample: Sample, *, training: bool = False) -> Floats:
        """Return the log-odds of new loans, or of ``training`` loans as the fit saw them."""
        total = np.full(len(sample), self.intercept)
        for term, feature in zip(self.terms, self.features, strict=True):
            values = feature.training_values(sample) if training else sample.values(term.value)
            total += term.log_odds(values)
        return total


def bases_for(
    sample: Sample, features: Sequence[Feature], shape: Callable[[Feature, Floats], Basis]
) -> list[Basis]:
    """Give small categories a height for each level, and every other feature its ``shape``."""
    categories = sum(feature.levels is not None for feature in features)
    most_levels = min(_MOST_LEVELS, _ROOM_FOR_LEVELS // max(categories, 1))
    bases = [
        level_basis(feature.levels, sample)
        if feature.levels is not None and len(feature.levels.levels) <= most_levels
        else shape(feature, feature.training_values(sample))
        for feature in features
    ]
    return [basis for basis in bases if basis.families]


def fit_terms(
    sample: Sample,
    bases: Sequence[Basis],
    seed: int,
    *,
    penalty: float | None = None,
    tolerance: float = 1e-4,
) -> FittedTerms:
    """Fit all the terms together, under one ``penalty`` or under penalties that are learnt."""
    if not bases:
        return FittedTerms(sample.base_log_odds, (), ())
    ends = np.cumsum([1, *(len(basis.families) for basis in bases)])
    spans = [slice(start, end) for start, end in pairwise(ends)]
    sample = sample.thinned(MOST_DESIGN_CELLS // ends[-1], seed)
    design = np.ones((ends[-1], len(sample)), np.float32)
    for basis, span in zip(bases, spans, strict=True):
        design[span] = basis.design(basis.feature.training_values(sample))
    means = design @ (sample.weights / sample.weights.sum()).astype(np.float32)
    design[1:] -= means[1:, None]
    prior = _prior(bases, penalty)
    coefficients = fit_ridge(design, sample.outcome, sample.weights, prior, tolerance)
    used = [
        (basis.term(coefficients[span], float(coefficients[span] @ means[span])), basis.feature)
        for basis, span in zip(bases, spans, strict=True)
        if coefficients[span].any()
    ]
    intercept = float(coefficients[0] - coefficients[1:] @ means[1:])
    return FittedTerms(intercept, tuple(term for term, _ in used), tuple(of for _, of in used))


def _prior(bases: Sequence[Basis], penalty: float | None) -> Prior:
    signs = np.concatenate([basis.signs for basis in bases])
    if penalty is not None:
        return Prior(np.full(len(signs), penalty), signs)
    kinds = [family for basis in bases for family in basis.families]
    families = np.array([list(_FIRST_PENALTIES).index(kind) for kind in kinds])
    owners = np.repeat(np.arange(len(bases)), [len(basis.families) for basis in bases])
    first = np.array([_FIRST_PENALTIES[kind] for kind in kinds], float)
    return Prior(first, signs, owners * len(_FIRST_PENALTIES) + families, families)
