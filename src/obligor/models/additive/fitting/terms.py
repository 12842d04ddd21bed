"""Fitting a term for each feature: the logistic model, and the blend's smooth member.

Unless one is given, the ridge penalties maximise the Laplace approximation to the marginal
likelihood, by MacKay's (1992) updates, so no loans are held out to choose them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.models.additive.fitting.bases import Basis, Family, curve_basis, level_basis
from obligor.models.additive.fitting.encoding import Feature
from obligor.models.additive.fitting.sampling import base_log_odds, sample_rows
from obligor.predictors.log_odds_sum import Term
from obligor.stats.logistic import DenseDesign, Penalty, fit_logistic

# Past this many loans times coefficients, good loans are sampled to keep memory bounded.
MAX_DESIGN_CELLS = 50_000_000
MAX_TERMS = 200
_MAX_SCREENING_LOANS = 50_000

# A category gets a coefficient for each level if it has few, and all categories together have.
_MAX_LEVELS, _MAX_TOTAL_LEVELS = 64, 1_000

# Starting values of the penalties, which are one over the variance of a coefficient.
_FIRST_PENALTIES: dict[Family, float] = {"trend": 3, "bend": 20, "rise": 3, "level": 10, "flag": 2}
# In coefficients, how strongly a block's penalty is shrunk to its family's, and that to its start.
_FAMILY_SHRINKAGE, _START_SHRINKAGE = 2.0, 1.0
_UPDATES_PER_STEP = 3


@dataclass(frozen=True)
class FittedTerms:
    """An intercept, and a term for each of ``features``."""

    intercept: float
    terms: tuple[Term, ...]
    features: tuple[Feature, ...]

    def log_odds(self, loans: Dataset, *, training: bool = False) -> Floats:
        """Return the log-odds of new loans, or of ``training`` loans as the fit saw them."""
        total = np.full(len(loans), self.intercept)
        for term, feature in zip(self.terms, self.features, strict=True):
            values = feature.training_values(loans) if training else term.value.values(loans.inputs)
            total += term.log_odds(values)
        return total


def bases_for(
    loans: Dataset, features: Sequence[Feature], shape: Callable[[Feature, Floats], Basis]
) -> list[Basis]:
    """Give small categories a height for each level, and every other feature its ``shape``."""
    categories = sum(feature.levels is not None for feature in features)
    most_levels = min(_MAX_LEVELS, _MAX_TOTAL_LEVELS // max(categories, 1))
    bases = [
        level_basis(feature.levels, loans)
        if feature.levels is not None and len(feature.levels.levels) <= most_levels
        else shape(feature, feature.training_values(loans))
        for feature in features
    ]
    return [basis for basis in bases if basis.families]


def fit_terms(
    loans: Dataset,
    bases: Sequence[Basis],
    seed: int,
    *,
    penalty: float | None = None,
    tolerance: float = 1e-4,
) -> FittedTerms:
    """Fit all the terms together, until a step gains less than ``tolerance`` for each loan."""
    if not bases:
        return FittedTerms(base_log_odds(loans), (), ())
    ends = np.cumsum([1, *(len(basis.families) for basis in bases)])
    spans = [slice(start, end) for start, end in pairwise(ends)]
    rows, weights = sample_rows(loans, MAX_DESIGN_CELLS // ends[-1], seed)
    design = np.ones((ends[-1], len(rows)), np.float32)
    for basis, span in zip(bases, spans, strict=True):
        design[span] = basis.design(basis.feature.training_values(loans)[rows])
    means = design @ (weights / weights.sum()).astype(np.float32)
    design[1:] -= means[1:, None]
    prior = _HierarchicalPrior(bases)
    ridge = prior.start if penalty is None else np.full(ends[-1] - 1, penalty)
    lower = np.concatenate([[-np.inf], *(basis.lower_bounds for basis in bases)])
    coefficients, _ = fit_logistic(
        DenseDesign(design),
        loans.outcomes[rows],
        weights,
        Penalty(np.diag(np.r_[0, ridge]), lower),
        start=np.r_[base_log_odds(loans), np.zeros(len(ridge))],
        tolerance=tolerance * weights.sum(),
        update_ridge=prior.updated if penalty is None else None,
    )
    used = [
        (basis.term(coefficients[span], float(coefficients[span] @ means[span])), basis.feature)
        for basis, span in zip(bases, spans, strict=True)
        if coefficients[span].any()
    ]
    intercept = float(coefficients[0] - coefficients[1:] @ means[1:])
    return FittedTerms(intercept, tuple(term for term, _ in used), tuple(of for _, of in used))


class _HierarchicalPrior:
    """A penalty for each block: the shapes of one family in one term."""

    def __init__(self, bases: Sequence[Basis]) -> None:
        kinds = [family for basis in bases for family in basis.families]
        owners = np.repeat(np.arange(len(bases)), [len(basis.families) for basis in bases])
        self.families = np.array([list(_FIRST_PENALTIES).index(kind) for kind in kinds])
        self.blocks = owners * len(_FIRST_PENALTIES) + self.families
        self.start = np.array([_FIRST_PENALTIES[kind] for kind in kinds], float)

    def updated(self, ridge: Floats, hessian: Floats, target: Floats) -> Floats:
        """Set each block's penalty to its degrees of freedom over its sum of squares."""
        for _ in range(_UPDATES_PER_STEP):
            inverse_root, _ = lapack.dtrtri(np.linalg.cholesky(hessian + ridge), lower=True)
            squares = np.square(inverse_root.T @ (inverse_root @ target))[1:]
            freedom = np.maximum(1 - np.diag(ridge) * np.square(inverse_root).sum(axis=0), 0)[1:]
            of_family = _pooled(freedom, squares, self.families, _START_SHRINKAGE, self.start)
            of_block = _pooled(freedom, squares, self.blocks, _FAMILY_SHRINKAGE, of_family)
            ridge = np.diag(np.r_[0, of_block])
        return ridge


def _pooled(
    freedom: Floats, squares: Floats, groups: Array, shrinkage: float, towards: Floats
) -> Floats:
    total_freedom, total_squares = np.bincount(groups, freedom), np.bincount(groups, squares)
    return (total_freedom[groups] + shrinkage) / (total_squares[groups] + shrinkage / towards)


def select_features(loans: Dataset, features: Sequence[Feature], seed: int) -> list[Feature]:
    """Keep every feature if there is room for its term, and otherwise the most significant.

    Among n useless features, the largest chi-square is about 2 ln n (Donoho and Johnstone 1994).
    """
    if len(features) <= MAX_TERMS:
        return list(features)
    rows, weights = sample_rows(loans, _MAX_SCREENING_LOANS, seed)
    residuals = weights * (loans.outcomes[rows] - loans.rate)

    def score_statistic(feature: Feature) -> float:
        values = feature.training_values(loans)[rows]
        shapes = curve_basis(feature, values, pieces=2).design(values)
        centred = shapes - (shapes @ weights)[:, None] / weights.sum()
        variances = np.maximum(centred**2 @ residuals**2, 1e-12)
        return float(np.max((centred @ residuals) ** 2 / variances, initial=0))

    scores = np.array([score_statistic(feature) for feature in features])
    best = np.sort(np.argsort(-scores, kind="stable")[:MAX_TERMS])
    return [features[number] for number in best if scores[number] > 2 * np.log(len(features))]


def merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Add up the terms of each value. They share its special codes, and any steps."""
    totals: dict[tuple[str, ...], Term] = {}
    for term in terms:
        key = term.value.columns
        totals[key] = _added(totals[key], term) if key in totals else term
    return tuple(totals.values())


def _added(first: Term, second: Term) -> Term:
    knots = np.union1d(first.knots, second.knots)
    heights = [
        term.heights if term.shape == "steps" else np.interp(knots, term.knots, term.heights)
        for term in (first, second)
    ]
    return first.model_copy(
        update={
            "knots": tuple(knots.tolist()),
            "heights": tuple(np.add(heights[0], heights[1]).tolist()),
            "blank": first.blank + second.blank,
            "special_heights": tuple(
                np.add(first.special_heights, second.special_heights).tolist()
            ),
            "mean": first.mean + second.mean,
        }
    )
