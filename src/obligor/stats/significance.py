"""Tests between models, from their scores on shared folds."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from obligor.base.arrays import Array, Floats


@dataclass(frozen=True)
class FoldMean:
    """A mean over folds, with its 95% interval and its two-sided test against zero."""

    value: float
    low: float
    high: float
    statistic: float
    p_value: float


def corrected_mean(values: Array, test_to_train: float) -> FoldMean:
    """Test a mean over folds whose training rows overlap (Nadeau and Bengio 2003).

    The variance of the mean is (1 / folds + ``test_to_train``) times that of ``values``. Pass
    two models' differences for the corrected paired t-test.
    """
    mean, folds = float(np.mean(values)), len(values)
    if folds < 2:
        return FoldMean(mean, np.nan, np.nan, np.nan, np.nan)
    error = float(np.sqrt((1 / folds + test_to_train) * np.var(values, ddof=1)))
    if error == 0:
        return FoldMean(mean, mean, mean, mean and np.inf, float(mean == 0))
    half = float(stats.t.ppf(0.975, folds - 1)) * error
    p_value = float(2 * stats.t.sf(abs(mean) / error, folds - 1))
    return FoldMean(mean, mean - half, mean + half, mean / error, p_value)


def independent_t(first: Array, second: Array, degrees: int | None = None) -> float:
    """Return the p-value of a pooled t-test that treats the folds as independent samples."""
    count = len(first)
    error = np.sqrt((np.var(first, ddof=1) + np.var(second, ddof=1)) / count)
    gap = abs(np.mean(first) - np.mean(second))
    if error == 0:
        return float(gap == 0)
    return float(2 * stats.t.sf(gap / error, degrees or 2 * count - 2))


def wilcoxon(differences: Array) -> float:
    """Return the two-sided signed-rank p-value, which with n folds is never below 2 / 2**n."""
    return float(stats.wilcoxon(differences).pvalue) if np.any(differences) else 1.0


def friedman(scores: Array) -> tuple[float, float]:
    """Return Friedman's statistic and p-value for ``scores`` of folds by three or more models."""
    if np.all(scores == scores[:, :1]):
        return 0.0, 1.0
    result = stats.friedmanchisquare(*scores.T)
    return float(result.statistic), float(result.pvalue)


def holm(p_values: Array) -> Floats:
    """Adjust p-values for their number (Holm 1979). statsmodels' version is slow to import.

    >>> holm(np.array([0.01, 0.04, 0.03]))
    array([0.03, 0.06, 0.06])
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted
