"""Logistic regression on the table as it is."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from obligor.base.errors import InputError
from obligor.models.additive.base import SumClassifier
from obligor.models.additive.fitting.bases import CLIP, line_basis
from obligor.models.additive.fitting.sampling import (
    class_weighted,
    subsample,
)
from obligor.models.additive.fitting.terms import bases_for, fit_terms
from obligor.predictors.log_odds_sum import LogOddsSum


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticClassifier(SumClassifier):
    """A straight line in each number, and a height for each level, blank and special code.

    Parameters
    ----------
    C : float, optional
        One over the L2 penalty, as in scikit-learn. If not given, the penalties are those that
        make the training loans likeliest.
    clip : float
        Each line is flat below this quantile and above its mirror image. 0 clips nothing.
    standardise : bool
        Penalise slopes per standard deviation, not per unit of the column.
    class_weight : "balanced" or dict, optional
        As in scikit-learn.
    special_codes : dict, optional
        For each column, the numbers that are codes and not amounts.
    monotone : dict, optional
        For each column, ``"ascending"`` if risk may only rise with it, ``"descending"``, or a
        :class:`~obligor.features.directions.Direction`, such as a model's ``directions`` hold.
    text : tuple of str
        Columns of free text.
    random_state : int
        Fixes the folds that encode large categories, and any sampling of a very large table.

    Examples
    --------
    >>> import polars as pl
    >>> loans = pl.DataFrame({"dti": [5, 10, 15, 20, 25, 30, 35, 40] * 10})
    >>> model = LogisticClassifier().fit(loans, [0, 0, 0, 1, 0, 1, 1, 1] * 10)
    >>> model.predict(pl.DataFrame({"dti": [8, 38]}))
    array([0, 1])
    """

    C: float | None = None
    clip: float = CLIP
    standardise: bool = True
    class_weight: str | dict | None = None
    random_state: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model. Loans that share one of ``groups`` never encode each other."""
        if (self.C is not None and not self.C > 0) or not 0 <= self.clip < 0.5:
            raise InputError("The logistic model needs C above 0, and clip from 0 to below 0.5.")
        loans = subsample(self._dataset(X, y, sample_weight, groups))
        encoding = self._encoding(self.random_state)
        line = partial(line_basis, clip=self.clip, standardise=self.standardise)
        fitted = fit_terms(
            class_weighted(loans, self.class_weight, self.classes_),
            bases_for(loans, encoding.features(loans), line),
            self.random_state,
            penalty=None if self.C is None else 1 / self.C,
            tolerance=1e-6 if self.C is None else 1e-9,
        )
        self.sum_ = LogOddsSum(intercept=fitted.intercept, terms=fitted.terms)
        return self
