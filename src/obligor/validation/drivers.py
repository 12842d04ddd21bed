"""What drives the model: each column's importance and effect, on held-out loans."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.base.cells import cells_of, commonest
from obligor.lending.reasons import log_odds_with, parts_of_log_odds, possible_reasons
from obligor.lending.scored import Scored
from obligor.lending.wording import Key, Wording
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.protocol import Predictor
from obligor.stats.bands import grouped
from obligor.stats.calibration import shift_to_rate
from obligor.stats.odds import expit
from obligor.stats.rates import rates_by
from obligor.stats.samples import fixed_sample
from obligor.validation.breakdown import members_by_group

MAIN_COLUMNS = 6

_BANDS = 8
_MIN_LOANS, _MAX_LOANS = 150, 5_000
# Contributions take time in step with the size of trees too deep to tabulate, or with the number
# of columns where they are approximated. The sample shrinks to match, and never by a clock.
_TREE_BYTES_TIMES_LOANS, _COLUMNS_TIMES_LOANS = 100_000_000, 10_000
_LOANS_PER_BACKGROUND_LOAN, _MAX_BACKGROUND = 6, 100


@dataclass(frozen=True)
class Drivers:
    """The columns that move a model's predictions.

    Attributes
    ----------
    importance : polars.DataFrame
        For each column or ratio with those ``related`` to it, the mean size of their part of the
        log-odds, and its ``share``.
    effects : polars.DataFrame
        For each band of each main column, the ``effect`` (the probability when that column
        alone is moved there: its partial dependence), and the predicted and observed rates.
    reasons : polars.DataFrame
        Every reason that the model can give.
    loans : int
        How many of the held-out loans the importance was measured on.
    exact : bool
        Whether the model's contributions, and so its reasons, are exact.
    """

    importance: pl.DataFrame
    effects: pl.DataFrame
    reasons: pl.DataFrame
    loans: int
    exact: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the results as plain data."""
        frames = {
            name: getattr(self, name).to_dicts() for name in ("importance", "effects", "reasons")
        }
        return vars(self) | frames


def find_drivers(predictor: Predictor, wording: Wording, test: Scored) -> Drivers:
    """Measure importance on a sample of the test loans, and trace the main columns' effects.

    Related columns count together and move together, since their separate effects may cancel.
    """
    inputs = test.loans.inputs(list(predictor.columns))
    size = _sample_size(predictor)
    rows = fixed_sample(inputs.height, size)
    parts = parts_of_log_odds(predictor, wording, inputs[rows]) if predictor.columns else {}
    weights = test.sample_weights
    sizes = {
        keys: float(np.average(np.abs(sum(parts[key] for key in keys)), weights=weights[rows]))
        for keys in wording.related(sorted(parts, key=len))
    }
    few = min(size // _LOANS_PER_BACKGROUND_LOAN, _MAX_BACKGROUND)
    background = inputs[fixed_sample(inputs.height, few)]
    curves = [
        _effect_curve(predictor, background, inputs, columns, test)
        for columns in _main_columns(sizes, wording, inputs)
    ]
    return Drivers(
        _importance(sizes, wording),
        pl.concat(curves) if curves else pl.DataFrame(),
        possible_reasons(predictor, wording),
        len(rows),
        predictor.contributions(inputs.head(1)) is not None,
    )


def _sample_size(predictor: Predictor) -> int:
    if isinstance(predictor, LogOddsSum):
        tree_bytes = sum(len(trees.model_text) for trees in predictor.trees if not trees.tables)
        affordable = _TREE_BYTES_TIMES_LOANS // max(tree_bytes, 1)
    else:
        affordable = _COLUMNS_TIMES_LOANS // max(len(predictor.columns), 1)
    return int(np.clip(affordable, _MIN_LOANS, _MAX_LOANS))


def _importance(sizes: dict[tuple[Key, ...], float], wording: Wording) -> pl.DataFrame:
    rows = [
        (" / ".join(key), wording.label(key), ", ".join(map(" / ".join, related)), size)
        for (key, *related), size in sizes.items()
    ]
    schema = dict.fromkeys(("column", "label", "related"), pl.String) | {"importance": pl.Float64}
    table = pl.DataFrame(rows, schema=schema, orient="row")
    share = (pl.col("importance") / pl.col("importance").sum()).fill_nan(0)
    return table.with_columns(share=share).sort("importance", descending=True, maintain_order=True)


def _main_columns(
    sizes: dict[tuple[Key, ...], float], wording: Wording, inputs: pl.DataFrame
) -> list[tuple[str, ...]]:
    """Rank the sets of related columns. A ratio counts half for each side; text has no curve."""
    sets = [sum(keys, ()) for keys in wording.related((name,) for name in inputs.columns)]
    set_of = {name: columns for columns in sets for name in columns}
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    for (key, *_), size in sizes.items():
        for name in key:
            totals[set_of[name]] += size / len(key)
    drawn = [each for each in totals if totals[each] > 0 and inputs.schema[each[0]] != pl.String]
    return sorted(drawn, key=lambda each: -totals[each])[:MAIN_COLUMNS]


def _effect_curve(
    predictor: Predictor,
    background: pl.DataFrame,
    inputs: pl.DataFrame,
    columns: tuple[str, ...],
    test: Scored,
) -> pl.DataFrame:
    """Move the background loans to the middle of each band of the first of ``columns``."""
    bands = grouped(cells_of(inputs, columns[0]), _BANDS).alias("band")
    table = rates_by(bands, test.defaulted, test.probability, test.weights)
    changes = [
        {name: _middle(cells_of(inputs, name).gather(rows)) for name in columns}
        for _, rows in members_by_group(bands)
    ]
    moved = log_odds_with(predictor, background, changes).mean(axis=1)
    # The few background loans give the curve's shape, and all the test loans its level.
    mean_rate = float(np.average(test.probability, weights=test.sample_weights))
    effect = expit(moved + shift_to_rate(moved, mean_rate, table["share"].to_numpy()))
    return table.select(
        pl.lit(columns[0]).alias("column"),
        pl.col("band").cast(pl.String),
        "loans",
        pl.Series("effect", effect),
        pl.col("predicted", "observed", "low", "high").fill_nan(None),
    )


def _middle(cells: pl.Series) -> Any:
    if cells.dtype.is_numeric():
        return cells.quantile(0.5, "lower")
    return next(iter(commonest(cells)["level"]), None)
