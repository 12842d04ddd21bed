"""Working out summaries for each loan, from the rows that were known at its decision."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.loans.related.definitions import RECENT_ROWS, Measure, RelatedTable, Summary, Timing
from obligor.reading.values.times import time_column

# Loans are summarised in chunks of about this many cells, so that memory stays flat.
_CHUNK_CELLS = 20_000_000
# Rounding hides the order in which rows were added up.
_DECIMALS = 6
_HALF_SECOND = 0.5 / 86_400
# SAS and others write a thousand years for "never".
_MAX_OFFSET_DAYS = 150 * 365

_LOAN, _DECIDED, _RANK, _AGE = map(pl.col, ("loan", "decided", "rank", "age"))


def key_text(keys: pl.Series) -> pl.Series:
    """Return keys as text that is the same whether a file held ``007``, ``7`` or ``7.0``."""
    text = keys.alias("key").cast(pl.String)
    return text if keys.dtype.is_integer() else text.str.replace(r"^0*(\d+?)(\.0+)?$", "${1}")


def day_numbers(table: pl.DataFrame, name: str, unit: float | None = None) -> pl.Series:
    """Return a date and its time as days since 1970, or an offset as days after the decision."""
    cells = table.get_column(name).alias("")
    if unit is not None:
        days = cells.cast(pl.Float64) * unit
        return days.set((days.abs() > _MAX_OFFSET_DAYS).fill_null(False), None)
    return cells.to_physical().cast(pl.Float64) + table.get_column(time_column(name)) / 86_400


def decision_days(loans: pl.DataFrame, date: str | None, timing: Timing) -> pl.Series:
    """Return each loan's decision, on the scale of a table's dates."""
    if date is None or not timing.needs_decision_date:
        return pl.zeros(loans.height, pl.Float64, eager=True)
    return day_numbers(loans, date)


class RowIndex:
    """The positions of a table's rows by key, so that finding a loan's rows takes no scan."""

    def __init__(self, keys: pl.Series) -> None:
        groups = keys.to_frame("key").with_row_index().drop_nulls().group_by("key").agg("index")
        groups = groups.sort("key")
        self._keys = groups["key"]
        self._counts = np.append(groups["index"].list.len().to_numpy().astype(np.int64), 0)
        self._starts = np.cumsum(self._counts) - self._counts
        self._rows = groups["index"].explode().drop_nulls().to_numpy()

    def pairs(self, keys: pl.Series, size: int) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of loans and of their rows: about ``size``, and no loan divided."""
        group = self._keys.search_sorted(keys.fill_null("")).to_numpy()
        found = (self._keys.extend_constant(None, 1).gather(group) == keys).fill_null(False)
        counts = np.where(found.to_numpy(), self._counts[group], 0)
        cuts = np.flatnonzero(np.diff(np.cumsum(counts) // size)) + 1
        for start, stop in pairwise([0, *cuts, len(keys)]):
            own = counts[start:stop]
            first = self._starts[group[start:stop]] - (np.cumsum(own) - own)
            loans = np.repeat(np.arange(start, stop), own)
            yield loans, self._rows[np.repeat(first, own) + np.arange(len(loans))]


class Summariser:
    """A related table's typed ``rows``, ready to be summarised for any batch of loans."""

    def __init__(self, table: RelatedTable, rows: pl.DataFrame, keys: pl.Series) -> None:
        self._table, self._timing = table, table.timing
        self._index = RowIndex(keys)
        # Polars would take some of users' names for patterns.
        self._names = {name: f"column {number}" for number, name in enumerate(table.columns)}
        self._rows = pl.DataFrame(
            {own: self._cells(rows, name) for name, own in self._names.items()}
        )
        self._rows = self._rows.with_columns(
            key_text(rows.get_column(name)).alias("own") for name in (table.own or ())[:1]
        )

    def summarise(
        self, loans: pl.DataFrame, keys: pl.Series, date: str | None
    ) -> tuple[list[pl.Series], Array]:
        """Return the summaries of these loans, and how many known rows each loan has."""
        table, decided = self._table, decision_days(loans, date, self._timing)
        about = pl.DataFrame({"decided": decided}).with_row_index("loan")
        if table.own is not None:
            about = about.with_columns(id=key_text(loans.get_column(table.own[1])))
        size = _CHUNK_CELLS // (len(self._names) + len(table.summaries))
        found = pl.concat(
            self._aggregate(self._known(about[positions].hstack(self._rows[rows]).lazy()))
            for positions, rows in self._index.pairs(keys, size)
        )
        found = about.select("loan").join(found, on="loan", how="left", maintain_order="left")
        columns = [
            self._finished(summary, found[f"summary {number}"], loans, decided)
            for number, summary in enumerate(table.summaries)
        ]
        return columns, found["rows"].fill_null(0).to_numpy()

    def _cells(self, rows: pl.DataFrame, name: str) -> pl.Series:
        if name in self._timing.dates:
            return day_numbers(rows, name, self._timing.offsets.get(name))
        return rows.get_column(name)

    def _column(self, name: str | None) -> pl.Expr:
        return pl.col(self._names[name or ""])

    def _has_passed(self, name: str) -> pl.Expr:
        """A day without a time, or a month, has passed only once it has ended."""
        days = self._column(name)
        if name in self._timing.monthly:
            days = days.cast(pl.Int32).cast(pl.Date).dt.month_end().cast(pl.Float64)
        return days + (days == days.floor()) * (1 - _HALF_SECOND) < _DECIDED

    def _known(self, pairs: pl.LazyFrame) -> pl.LazyFrame:
        """Drop the rows, and blank the cells, that were not known at the decision."""
        timing, used = self._timing, self._names.keys()
        if self._table.own is not None:
            pairs = pairs.filter((pl.col("own") != pl.col("id")).fill_null(True))
        if timing.date is not None:
            pairs = pairs.filter(self._has_passed(timing.date))
        events = [name for name in timing.events if name in used]
        known = {name: self._has_passed(name) for name in events}
        closed = pl.any_horizontal(False, *(known[name] for name in timing.closing if name in used))
        later = pl.any_horizontal(False, *(self._column(name) > _DECIDED for name in events))
        known |= {name: closed for name in timing.on_closing if name in used}
        known |= {name: ~later.fill_null(False) for name in timing.current if name in used}
        pairs = pairs.with_columns(pl.when(ok).then(self._column(n)) for n, ok in known.items())
        if timing.date is None:
            return pairs
        # Rows of one moment share a rank, so that their order in the file does not matter.
        dated = self._column(timing.date)
        pairs = pairs.sort(_LOAN, dated, descending=[False, True])
        step = (dated.ne_missing(dated.shift()) | _LOAN.ne_missing(_LOAN.shift())).cum_sum()
        pairs = pairs.with_columns(rank=step, age=_DECIDED.floor() - dated.floor())
        return pairs.with_columns(rank=_RANK - _RANK.min().over("loan") + 1)

    def _aggregate(self, pairs: pl.LazyFrame) -> pl.DataFrame:
        values: dict[tuple[Measure, int | None, int | None], str] = {}

        def windowed(measure: Measure, rows: int | None, days: int | None) -> pl.Expr:
            return pl.col(values.setdefault((measure, rows, days), f"value {len(values)}"))

        statistics = []
        for each in self._table.summaries:
            cells = windowed(each.measure, 1 if each.statistic == "last" else each.rows, each.days)
            if each.statistic == "trend":
                trend = windowed(each.measure, RECENT_ROWS, None).mean() - cells.mean()
                statistics.append(pl.when(cells.count() > RECENT_ROWS).then(trend))
            elif each.statistic == "only" or each.joined:
                statistics.append(pl.when(cells.min() == cells.max()).then(cells.min()))
            else:
                method = {"last": "mean", "count": "sum"}.get(each.statistic, each.statistic)
                statistics.append(getattr(cells, method)())
        measures = {key[0]: f"measure {name}" for key, name in values.items()}
        pairs = pairs.with_columns(**{name: self._measure(m) for m, name in measures.items()})
        pairs = pairs.with_columns(
            **{
                name: _within(pl.col(measures[measure]), rows, days)
                for (measure, rows, days), name in values.items()
            }
        )
        named = {f"summary {number}": each for number, each in enumerate(statistics)}
        return pairs.group_by("loan").agg(rows=pl.len(), **named).collect(engine="in-memory")

    def _measure(self, measure: Measure) -> pl.Expr:
        if measure.kind == "row":
            return pl.lit(1.0)
        column = self._column(measure.column)
        if measure.kind == "level":
            return column.cast(pl.String).eq_missing(measure.level).cast(pl.Float64)
        if measure.kind == "value" and self._table.rules.columns[measure.columns[0]].levels:
            return column.cast(pl.String)
        column = column.cast(pl.Float64)
        if measure.kind == "open":
            return column.is_null().cast(pl.Float64)
        if measure.kind == "age":
            return _DECIDED.floor() - column.floor()
        if measure.other is None:
            return column
        other = self._column(measure.other)
        if measure.kind == "value":
            return pl.when(other.cast(pl.String) == measure.level).then(column)
        if measure.kind == "ratio":
            # An instalment that has fallen due and shows no payment yet is unpaid.
            is_due = self._timing.date in self._timing.scheduled
            return pl.when(other > 0).then((column.fill_null(0) if is_due else column) / other)
        days = column.floor() - other.floor()
        if measure.kind == "gap":
            return days
        overdue = _DECIDED.floor() - other.floor()
        days = days.fill_null(pl.when(overdue > 0).then(overdue))
        return days if measure.kind == "days_late" else (days > 0).cast(pl.Float64)

    def _finished(
        self, summary: Summary, values: pl.Series, loans: pl.DataFrame, decided: pl.Series
    ) -> pl.Series:
        if values.dtype == pl.String:
            return values.cast(pl.Categorical).alias(summary.name)
        if summary.joined:
            is_date = self._table.rules.columns[summary.measure.columns[0]].kind == "date"
            values = values.floor().cast(pl.Int32).cast(pl.Date) if is_date else values
            return values.alias(summary.name)
        if summary.statistic in ("count", "sum"):
            values = values.fill_null(0).set(decided.is_null(), None)
        if summary.against is not None:
            own = loans.get_column(summary.against).alias("").cast(pl.Float64)
            values = own / values.set((values <= 0).fill_null(False), None)
        return values.round(_DECIMALS).alias(summary.name)


def _within(values: pl.Expr, rows: int | None, days: int | None) -> pl.Expr:
    if rows is not None:
        return pl.when(_RANK.le(rows)).then(values)
    return values if days is None else pl.when(_AGE.le(days)).then(values)
