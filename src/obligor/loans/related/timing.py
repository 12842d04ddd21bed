"""Working out which column dates a table's rows, and when its other cells became known."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.errors import InputError
from obligor.loans.related.definitions import Timing
from obligor.loans.related.names import is_fixed, may_change, suggests
from obligor.loans.related.summaries import day_numbers
from obligor.loans.tape import Tape
from obligor.reading.ages import DAYS_PER_MONTH
from obligor.reading.columns import match_names, name_words

_UNITS = {"day": 1.0, "days": 1.0, "month": DAYS_PER_MONTH, "months": DAYS_PER_MONTH}
_MIN_FILLED_SHARE = 0.9
# Fewer exceptions than this are typing errors.
_MAX_EXCEPTIONS = 0.002


def find_timing(
    name: str, tape: Tape, loans: pl.DataFrame, rows: pl.DataFrame, values: list[str], single: bool
) -> tuple[Timing, list[str]]:
    """Return a table's timing, and those of its ``values`` that no date makes safe to use.

    ``loans`` and ``rows`` are a sample of the joined pairs. A ``single`` table has a row per key.
    """
    dates = [column.name for column in rows if column.dtype == pl.Date and column.count()]
    lifelong = all(suggests(date, "birth") for date in dates)
    offsets = _offsets(rows, values) if lifelong and not single else {}
    if tape.roles.date is None and not offsets:
        if not lifelong:
            raise InputError(
                f"The table {name!r} has dates, and only rows from before each loan's decision may "
                "be used. Name the tape's decision date with --date."
            )
        return Timing(), []
    decided = 0.0 if offsets else day_numbers(loans, tape.roles.date or "").to_numpy()
    # Each date as days after the decision.
    days = {n: day_numbers(rows, n, offsets.get(n)).to_numpy() - decided for n in offsets or dates}
    scheduled = tuple(date for date in days if _is_scheduled(date, days))
    date = _row_date(days, scheduled, tape.roles.date, single)
    events = tuple(other for other in days if other != date and other not in scheduled)
    monthly = tuple(
        other
        for other in days.keys() - offsets.keys() - set(scheduled)
        if _are_months(rows.get_column(other).alias(""))
    )
    timing = Timing(
        date=date,
        offsets=offsets,
        events=events,
        scheduled=scheduled,
        monthly=tuple(sorted(monthly)),
    )
    if date is None:
        return timing, []
    values = [value for value in values if value not in offsets]
    return _with_values(timing, days, rows, values, tape, single)


def _with_values(
    timing: Timing,
    days: Mapping[str, Floats],
    rows: pl.DataFrame,
    values: list[str],
    tape: Tape,
    single: bool,
) -> tuple[Timing, list[str]]:
    """Decide which values were written with their row, and which later."""
    date = timing.date or ""
    outcome = match_names(filter(None, [tape.roles.target]), values).values()
    changing = [value for value in values if may_change(value) or value in outcome]
    pulled = all(_is_rare(days[each] > 0) for each in (date, *timing.events))
    if not (closing := _closing(days, timing)):
        of_accounts = bool(outcome) or suggests(date, "start") or date == tape.roles.date
        if of_accounts and not suggests(date, "record") and not pulled:
            return timing, changing
        later = of_accounts or date in timing.scheduled
        return timing.model_copy(update={"current": tuple(changing) if later else ()}), []
    later_values = [v for v in values if v in changing or not (single or is_fixed(v))]
    still_open = rows.filter(np.all([np.isnan(days[each]) for each in closing], axis=0))
    # A bureau file that was pulled at the decision shows the state of open accounts as it was then.
    current = [
        value
        for value in later_values
        if pulled and timing.offsets and still_open.get_column(value).drop_nulls().n_unique() > 1
    ]
    on_closing = tuple(value for value in later_values if value not in current)
    update = {"closing": closing, "on_closing": on_closing, "current": tuple(current)}
    return timing.model_copy(update=update), []


def _offsets(rows: pl.DataFrame, values: list[str]) -> dict[str, float]:
    """Find dates that are counted from the decision, as ``DAYS_CREDIT`` or ``months_ago`` are."""
    found, is_past = {}, False
    for name in values:
        column, words = rows.get_column(name), name_words(name)
        unit = next((_UNITS[word] for word in words if word in _UNITS), None)
        if unit is None or not column.dtype.is_numeric() or not column.count():
            continue
        if suggests(name, "arrears") or (suggests(name, "term") and words[0] not in _UNITS):
            continue
        negative = float((column.alias("") < 0).mean() or 0)  # type: ignore[arg-type]
        if suggests(name, "backwards") and negative < 0.5:
            found[name], is_past = -unit, True
        elif negative > 0:
            found[name], is_past = unit, is_past or negative > 0.2
    return found if is_past else {}


def _is_scheduled(name: str, dates: Collection[str]) -> bool:
    # An end date is the planned one only where another column holds the actual one.
    planned_end = suggests(name, "end") and any(suggests(other, "actual") for other in dates)
    return (suggests(name, "scheduled") or planned_end) and not suggests(name, "revised")


def _row_date(
    days: Mapping[str, Floats], scheduled: Collection[str], decision: str | None, single: bool
) -> str | None:
    filled = {name: np.mean(~np.isnan(own)) for name, own in days.items()}
    names = [name for name in days if not suggests(name, "birth")]
    usual = [name for name in names if filled[name] >= _MIN_FILLED_SHARE]
    plain = [name for name in usual if name not in scheduled and not suggests(name, "event")]
    if single and (records := [name for name in usual if suggests(name, "record")]):
        return records[0]
    choices = [
        # In a table of loans, this is the date that leaves out the loan's own row.
        list(match_names(filter(None, [decision]), usual).values()),
        [name for name in plain if suggests(name, "start")],
        plain,
        [name for name in usual if name in scheduled and (not single or len(names) > 1)],
        [] if single and len(names) > 1 else [name for name in usual if name not in scheduled],
        [] if single else sorted(names, key=filled.__getitem__)[-1:],
    ]
    # Of equals, a blank shows an event that may never happen, and the earliest starts the row.
    return min(
        next(filter(None, choices), []),
        key=lambda name: (-round(filled[name], 2), np.nanmean(days[name])),
        default=None,
    )


def _closing(days: Mapping[str, Floats], timing: Timing) -> tuple[str, ...]:
    """Return the events that follow a row's date and that no other event follows."""
    start = days[timing.date or ""]
    events = [
        name
        for name in timing.events
        if not suggests(name, "birth")
        and (
            timing.date in timing.scheduled
            or np.sum(days[name] >= start) > np.sum(days[name] < start)
        )
    ]
    followed = {
        name: np.mean(
            np.any([days[other] >= days[name] + 1 for other in events], axis=0)[
                ~np.isnan(days[name])
            ]
        )
        for name in events
        if not np.isnan(days[name]).all()
    }
    limit = max(_MAX_EXCEPTIONS, min(followed.values(), default=0))
    return tuple(name for name, share in followed.items() if share <= limit)


def _is_rare(marked: np.ndarray) -> bool:
    return bool(np.mean(marked) <= _MAX_EXCEPTIONS)


def _are_months(dates: pl.Series) -> bool:
    return dates.n_unique() > 2 and bool((dates.dt.day() == 1).all())
