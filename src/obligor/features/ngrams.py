"""A bag of words for one text column."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import Field, PositiveInt
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from obligor.base.arrays import Array
from obligor.base.errors import InputError, suggestion
from obligor.features.base import Transformer
from obligor.features.inputs import binary_outcome, check_parameters
from obligor.features.text import Null, term_matrix, term_table


@dataclass(eq=False, repr=False)
class NGrams(Transformer):
    """Count each run of exactly ``n`` words, in a sparse matrix. Nothing is stemmed.

    With no term to count, the matrix is one column of zeros, so that a model after it can
    still learn the base rate.

    Parameters
    ----------
    column : str, optional
        The text column of a frame. Without it, ``X`` is the texts themselves.
    n : int
        Words in each term.
    significant : {"base-rate", "even"}, optional
        Keep only the terms that pass ``term_table``'s test against this null at ``level``.
    level : float
    least_loans : int
        Ignore terms that fewer loans have.

    Attributes
    ----------
    terms_ : list of str
        The term in each column.

    Examples
    --------
    >>> NGrams(n=2).fit(["Dental assistant", "Sr. dental assistant"]).terms_
    ['dental assistant', 'sr dental']
    """

    column: str | None = None
    _: KW_ONLY
    n: PositiveInt = 1
    significant: Null | None = None
    level: Annotated[float, Field(ge=0, le=1)] = 0.05
    least_loans: PositiveInt = 1

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the terms."""
        check_parameters(self)
        text = self._text(X)
        if self.significant is None:
            counts, terms = term_matrix(text, self.n)
            kept = pl.DataFrame({"term": terms}).filter(
                counts.sign().sum(axis=0) >= self.least_loans
            )
        else:
            kept = term_table(
                text,
                *binary_outcome(self, text, y, sample_weight),
                n=self.n,
                null=self.significant,
                level=self.level,
                least_loans=self.least_loans,
            ).filter("significant")
        self.terms_ = sorted(kept["term"]) or [""]
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        """Return how often each loan's text has each term."""
        check_is_fitted(self, "terms_")
        return term_matrix(self._text(X), self.n, self.terms_)[0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the terms."""
        check_is_fitted(self, "terms_")
        return np.array(self.terms_, dtype=object)

    def _text(self, X: Any) -> pl.Series:
        if self.column is not None:
            if self.column not in (columns := list(getattr(X, "columns", ()))):
                advice = suggestion(self.column, map(str, columns))
                raise InputError(f"There is no text column {self.column!r}. {advice}")
            X = X[self.column]
        elif len(getattr(X, "shape", ())) > 1:
            raise InputError("NGrams was given a table. Name its text with column=.")
        if isinstance(X, pl.Series):
            return X
        return pl.Series([cell if isinstance(cell, str) else None for cell in X], dtype=pl.String)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
