"""Optimal binning as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from obligor.base.arrays import Floats
from obligor.base.settings.scorecard import MIN_BIN_SHARE, BinSettings
from obligor.features.base import Transformer
from obligor.features.binning.binner import Binner
from obligor.features.binning.manual_bins import manual_bins_by_column
from obligor.features.inputs import binary_outcome, input_frame


@dataclass(kw_only=True, eq=False, repr=False)
class WoeBinner(OneToOneFeatureMixin, Transformer):
    """Bin each column, and replace its values by their bin's weight of evidence.

    The weight of evidence is ln(share of good loans / share of defaults), so positive is safer.
    A level or a blank that fitting never saw gets 0, or the weight of the rare levels.

    Parameters
    ----------
    min_bin_share : float
        The least share of the loans in a bin. Blanks and special codes always have their own.
    special_codes : dict, optional
        For each numeric column, the values that are codes and not amounts.
    bins : dict, optional
        For each column, its ``cuts`` or ``groups`` and its ``trend``, as far as they are fixed.

    Attributes
    ----------
    binnings_ : dict of Binning
        Each column's ``bins`` and their ``woe``.

    Examples
    --------
    >>> import polars as pl
    >>> loans = pl.DataFrame({"arrears": [0] * 100 + [1] * 100})
    >>> binner = WoeBinner().fit(loans, [0] * 90 + [1] * 10 + [0] * 60 + [1] * 40)
    >>> binner.transform(pl.DataFrame({"arrears": [0, 1, None]})).ravel().round(3)
    array([ 1.099, -0.693,  0.   ])
    """

    _supervised = True

    min_bin_share: float = MIN_BIN_SHARE
    special_codes: Mapping[str, Sequence[float]] | None = None
    bins: Mapping[str, BinSettings | dict] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn each column's bins."""
        inputs = input_frame(self, X, fitting=True)
        binner = Binner(*binary_outcome(self, inputs, y, sample_weight), self.min_bin_share)
        manual, codes = manual_bins_by_column(inputs.columns, self.bins), self.special_codes or {}
        self.binnings_ = {
            column.name: binner.bin_column(
                column, manual.get(column.name, BinSettings()), codes.get(column.name, ())
            )[0]
            for column in inputs
        }
        return self

    def transform(self, X: Any) -> Floats:
        """Return the weights of evidence, a column for each column."""
        check_is_fitted(self, "binnings_")
        inputs = input_frame(self, X, fitting=False)
        return np.column_stack([binning.transform(inputs) for binning in self.binnings_.values()])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
