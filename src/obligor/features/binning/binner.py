"""Learning one column's bins from the outcomes of the loans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError, suggestion
from obligor.base.settings.scorecard import BinSettings, Trend
from obligor.features.binning.bins import Bins, Totals
from obligor.features.binning.cuts import readable_cuts
from obligor.features.binning.search import Limits, Price, best_partition
from obligor.features.values import Lookup, Number, Value
from obligor.tape.columns import match_names

_BIN_PRICE = Price(chi_square=0.3, share=0.001)
_TURN_PRICE = Price(chi_square=6.0, share=0.01)
# A cut that was searched for fits noise as well as this many fixed ones would.
_FREEDOM_OF_A_CUT = 1.5

# A level with fewer loans, or a smaller share of them, is scored as any other value.
_LEAST_LEVEL_LOANS, _LEAST_LEVEL_SHARE = 10, 0.001
_MOST_PRE_GROUPS = 50

Groups = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Binning:
    """A column's fitted bins.

    ``found`` is the cuts or groups and the trend, as they would be set by hand. ``freedom`` is the
    chi-square that these bins would show on the training loans if the column were noise.
    """

    bins: Bins
    woe: Floats
    found: BinSettings
    freedom: float

    @property
    def ordered_bins(self) -> int:
        """How many bins are intervals or groups. The rest hold codes, other levels and blanks."""
        return _ordered_bins(self.found)

    def transform(self, inputs: pl.DataFrame) -> Floats:
        """Return each loan's weight of evidence."""
        return self.woe[self.bins.positions(self.bins.value.values(inputs))]


class Binner:
    """Bins any column of one set of loans. Its methods also return each loan's bin."""

    def __init__(self, outcome: Array, weights: Floats, min_bin_share: float) -> None:
        self.outcome = outcome
        self.weights = as_loan_counts(outcome, weights)
        self.totals = Totals(*np.bincount(outcome, self.weights).tolist())
        least = max(min_bin_share * self.totals.loans, self.totals.credible_loans)
        self.limits = Limits(least, _BIN_PRICE, _TURN_PRICE)

    def bin_column(
        self, column: pl.Series, wanted: BinSettings, special_codes: Sequence[float]
    ) -> tuple[Binning, Array]:
        """Bin a numeric column or a category."""
        _check_wishes(column, wanted)
        if _is_category(column):
            return self._bin_levels(column, wanted)
        number = Number(column=column.name)
        return self.bin_numbers(number, number.values(column.to_frame()), wanted, special_codes)

    def bin_numbers(
        self, value: Value, values: Floats, wanted: BinSettings, special_codes: Sequence[float] = ()
    ) -> tuple[Binning, Array]:
        """Bin ``values``. Cuts set by hand are merged only to follow a trend set by hand."""
        codes = tuple(sorted(set(map(float, special_codes))))
        cuts = wanted.cuts
        if cuts is None:
            cuts = readable_cuts(values[~np.isin(values, codes)] if codes else values)
        fine = Bins(value, cuts, codes)
        positions = fine.positions(values)
        counts = self.count(positions, len(fine))
        by_hand = wanted.cuts is not None
        borders, trend = self._merge(counts[: len(cuts) + 1], wanted.trend, by_hand=by_hand)
        bins = replace(fine, cuts=tuple(cuts[border - 1] for border in borders))
        merged = _bin_numbers(borders, len(cuts) + 1, own_bins=len(codes) + 1)
        found = BinSettings(cuts=bins.cuts, trend=trend)
        freedom = len(borders) * (_FREEDOM_OF_A_CUT if len(cuts) > len(borders) else 1)
        return self._weigh(bins, counts, merged, found, freedom), merged[positions]

    def _bin_levels(self, column: pl.Series, wanted: BinSettings) -> tuple[Binning, Array]:
        ordered = isinstance(column.dtype, pl.Enum)
        levels, chosen = _levels(column, wanted.groups or ())
        numbering = Lookup(
            column="level",
            levels={level: number for number, level in enumerate(levels)},
            unseen=len(levels),
            blank=len(levels) + 1,
        )
        positions = numbering.values(column.to_frame("level")).astype(np.intp)
        counts = self.count(positions, len(levels) + 2)
        by_hand = wanted.groups is not None
        pre_groups = chosen if by_hand else self._pre_groups(counts[:-2], ordered=ordered)
        pre_counts = np.array([counts[group].sum(axis=0) for group in pre_groups]).reshape(-1, 2)
        trend = wanted.trend if ordered or by_hand else "ascending"
        borders, trend = self._merge(pre_counts, trend, by_hand=by_hand)

        merged = np.full(len(counts), len(borders) + bool(pre_groups), np.uint16)
        merged[-1] += 1
        for group, number in zip(pre_groups, _bin_numbers(borders, len(pre_groups)), strict=True):
            merged[group] = number
        groups = tuple(
            tuple(levels[level] for level in np.flatnonzero(merged == number))
            for number in range(merged[-2])
        )
        found = BinSettings(groups=groups, trend=trend if ordered else "auto")
        sorted_by_risk = bool(borders) and not (ordered or by_hand)
        freedom = sum(map(len, groups)) - 1 if sorted_by_risk else len(borders) * _FREEDOM_OF_A_CUT
        bins = Bins.of_groups(column.name, groups)
        return self._weigh(bins, counts, merged, found, freedom), merged[positions]

    def _pre_groups(self, counts: Floats, *, ordered: bool) -> list[Array]:
        """Line the levels up, by risk unless they have an order, in a few dozen groups at most."""
        loans = counts.sum(axis=1)
        line = np.arange(len(counts))
        if not ordered:
            least = min(_LEAST_LEVEL_LOANS, self.totals.credible_loans / 2)
            line = np.flatnonzero(loans >= max(least, _LEAST_LEVEL_SHARE * self.totals.loans))
            line = line[np.argsort(-self.totals.woe(*counts[line].T), kind="stable")]
        if len(line) <= _MOST_PRE_GROUPS:
            return list(line[:, None])
        running = np.cumsum(loans[line])
        marks = np.linspace(0, running[-1], _MOST_PRE_GROUPS, endpoint=False)
        borders = np.unique(np.searchsorted(running, marks))
        return np.split(line, borders[borders > 0])

    def _merge(self, counts: Floats, trend: Trend, *, by_hand: bool) -> tuple[list[int], Trend]:
        if by_hand and trend == "auto":
            return list(range(1, len(counts))), trend
        limits = Limits() if by_hand else self.limits
        return best_partition(counts[:, 0], counts[:, 1], self.totals, trend, limits)

    def count(self, positions: Array, bins: int) -> Array:
        """Return the goods and the bads in each bin, side by side."""
        return np.bincount(2 * positions + self.outcome, self.weights, 2 * bins).reshape(-1, 2)

    def _weigh(
        self, bins: Bins, counts: Floats, merged: Array, found: BinSettings, freedom: float
    ) -> Binning:
        goods, bads = np.array([np.bincount(merged, part, len(bins)) for part in counts.T])
        apart = (goods + bads)[_ordered_bins(found) :]
        credibility = np.minimum(apart / self.totals.credible_loans, 1)
        return Binning(bins, self.totals.woe(goods, bads), found, freedom + credibility.sum())


def as_loan_counts(outcome: Array, weights: Floats) -> Floats:
    """Scale weights to the information that they hold. Equal weights, of any size, become ones.

    The likelihood's curvature then equals the variance of its slope, as for loans simply counted.
    """
    relative = weights / weights.max()
    surprise = relative * np.square(outcome - np.average(outcome, weights=relative))
    return relative * (surprise.sum() / (relative * surprise).sum() if surprise.any() else 1.0)


def wishes_by_column(
    columns: Sequence[str], bins: Mapping[str, BinSettings | dict] | None
) -> dict[str, BinSettings]:
    """Return what was set by hand in ``bins``, under the table's own spelling of each column."""
    entries = {name: BinSettings.model_validate(entry) for name, entry in (bins or {}).items()}
    wishes = {name: wanted for name, entry in entries.items() if (wanted := entry.by_hand())}
    spellings = match_names(wishes, columns)
    for name in wishes:
        if name not in spellings:
            raise InputError(
                f"Bins are set for {name!r}, which is not among the columns that the scorecard may "
                f"use. If it was left out, --keep it or remove them. {suggestion(name, columns)}"
            )
    return {spellings[name]: wanted for name, wanted in wishes.items()}


def with_direction(column: str, wanted: BinSettings, direction: Trend | None) -> BinSettings:
    """Return ``wanted`` with the trend that ``monotone`` asks for, if it asks for one."""
    if direction is None:
        return wanted
    if wanted.trend not in ("auto", direction):
        raise InputError(
            f"The bins of {column!r} have the trend {wanted.trend!r}, and --monotone asks for "
            f"{direction!r}. Change one of the two."
        )
    return wanted.model_copy(update={"trend": direction})


def _ordered_bins(found: BinSettings) -> int:
    return len(found.groups or ()) if found.cuts is None else len(found.cuts) + 1


def _is_category(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _check_wishes(column: pl.Series, wanted: BinSettings) -> None:
    name = column.name
    if _is_category(column):
        if wanted.cuts is not None:
            raise InputError(f"{name!r} is a category, so it has no cuts. Give its bins as groups.")
        if wanted.trend != "auto" and column.dtype != pl.Enum and wanted.groups is None:
            raise InputError(f"The levels of {name!r} have no order. Set no trend for it.")
    elif not (column.dtype.is_numeric() or column.dtype == pl.Null):
        raise InputError(f"{name!r} holds {column.dtype}. Make it a number or a category.")
    elif wanted.groups is not None:
        raise InputError(f"{name!r} is a number, so it has no groups. Give its bins as cuts.")


def _levels(column: pl.Series, groups: Groups) -> tuple[list[str], list[Array]]:
    """Return the column's levels, and where among them each group's are, in any letter case."""
    if isinstance(column.dtype, pl.Enum):
        levels = column.dtype.categories.to_list()
    else:
        levels = sorted(set(column.alias("").unique().to_list()) - {None})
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


def _bin_numbers(borders: list[int], pre_bins: int, own_bins: int = 0) -> Array:
    """Return the bin that each pre-bin joins, followed by those that are never merged."""
    joined = np.searchsorted(borders, np.arange(pre_bins), side="right")
    return np.concatenate([joined, len(borders) + 1 + np.arange(own_bins)]).astype(np.uint16)
