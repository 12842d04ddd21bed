"""What drives the model: each column's importance and effect, on held-out loans."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.lending.bands import cells_of, commonest, fixed_sample, grouped
from obligor.lending.breakdown import members_by_group
from obligor.lending.reasons import parts_of_log_odds
from obligor.lending.scored import Scored
from obligor.lending.what_if import log_odds_with
from obligor.lending.wording import Wording
from obligor.models.additive.form import LogOddsSum
from obligor.models.predictor import Predictor
from obligor.stats.odds import expit, logit
from obligor.stats.rates import rates_by

MAIN_COLUMNS = 6

_BANDS = 8
_LEAST_LOANS, _MOST_LOANS = 150, 5_000
# Contributions take time in step with the size of the trees, or with the number of columns
# where they are approximated. The sample shrinks to match, and never depends on a clock.
_TREE_BYTES_TIMES_LOANS, _COLUMNS_TIMES_LOANS = 100_000_000, 10_000
_LOANS_PER_BACKGROUND_LOAN, _MOST_BACKGROUND = 6, 100


@dataclass(frozen=True)
class Drivers:
    """The columns that move a model's predictions.

    Attributes
    ----------
    importance : polars.DataFrame
        For each column or ratio, the mean size of its part of the log-odds, and its ``share``.
    effects : polars.DataFrame
        For each band of each main column, the ``effect`` (the probability when that column
        alone is moved there: its partial dependence), and the predicted and observed rates.
    loans : int
        How many of the held-out loans the importance was measured on.
    exact : bool
        Whether the model's contributions, and so its reasons, are exact.
    """

    importance: pl.DataFrame
    effects: pl.DataFrame
    loans: int
    exact: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data."""
        frames = {"importance": self.importance.to_dicts(), "effects": self.effects.to_dicts()}
        return vars(self) | frames


def find_drivers(predictor: Predictor, wording: Wording, test: Scored) -> Drivers:
    """Measure importance on a sample of the test loans, and trace the main columns' effects."""
    inputs = test.loans.inputs(list(predictor.columns))
    size = _sample_size(predictor)
    rows = fixed_sample(inputs.height, size)
    weights = test.weights[rows] if test.weights[rows].any() else None
    parts = parts_of_log_odds(predictor, wording, inputs[rows]) if predictor.columns else {}
    sizes = {key: float(np.average(np.abs(part), weights=weights)) for key, part in parts.items()}
    importance = pl.DataFrame(
        [(" / ".join(key), wording.label(key), size) for key, size in sizes.items()],
        schema={"column": pl.String, "label": pl.String, "importance": pl.Float64},
        orient="row",
    ).with_columns(share=(pl.col("importance") / pl.col("importance").sum()).fill_nan(0))
    background = fixed_sample(
        inputs.height, min(size // _LOANS_PER_BACKGROUND_LOAN, _MOST_BACKGROUND)
    )
    curves = [
        _effect_curve(predictor, inputs[background], name, cells_of(inputs, name), test)
        for name in _main_columns(sizes, inputs)
    ]
    return Drivers(
        importance.sort("importance", descending=True, maintain_order=True),
        pl.concat(curves) if curves else pl.DataFrame(),
        len(rows),
        isinstance(predictor, LogOddsSum),
    )


def _sample_size(predictor: Predictor) -> int:
    if isinstance(predictor, LogOddsSum):
        tree_bytes = sum(len(trees.model_text) for trees in predictor.trees)
        affordable = _TREE_BYTES_TIMES_LOANS // max(tree_bytes, 1)
    else:
        affordable = _COLUMNS_TIMES_LOANS // max(len(predictor.columns), 1)
    return int(np.clip(affordable, _LEAST_LOANS, _MOST_LOANS))


def _main_columns(sizes: dict[tuple[str, ...], float], inputs: pl.DataFrame) -> list[str]:
    """Rank the columns, sharing a ratio's importance between its two. Text has no curve."""
    totals: dict[str, float] = defaultdict(float)
    for key, size in sizes.items():
        for name in key:
            totals[name] += size / len(key)
    drawn = [name for name in totals if totals[name] > 0 and inputs.schema[name] != pl.String]
    return sorted(drawn, key=lambda name: -totals[name])[:MAIN_COLUMNS]


def _effect_curve(
    predictor: Predictor, background: pl.DataFrame, name: str, column: pl.Series, test: Scored
) -> pl.DataFrame:
    """Move the background loans to each band's middle value, keeping the mean rate as it is."""
    bands = grouped(column, _BANDS).alias("band")
    table = rates_by(bands, test.defaulted, test.probability, test.weights)
    changes = [(name, _middle(column.gather(rows))) for _, rows in members_by_group(bands)]
    moved = log_odds_with(predictor, background, changes).mean(axis=1)
    centred = moved - moved @ table["share"].to_numpy()
    effect = expit(centred + logit(np.average(test.probability, weights=test.weights)))
    return table.select(
        pl.lit(name).alias("column"),
        pl.col("band").cast(pl.String),
        "loans",
        pl.Series("effect", effect),
        pl.col("predicted", "observed", "low", "high").fill_nan(None),
    )


def _middle(cells: pl.Series) -> Any:
    if cells.dtype.is_numeric():
        return cells.quantile(0.5, "lower")
    return next(iter(commonest(cells)["level"]), None)
