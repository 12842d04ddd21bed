"""Which vintages a chart draws, when they are too many to draw all."""

import numpy as np
import polars as pl

SELECTION_NOTE = " The worst vintages are drawn, with a spread of the others. Small ones are not."

# A vintage is small if it has under this share of the average vintage's loans, and few loans too.
_MIN_SHARE_OF_MEAN, _ENOUGH_LOANS = 0.25, 300


def is_large() -> pl.Expr:
    """Tell, from a column of ``loans``, which vintages' default rates are more than noise."""
    loans = pl.col("loans")
    return (loans >= _MIN_SHARE_OF_MEAN * loans.mean()) | (loans >= _ENOUGH_LOANS)


def vintages_to_draw(vintages: pl.DataFrame, curves: pl.DataFrame, count: int) -> list[str]:
    """Choose ``count`` large vintages: the worst so far, the worst for its age, and others."""
    large = vintages.filter(pl.col("vintage").is_in(curves["vintage"].implode())).filter(is_large())
    rate = pl.col("cumulative_default_rate")
    worst = curves.join(large.select("vintage"), on="vintage", maintain_order="left").select(
        so_far=pl.col("vintage").get(rate.arg_max()),
        for_its_age=pl.col("vintage").get((rate - rate.mean().over("month")).arg_max()),
    )
    chosen = set(worst.row(0))
    others = sorted(set(large["vintage"]) - chosen)
    places = np.linspace(0, len(others) - 1, min(count - len(chosen), len(others))).round()
    return sorted(chosen | {others[int(place)] for place in places})
