"""A model's log-odds for the same loans with some values changed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.cells import cells_of
from obligor.predictors.protocol import Predictor

# Changed copies of a few loans are scored together, up to this many cells at once.
_CELLS_AT_ONCE = 2_000_000


def log_odds_with(
    predictor: Predictor, inputs: pl.DataFrame, changes: Sequence[Mapping[str, Any]]
) -> Floats:
    """Return a row of log-odds for each change, which gives all loans the same new values."""
    step = max(1, _CELLS_AT_ONCE // max(1, inputs.height * inputs.width))
    rows = [
        predictor.log_odds(_changed_copies(inputs, changes[start : start + step]))
        for start in range(0, len(changes), step)
    ]
    return np.concatenate([np.empty(0), *rows]).reshape(len(changes), inputs.height)


def _changed_copies(inputs: pl.DataFrame, changes: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Stack a copy of ``inputs`` for each change."""
    loans, columns = inputs.height, pl.concat([inputs] * len(changes), rechunk=True).to_dict()
    for name in dict.fromkeys(name for change in changes for name in change):
        column = cells_of(inputs, name)
        cells = column.cast(pl.Float64) if column.dtype.is_numeric() else column
        own = [position for position, change in enumerate(changes) if name in change]
        values = pl.Series([changes[position][name] for position in own], dtype=cells.dtype)
        source = np.tile(np.arange(loans), (len(changes), 1))
        source[own] = loans + np.arange(len(own))[:, None]
        columns[name] = pl.concat([cells, values]).gather(source.ravel())
    return pl.DataFrame(columns)
