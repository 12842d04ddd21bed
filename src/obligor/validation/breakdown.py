"""Every metric of a score, split by a segment, a vintage or a protected group."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import cells_of
from obligor.lending.scored import Scored
from obligor.loans.book import LoanBook
from obligor.loans.vintages import vintage_labels
from obligor.reading.columns import find_column
from obligor.stats.bands import grouped
from obligor.stats.discrimination import Ranking
from obligor.stats.metrics import probability_metrics
from obligor.stats.rates import effective_count, effective_loans, wilson
from obligor.validation.backtests import auc_columns

_MAX_SEGMENTS = 60
_NUMBER_BANDS, _FEW_NUMBERS = 5, 12


def segment_table(
    names: Sequence[str], loans: LoanBook, score: Floats, **decided: Any
) -> pl.DataFrame | None:
    """Give the ``breakdown`` by each of the named columns."""
    columns = [find_column(name, loans.table.columns, "--segment") for name in names]
    tables = [
        breakdown(_segments_of(cells_of(loans.table, name)), loans, score, **decided).select(
            pl.lit(name).alias("column"), pl.all()
        )
        for name in columns
    ]
    return pl.concat(tables, how="vertical_relaxed") if tables else None


def _segments_of(column: pl.Series) -> pl.Series:
    """Group loans by a column: by level, by period, or by band when there are many numbers."""
    if column.dtype == pl.Date:
        column = vintage_labels(column.to_numpy()).cast(pl.String)
        column = column.cast(pl.Enum(column.drop_nulls().unique().sort()))
    many_numbers = column.dtype.is_numeric() and column.n_unique() > _FEW_NUMBERS
    return grouped(column, _NUMBER_BANDS if many_numbers else _MAX_SEGMENTS)


def breakdown(
    groups: pl.Series,
    loans: LoanBook,
    score: Floats,
    *,
    probabilities: bool = True,
    approved: Floats | None = None,
    profit: Floats | None = None,
) -> pl.DataFrame:
    """Measure a score, where higher is riskier, in each ``group`` of an enum.

    ``approved`` is the part of each loan that a cut-off approves, and ``profit`` what it earned.
    Every rate has a 95% interval. On a live book, ``observed_rate`` is projected to the whole
    outcome, and ``observed_so_far`` and ``predicted_so_far`` are of the defaults up to the extract.
    """
    scored, rows = Scored(loans, score), []
    all_weights, sample_weights = scored.weights, scored.sample_weights
    expected = loans.expected_so_far(score) if probabilities and loans.is_live else None
    for group, members in members_by_group(groups):
        defaulted, weights = loans.defaulted[members], all_weights[members]
        if not weights.any():
            continue
        row: dict[str, Any] = {"group": group}
        row |= _accuracy(defaulted, score[members], weights, probabilities)
        if loans.is_live:
            own = sample_weights[members]
            row |= _projection_interval(
                row["observed_rate"], defaulted, own, loans.maturity[members]
            )
            row |= _rate("observed_so_far", defaulted, own)
            if expected is not None:
                row["predicted_so_far"] = float(np.average(expected[members], weights=own))
        if approved is not None:
            part = approved[members]
            row |= _rate("approval_rate", part, sample_weights[members])
            row |= _rate("good_declined", 1 - part, weights * (defaulted == 0))
            row |= _rate("bad_approved", part, weights * (defaulted == 1))
            if profit is not None:
                row["profit"] = float(np.sum(weights * part * profit[members]))
        rows.append(row)
    return pl.DataFrame(rows).fill_nan(None)


def members_by_group(groups: pl.Series) -> Iterator[tuple[str, Array]]:
    """Yield each group that has loans, in order, with their positions."""
    frame = groups.alias("group").to_frame().with_row_index("row")
    gathered = frame.group_by("group").agg("row").sort("group")
    for group, rows in zip(gathered["group"], gathered["row"], strict=True):
        yield group, rows.to_numpy()


def _accuracy(
    defaulted: Array, score: Floats, weights: Floats, probabilities: bool
) -> dict[str, Any]:
    row = {
        "loans": len(score),
        "defaults": int(defaulted.sum()),
        "effective_loans": effective_count(weights),
        **_rate("observed_rate", defaulted, weights),
    }
    if probabilities:
        return row | probability_metrics(defaulted, score, weights)
    ranking = Ranking(defaulted, score, weights)
    auc = auc_columns(ranking.auc_estimate())
    return row | auc | {"gini": 2 * ranking.auc - 1, "ks": ranking.ks}


def _projection_interval(
    rate: float, defaulted: Array, sample_weights: Floats, maturity: Floats
) -> dict[str, float]:
    """Bound a projected rate. Many young loans say as little as a few seasoned ones."""
    weights = sample_weights * np.where(defaulted, 1.0, maturity)
    # With no default to show the variance, a loan counts for as much as its maturity.
    square = weights * (weights if defaulted.any() else sample_weights)
    count = effective_loans(np.array(rate), weights.sum(), square.sum(), square @ defaulted)
    low, high = wilson(np.array(rate), count)
    return {"observed_rate_low": float(low), "observed_rate_high": float(high)}


def _rate(name: str, values: Array, weights: Floats) -> dict[str, float]:
    figures = [np.nan] * 3
    if weights.any():
        rate = np.average(values, weights=weights)
        figures = [float(rate), *map(float, wilson(rate, np.array(effective_count(weights))))]
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))
