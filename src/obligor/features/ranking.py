"""The composite ranking of columns by five tests."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import stats

from obligor.base.arrays import Array, Floats
from obligor.features.inputs import input_names
from obligor.features.selection import Selector
from obligor.features.univariate import mutual_information, point_biserial, rank_tests

WEIGHTS = {
    "anova_f": 0.25,
    "mutual_information": 0.30,
    "mann_whitney": 0.20,
    "point_biserial": 0.15,
    "ks": 0.10,
}
LEVEL = 0.05


class CompositeRanking(Selector):
    """Keep the ``k`` columns that five tests rank highest, best first.

    Parameters
    ----------
    k : int
    random_state : int
        Seeds the noise that breaks ties for mutual information.

    Attributes
    ----------
    table_ : polars.DataFrame
        The ``ranking_table`` of every column.

    Examples
    --------
    >>> X = np.array([[5, 1], [3, 2], [4, 8], [4, 9]])
    >>> CompositeRanking(1).fit(X, [0, 0, 1, 1]).positions_
    array([1])
    """

    def __init__(self, k: int = 64, *, random_state: int = 0) -> None:
        self.k = k
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Rank the columns."""
        matrix, outcome, _ = self._checked(X, y, None)
        self.table_ = ranking_table(matrix, outcome, input_names(self), self.random_state)
        return self._keep(self.table_["position"].head(self.k).to_numpy())


def ranking_table(
    matrix: Array, outcome: Array, names: Sequence[str] | None = None, seed: int = 0
) -> pl.DataFrame:
    """Score each column of a matrix without blanks in five ways, and list them best first.

    The scores are ANOVA's F, mutual information, Mann-Whitney's |Z| / sqrt(N), the point-biserial
    correlation and Kolmogorov-Smirnov's D. Each is scaled to 0..1 across the columns, without
    its sign, and ``composite`` sums them by ``WEIGHTS``. ``significant_tests`` counts the four
    p-values that are below ``LEVEL``; those of the rank tests are for large samples.
    """
    defaulted = np.asarray(outcome) == 1
    scores = _scores(np.asarray(matrix, np.float64), defaulted, seed)
    scaled = {f"{test}_scaled": _to_unit_range(np.abs(scores[test])) for test in WEIGHTS}
    composite = sum(weight * scaled[f"{test}_scaled"] for test, weight in WEIGHTS.items())
    passed = sum(scores[name] < LEVEL for name in scores if name.endswith("_p"))
    positions = np.arange(matrix.shape[1])
    features = [f"x{position}" for position in positions] if names is None else list(names)
    table = pl.DataFrame(
        {"feature": features, "position": positions, "composite": composite}
        | scores
        | scaled
        | {"significant_tests": passed}
    )
    return table.sort("composite", descending=True, maintain_order=True).with_row_index("rank", 1)


def _scores(matrix: Floats, defaulted: Array, seed: int) -> dict[str, Floats]:
    # Drawn as scikit-learn draws it, so that the same seed gives the same estimates.
    noise = np.random.RandomState(seed).standard_normal(matrix.shape)
    classes = np.flatnonzero(~defaulted), np.flatnonzero(defaulted)
    measured = [
        _measure(np.ascontiguousarray(column), jitter, classes)
        for column, jitter in zip(matrix.T, noise.T, strict=True)
    ]
    r, information, u, deviation, ks = np.array(measured).T
    loans, pairs = len(defaulted), len(classes[0]) * len(classes[1])
    # A column that separates the classes has an infinite F, which could not be scaled.
    f = (loans - 2) * r**2 / np.maximum(1 - r**2, np.finfo(float).eps)
    f_p = stats.f.sf(f, 1, loans - 2)
    excess, deviation = np.abs(u - pairs / 2), np.where(deviation > 0, deviation, np.inf)
    return {
        "anova_f": f,
        "mutual_information": information,
        "mann_whitney": excess / deviation / np.sqrt(loans),
        "point_biserial": r,
        "ks": ks,
        "mann_whitney_u": u,
        "anova_f_p": f_p,
        "mann_whitney_p": np.minimum(1, 2 * stats.norm.sf((excess - 0.5) / deviation)),
        "point_biserial_p": f_p,
        "ks_p": stats.kstwo.sf(ks, max(1, round(pairs / loans))),
    }


def _measure(column: Floats, jitter: Floats, classes: Sequence[Array]) -> tuple[float, ...]:
    good, bad = (np.sort(column[rows]) for rows in classes)
    information = 0.0
    if column.min() < column.max():
        scaled = column / column.std()
        untied = scaled + 1e-10 * max(1, np.abs(scaled).mean()) * jitter
        information = mutual_information(*(np.sort(untied[rows]) for rows in classes))
    return point_biserial(good, bad), information, *rank_tests(good, bad)


def _to_unit_range(scores: Floats) -> Floats:
    return (scores - scores.min()) / (np.ptp(scores) or 1)
