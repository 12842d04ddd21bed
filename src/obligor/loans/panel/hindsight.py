"""Columns of a panel that were filled in from a loan's later rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.loans.panel.periods import Calendar
from obligor.loans.panel.rows import PanelRows
from obligor.loans.vocabulary import mentions

_NEARLY_ALL, _MIN_LOANS = 0.9, 10
MAX_VARYING = 0.01
_MAX_LEAD, _MAX_ROWS = 12, 50_000


def hindsight_columns(
    rows: PanelRows,
    calendar: Calendar,
    in_default: Array,
    defining: Sequence[str],
    names: Sequence[str],
) -> dict[str, str]:
    """Return the evidence against each of ``names`` whose value today comes from the future."""
    fixed = [name for name in names if rows.share_varying(name) <= MAX_VARYING]
    moving = [name for name in names if name not in fixed]
    found: dict[str, str] = {}
    for name, evidence in (
        *_dating_the_end(rows, calendar, in_default, names),
        *_final_values(rows, fixed, [*defining, *moving]),
        *_next_values(rows, defining, moving),
    ):
        found.setdefault(name, evidence)
    return found


def _dating_the_end(
    rows: PanelRows, calendar: Calendar, in_default: Array, names: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Find the columns that give a loan's last period or its default's, or count down to one."""
    picked = np.flatnonzero(~in_default)
    picked = picked[:: 1 + len(picked) // _MAX_ROWS]
    loan, period = rows.loan[picked], rows.period[picked]
    last, default = rows.period[rows.last][loan], rows.period_of(rows.following(in_default))[picked]
    ended, defaults = last < rows.end, ~np.isnan(default)
    futures = {
        "the loan's last period on the tape": (last, ended),
        "the periods left until the loan's last row": (last - period, ended),
        "the length of the loan's whole record": (last - rows.period[rows.first][loan], ended),
        "the number of the loan's rows": ((rows.last - rows.first)[loan], ended),
        "the period in which the loan will default": (default, defaults),
        "the periods left until the loan defaults": (default - period, defaults),
    }
    for name in names:
        cells = rows.table.get_column(name).gather(picked)
        if cells.dtype == pl.Date and calendar.unit != "numbers":
            values = calendar.periods(cells)
        elif cells.dtype.is_integer() and not mentions(name, "term"):
            values = cells.cast(pl.Float64).to_numpy()
        else:
            continue
        for what, (future, among) in futures.items():
            among = among & ~np.isnan(values)
            # A loan that runs its course ends at its maturity, but one that defaults does not.
            parts = (among, among & defaults)
            if all(_tracks(values[part], future[part], loan[part]) for part in parts):
                yield name, f"It gives {what}."


def _tracks(values: Floats, future: Floats, loan: Array) -> bool:
    if len(np.unique(loan)) < _MIN_LOANS or _commonest_share(future) > 0.5:
        return False
    return _commonest_share(values - future) >= _NEARLY_ALL


def _commonest_share(values: Floats) -> float:
    return float(np.unique(values, return_counts=True)[1].max() / len(values))


def _final_values(
    rows: PanelRows, fixed: Sequence[str], moving: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Find the columns that repeat another's last, highest or total value on every row."""
    entered = {name: _plain(rows.table.get_column(name).gather(rows.first)) for name in fixed}
    for other in moving:
        cells = _plain(rows.table.get_column(other))
        value = pl.col("value")
        summaries = {"first": value.first(), "last": value.last()}
        if cells.dtype.is_numeric():
            summaries |= {"highest": value.max(), "lowest": value.min(), "total": value.sum()}
        by_loan = pl.DataFrame({"loan": rows.loan, "value": cells}).group_by("loan")
        finals = by_loan.agg(**summaries).sort("loan")
        for how in list(summaries)[1:]:
            final = finals[how].round(2) if cells.dtype.is_numeric() else finals[how]
            moved = finals[how].ne_missing(finals["first"]) & final.is_not_null()
            for name, own in entered.items():
                if own.dtype != final.dtype or moved.sum() < _MIN_LOANS or own.n_unique() < 2:
                    continue
                own = own.round(2) if own.dtype.is_numeric() else own
                if _equal_beyond_chance(own.filter(moved), final.filter(moved), own.filter(~moved)):
                    yield name, f"It is the {how} value of {other!r} over the loan's whole record."


def _equal_beyond_chance(own: pl.Series, final: pl.Series, others: pl.Series) -> bool:
    """Tell whether two columns agree, other than by both having one usual value."""
    if own.eq_missing(final).sum() < _NEARLY_ALL * len(own):
        return False
    usual = own.mode()[0]
    common = [part.eq_missing(usual).sum() > len(part) / 2 for part in (own, others)]
    return not common[0] or (len(others) >= _MIN_LOANS and not common[1])


def _next_values(
    rows: PanelRows, defining: Sequence[str], moving: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Find the columns that the last period lacks, or that hold a later row's status."""
    latest = rows.period == rows.end
    for name in moving:
        blank = rows.table.get_column(name).is_null().to_numpy()
        if latest.sum() >= _MIN_LOANS and blank[latest].all() and blank[~latest].mean() < 0.5:
            yield name, "It is blank in the last period, so it is known only some time later."
    head = rows.table.head(20 * _MAX_ROWS)
    for other in defining:
        status = _plain(head.get_column(other))
        alike = [_plain(head.get_column(name)) for name in moving if name != other]
        for lead in range(1, _MAX_LEAD + 1):
            same_loan = rows.loan[lead : len(head)] == rows.loan[: max(len(head) - lead, 0)]
            differs = status[lead:].ne_missing(status[: len(same_loan)]).to_numpy()
            moves = np.flatnonzero(same_loan & differs)
            for cells in alike:
                if cells.dtype != status.dtype or len(moves) < _MIN_LOANS:
                    continue
                later, stays = status.gather(moves + lead), np.flatnonzero(same_loan & ~differs)
                agree = cells.gather(moves).eq_missing(later).sum() >= _NEARLY_ALL * len(
                    moves
                ) and cells.gather(stays).eq_missing(
                    status.gather(stays)
                ).sum() >= _NEARLY_ALL * len(stays)
                if agree:
                    rows_later = "row" if lead == 1 else f"{lead} rows"
                    yield cells.name, f"It is what {other!r} will be after the next {rows_later}."


def _plain(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Date:
        return cells
    return cells.cast(pl.Float64 if cells.dtype.is_numeric() else pl.String)
