"""Inputs from a loan's own past. Each looks only at the present row and earlier ones."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.loans.panel.periods import Calendar
from obligor.loans.panel.rows import PanelRows, values_at
from obligor.reading.columns import name_words

LOOKBACK = 12
_LAGS, _RECENT, _PACE = (1, 3, 6), 3, 4
_MAX_SOURCES = 12
_MIN_VARYING, _MIN_AMOUNT = 0.02, 100

Kind = Literal[
    "change",
    "growth",
    "pace",
    "mean",
    "elapsed",
    "arrears",
    "arrears_change",
    "worst_arrears",
    "times_late",
    "since_late",
    "since_default",
]

# The input's name, its words in a reason, and its definition.
_TEXTS: dict[Kind, tuple[str, str, str]] = {
    "change": ("{c}_change_{n}", "Change in {c} over {span}", "{c} less {earlier}"),
    "growth": (
        "{c}_growth_{n}",
        "Relative change in {c} over {span}",
        "{c} divided by {earlier}, less 1",
    ),
    "pace": (
        "{c}_pace_{n}",
        "Latest change in {c}, against its pace over {span}",
        "the relative change in {c} since the loan's row before, less that since {row}, each "
        "divided by the periods between the rows",
    ),
    "mean": ("{c}_mean_{n}", "Average {c} over {span}", "the mean of {c} over {window}"),
    "elapsed": ("{c}_elapsed", "Time since {c}", "{period} less {c}"),
    "arrears": ("days_in_arrears", "Days past due", "the least days past due that {c} means"),
    "arrears_change": (
        "arrears_change_{n}",
        "Rise in days past due over {span}",
        "the days past due, by {c}, less {earlier}",
    ),
    "worst_arrears": (
        "worst_arrears_{n}",
        "Worst days past due in {span}",
        "the most days past due, by {c}, over {window}",
    ),
    "times_late": (
        "times_in_arrears_{n}",
        "Number of times past due in {span}",
        "the count of rows past due, by {c}, over {window}",
    ),
    "since_late": (
        "periods_since_arrears",
        "Time since the loan was last past due",
        "the periods since the latest row that is past due by {c}; blank if none is",
    ),
    "since_default": (
        "periods_since_default",
        "Time since the loan was last in default",
        "the periods since the latest row in default; blank if none is",
    ),
}


class Summary(Record):
    """One input: a ``kind`` of summary of a ``column`` over some ``periods``, or over all."""

    kind: Kind
    column: str
    periods: int | None = None

    @property
    def name(self) -> str:
        return _TEXTS[self.kind][0].format(c=self.column, n=self.periods or "ever")

    def label(self, calendar: Calendar) -> str:
        """Return the input's words in a reason."""
        span = "the loan's life"
        if self.periods is not None:
            span = f"the last {calendar.noun if self.periods == 1 else calendar.span(self.periods)}"
        return _TEXTS[self.kind][1].format(c=" ".join(name_words(self.column)), span=span)

    def definition(self, calendar: Calendar) -> str:
        """Say how to work the input out.

        >>> months = Calendar(column="month", unit="months")
        >>> Summary(kind="mean", column="paid", periods=6).definition(months)
        "the mean of paid over the loan's rows of the last 6 months, this one included"
        """
        span = calendar.span(self.periods or 0)
        row = f"the loan's latest row that is at least {span} older"
        row = row if self.periods else "the loan's first row"
        recent = f" of the last {span}" if self.periods else " so far"
        return _TEXTS[self.kind][2].format(
            c=self.column,
            period=calendar.column,
            row=row,
            earlier=f"its value on {row}",
            window=f"the loan's rows{recent}, this one included",
        )


def history_columns(
    summaries: Sequence[Summary],
    rows: PanelRows,
    calendar: Calendar,
    days_past_due: Floats | None,
    in_default: Array,
    wanted: Array,
) -> list[pl.Series]:
    """Return the summaries for the rows at the ``wanted`` positions."""
    lags = {summary.periods for summary in summaries if summary.periods} | {1}
    before = {lag: rows.before(lag)[wanted] for lag in lags}
    first = rows.first[rows.loan[wanted]]

    def over_window(combine: np.ufunc, values: Array, periods: int) -> Floats:
        # Row by row, so that no other loan's values can affect the rounding of a sum.
        result, start = np.zeros(len(wanted)), np.maximum(before[periods] + 1, first)
        for back in range(periods):
            inside = wanted - back >= start
            result[inside] = combine(result[inside], values[wanted[inside] - back])
        return result

    def growth(values: Floats, since: Array) -> Floats:
        earlier = values_at(values, since)
        return values[wanted] / np.where(earlier > 0, earlier, np.nan) - 1

    def pace(values: Floats, since: Array) -> Floats:
        return growth(values, since) / (rows.period[wanted] - rows.period_of(since))

    def summarise(summary: Summary) -> Floats:
        kind, periods = summary.kind, summary.periods or 0
        if kind == "since_default":
            return (rows.period - rows.period_of(rows.latest(in_default)))[wanted]
        values = days_past_due
        if values is None or kind in ("change", "growth", "pace", "mean", "elapsed"):
            values = rows.table.get_column(summary.column).cast(pl.Float64).to_numpy()
        match kind:
            case "change" | "arrears_change":
                return values[wanted] - values_at(values, before[periods])
            case "growth":
                return growth(values, before[periods] if periods else first)
            case "pace":
                return pace(values, before[1]) - pace(values, before[periods])
            case "mean":
                count = over_window(np.add, ~np.isnan(values), periods)
                total = over_window(np.add, np.nan_to_num(values), periods)
                return total / np.where(count, count, np.nan)
            case "elapsed":
                return rows.period[wanted] * calendar.step + calendar.offset - values[wanted]
            case "worst_arrears" if periods:
                return over_window(np.fmax, values, periods)
            case "worst_arrears":
                frame = pl.DataFrame({"loan": rows.loan, "days": np.nan_to_num(values)})
                return frame.select(pl.col("days").cum_max().over("loan"))["days"].to_numpy()[
                    wanted
                ]
            case "times_late":
                return over_window(np.add, values > 0, periods)
            case "since_late":
                return (rows.period - rows.period_of(rows.latest(values > 0)))[wanted]
        return values[wanted]

    return [
        pl.Series(summary.name, np.round(summarise(summary), 6), pl.Float64, nan_to_null=True)
        for summary in summaries
    ]


def plan_summaries(
    rows: PanelRows,
    names: Sequence[str],
    arrears: str | None,
    cured_in: str | None,
    stamps: Sequence[str],
) -> tuple[Summary, ...]:
    """Choose summaries by how the columns move. No outcome after a row has a part in it."""
    summaries = [Summary(kind="elapsed", column=name) for name in stamps]
    if arrears is not None:
        summaries += _arrears_summaries(arrears, rows.table.schema[arrears].is_numeric())
    if cured_in is not None:
        summaries.append(Summary(kind="since_default", column=cured_in))
    numbers = [name for name in names if rows.table.schema[name].is_numeric() and name != arrears]
    varying = {name: rows.share_varying(name) for name in numbers}
    moving = sorted((n for n in numbers if varying[n] >= _MIN_VARYING), key=lambda n: -varying[n])
    planned = [own for name in moving if (own := list(_number_summaries(rows, name)))]
    summaries += [summary for own in planned[:_MAX_SOURCES] for summary in own]
    return tuple(summary for summary in summaries if summary.name not in rows.table.columns)


def period_stamps(rows: PanelRows, calendar: Calendar, names: Sequence[str]) -> list[str]:
    """Find the numbers that date a loan on the panel's own scale, as its first period does."""
    entered = rows.period[rows.first] * calendar.step
    if calendar.unit != "numbers" or calendar.by_age or not entered.std():
        return []
    found = []
    for name in names:
        cells = rows.table.get_column(name)
        if not cells.dtype.is_integer() or rows.share_varying(name) > _MIN_VARYING:
            continue
        values = cells.gather(rows.first).cast(pl.Float64).to_numpy()
        known = ~np.isnan(values)
        if known.mean() > 0.5 and len(np.unique(values[known])) > 3 and entered[known].std():
            slope = np.polyfit(entered[known], values[known], 1)[0]
            if 0.5 < slope < 1.5 and np.corrcoef(entered[known], values[known])[0, 1] > 0.3:
                found.append(name)
    return found


def _arrears_summaries(column: str, is_number: bool) -> Iterator[Summary]:
    if not is_number:
        yield Summary(kind="arrears", column=column)
    yield Summary(kind="arrears_change", column=column, periods=1)
    for periods in (_RECENT, LOOKBACK, None):
        yield Summary(kind="worst_arrears", column=column, periods=periods)
    yield Summary(kind="times_late", column=column, periods=LOOKBACK)
    yield Summary(kind="since_late", column=column)


def _number_summaries(rows: PanelRows, name: str) -> Iterator[Summary]:
    values, steps = _values_and_steps(rows, name)
    if not len(steps) or follows_time(rows, name):
        return
    low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    # A payment or a count jumps about, and its average says more than its changes do.
    if np.mean(steps**2) > np.nanvar(values) / 4:
        yield Summary(kind="mean", column=name, periods=_RECENT)
        yield Summary(kind="mean", column=name, periods=LOOKBACK)
        return
    is_amount = low >= 0 and middle >= _MIN_AMOUNT and high >= 1.5 * low
    for periods in _LAGS:
        yield Summary(kind="growth" if is_amount else "change", column=name, periods=periods)
    if is_amount:
        yield Summary(kind="growth", column=name)
        # A balance that stops falling as it did shows a missed payment.
        yield Summary(kind="pace", column=name, periods=_PACE)


def follows_time(rows: PanelRows, name: str) -> bool:
    """Tell whether a column moves with the calendar: a date's age, a counter or a shared series."""
    kind = rows.table.schema[name]
    if not kind.is_numeric():
        return kind == pl.Date
    values, steps = _values_and_steps(rows, name)
    return bool(steps.any()) and (_is_counter(steps) or _is_shared(values, rows.period))


def _values_and_steps(rows: PanelRows, name: str) -> tuple[Floats, Floats]:
    values = rows.table.get_column(name).cast(pl.Float64).to_numpy()
    steps = (np.diff(values) / np.maximum(np.diff(rows.period), 1))[np.diff(rows.loan) == 0]
    return values, steps[~np.isnan(steps)]


def _is_counter(steps: Floats) -> bool:
    """Tell whether a column only counts time, as a loan's age or a borrower's does."""
    moves = steps[steps != 0]
    return (
        bool(len(moves))
        and bool(np.mean(moves == np.median(moves)) > 0.95)
        and (abs(np.median(moves)) <= 31)
    )


def _is_shared(values: Floats, period: Array) -> bool:
    """Tell whether all loans have one value in a period, as for an economic series."""
    pairs = pl.DataFrame({"period": period, "value": values}).unique()
    return pairs.height < 1.5 * pairs["period"].n_unique()
