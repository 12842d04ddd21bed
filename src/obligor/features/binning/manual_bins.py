"""Bins that are set by hand: matching them to a table's columns and levels, and checking them."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import unnamed
from obligor.base.errors import InputError, suggestion
from obligor.base.settings.scorecard import BinSettings
from obligor.features.directions import Direction
from obligor.reading.columns import match_names

Groups = tuple[tuple[str, ...], ...]


def manual_bins_by_column(
    columns: Sequence[str], bins: Mapping[str, BinSettings | dict] | None
) -> dict[str, BinSettings]:
    """Return what was set by hand in ``bins``, under the table's own spelling of each column."""
    entries = {name: BinSettings.model_validate(entry) for name, entry in (bins or {}).items()}
    manual = {name: settings for name, entry in entries.items() if (settings := entry.by_hand())}
    spellings = match_names(manual, columns)
    for name in manual:
        if name not in spellings:
            raise InputError(
                f"Bins are set for {name!r}, which is not among the columns that the scorecard may "
                f"use. If it was left out, --keep it or remove them. {suggestion(name, columns)}"
            )
    return {spellings[name]: settings for name, settings in manual.items()}


def with_direction(column: str, settings: BinSettings, direction: Direction) -> BinSettings:
    """Return ``settings`` with the trend that ``monotone`` asks for, if it asks for one."""
    if not direction.sign:
        return settings
    if settings.trend not in ("auto", direction.trend):
        raise InputError(
            f"The bins of {column!r} have the trend {settings.trend!r}, and --monotone asks for "
            f"{direction.trend!r}. Change one of the two."
        )
    return settings.model_copy(update={"trend": direction.trend})


def check_manual_bins(column: pl.Series, settings: BinSettings) -> None:
    """Refuse a column that cannot be binned, or not as ``settings`` ask."""
    name = column.name
    if has_levels(column):
        if settings.cuts is not None:
            raise InputError(f"{name!r} is a category, so it has no cuts. Give its bins as groups.")
        if settings.trend != "auto" and column.dtype != pl.Enum and settings.groups is None:
            raise InputError(f"The levels of {name!r} have no order. Set no trend for it.")
    elif not (column.dtype.is_numeric() or column.dtype == pl.Null):
        raise InputError(f"{name!r} holds {column.dtype}. Make it a number or a category.")
    elif settings.groups is not None:
        raise InputError(f"{name!r} is a number, so it has no groups. Give its bins as cuts.")


def check_cuts(name: str, cuts: Sequence[float], amounts: Floats) -> None:
    """Refuse cuts that leave nearly all of a varied column in one bin, as a wrong unit does."""
    amounts = amounts[np.isfinite(amounts)]
    if not (len(cuts) and len(amounts)):
        return
    low, middle, high = np.quantile(amounts, [0.01, 0.5, 0.99])
    in_one_bin = len(set(np.searchsorted(cuts, [low, high], side="right"))) == 1
    if in_one_bin and np.mean(amounts == middle) < 0.9:
        raise InputError(
            f"The cuts of {name!r}, {list(cuts)}, leave nearly every loan in one bin: the middle "
            f"98% of its values run from {low:.4g} to {high:.4g}. Give cuts in that range; a "
            "percentage may be a fraction here, and a date is its age in months."
        )


def levels_and_groups(column: pl.Series, groups: Groups) -> tuple[list[str], list[Array]]:
    """Return the column's levels, and where among them each group's are, in any letter case."""
    if isinstance(column.dtype, pl.Enum):
        levels = column.dtype.categories.to_list()
    else:
        levels = sorted(set(unnamed(column).unique().to_list()) - {None})
    if not groups:
        return levels, []
    places = {level.lower(): place for place, level in enumerate(levels)}
    places |= {level: place for place, level in enumerate(levels)}
    named = [level for group in groups for level in group]
    # A rare level may be missing from one fold, so only a list that is all wrong is refused.
    absent = [level for level in named if level not in places and level.lower() not in places]
    if len(absent) == len(named):
        raise InputError(
            f"{column.name!r} has no level {absent[0]!r}. {suggestion(absent[0], levels)}"
        )
    places |= {level: place for place, level in enumerate(absent, start=len(levels))}
    return levels + absent, [
        np.array([places[level if level in places else level.lower()] for level in group])
        for group in groups
    ]


def has_levels(column: pl.Series) -> bool:
    """Tell whether a column is binned by its levels."""
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)
