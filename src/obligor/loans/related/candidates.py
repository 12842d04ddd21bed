"""The summaries that a credit analyst would try, each with its name, words and direction."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Literal, NamedTuple

import polars as pl

from obligor.loans.related.definitions import (
    RECENT_ROWS,
    Measure,
    RelatedTable,
    Statistic,
    Summary,
)
from obligor.loans.related.names import is_fixed, suggests
from obligor.loans.tape import Tape
from obligor.reading.columns import match_names, name_words

MAX_CANDIDATES = 160
_MAX_LEVELS, _MIN_LEVEL_SHARE = 6, 0.005
_MAX_SPLITTING_LEVELS = 3


class _Recipe(NamedTuple):
    statistic: Statistic
    rows: int | None = None
    days: int | None = None


class _Subject(NamedTuple):
    """A measure, in ``words`` and as an exact ``formula``, with its statistics, the best first."""

    measure: Measure
    words: str
    formula: str
    recipes: Sequence[_Recipe]
    sign: Literal[-1, 0, 1] = 0
    unit: str = ""
    against: str | None = None


_MEAN, _MIN, _MAX, _SUM, _LAST, _COUNT, _TREND = (
    _Recipe("mean"),
    _Recipe("min"),
    _Recipe("max"),
    _Recipe("sum"),
    _Recipe("last"),
    _Recipe("count"),
    _Recipe("trend"),
)
_RECENT = _Recipe("mean", rows=RECENT_ROWS)
_ARREARS = (_MEAN, _MAX, _LAST, _RECENT, _Recipe("max", days=365), _Recipe("max", days=90), _MIN)
_AMOUNTS = (_MEAN, _LAST, _MAX, _MIN, _SUM, _Recipe("mean", days=90), _Recipe("min", days=90))
_FLOWS = (_MEAN, _Recipe("sum", days=90), _SUM)
_SHARES = (_MEAN, _COUNT, _RECENT, _Recipe("count", days=365))
_COUNTS = (_COUNT, *(_Recipe("count", days=days) for days in (365, 90, 30)))
_WORDS = {"mean": "average", "min": "lowest", "max": "highest", "sum": "total", "last": "latest"}


def joined_columns(table: RelatedTable, values: list[str], taken: set[str]) -> list[Summary]:
    """Return the columns of a table with a row per key, under their own names if those are free."""
    timing, summaries = table.timing, []
    for column in [*values, *timing.dates]:
        clashes = bool(match_names([column], taken))
        name = _free_name(f"{table.name}_{column}" if clashes else column, taken)
        latest = f", from its latest row by {timing.date!r}" if timing.date else ""
        summaries.append(
            Summary(
                name=name,
                label=_plain(name).capitalize(),
                definition=f"{column!r} of {table.name!r}{latest}",
                measure=Measure(kind="value", column=column),
                statistic="last" if timing.date else "only",
                joined=True,
            )
        )
    return summaries


def candidate_summaries(
    table: RelatedTable,
    rows: pl.DataFrame,
    values: list[str],
    tape: Tape,
    single: bool,
    taken: set[str],
) -> list[Summary]:
    """Return the summaries of a table's ``values`` and dates, given a sample of known ``rows``."""
    numbers = [name for name in values if rows.schema[name].is_numeric()]
    subjects = [*_date_subjects(table, rows), *_ratio_subjects(numbers)]
    if single:
        recipe = _LAST if table.timing.date else _MEAN
        pairs = [(subject, recipe) for subject in subjects if subject.measure.other]
    else:
        subjects = [
            _Subject(Measure(kind="row"), "", "rows", _COUNTS),
            *subjects,
            *_value_subjects(rows, values, numbers, tape),
        ]
        dated = table.timing.date is not None
        ranked = [
            (rank, subject, recipe)
            for subject in subjects
            for rank, recipe in enumerate(subject.recipes)
            if dated or recipe in (_MEAN, _MIN, _MAX, _SUM, _COUNT)
        ]
        # A wide table gets the best few statistics of every measure.
        pairs = [each[1:] for each in sorted(ranked, key=lambda each: each[0])[:MAX_CANDIDATES]]
    return [_summary(table, subject, recipe, taken) for subject, recipe in pairs]


def _date_subjects(table: RelatedTable, rows: pl.DataFrame) -> Iterator[_Subject]:
    timing = table.timing
    if timing.date is None:
        return
    events = [
        name
        for name in timing.events
        if not suggests(name, "birth")
        and not (suggests(name, "start") and suggests(timing.date, "start"))
    ]
    # An event that most rows never have, such as a default, is not overdue when it is missing.
    usual = [name for name in events if 2 * rows.get_column(name).count() > rows.height]
    expected = [name for name in usual if not suggests(name, "record")]
    for event in expected:
        for due in timing.scheduled:
            which = f" by {_plain(event)}" * (len(expected) > 1)
            which += f" against {_plain(due)}" * (len(timing.scheduled) > 1)
            days = f"the days from {due!r} to {event!r}, or to the decision if it is overdue"
            late, gap = (Measure(kind=k, column=event, other=due) for k in ("late", "days_late"))
            yield _Subject(gap, f"days late{which}", days, (*_ARREARS, _TREND), 1, "days")
            yield _Subject(
                late, f"that were late{which}", f"rows with more than 0 of {days}", _SHARES, 1
            )
    for name in timing.dates:
        if name == timing.date or name in events or name in timing.scheduled:
            age, formula = (
                Measure(kind="age", column=name),
                f"the days from {name!r} to the decision",
            )
            recipes = (_MIN, _MAX, _MEAN) if name == timing.date else (_MIN,)
            yield _Subject(
                age,
                "days since " + _plain(name).removeprefix("days "),
                formula,
                recipes,
                unit="days",
            )
    for name in events:
        words, formula = f"with no {_plain(name)} yet", f"rows with no {name!r} yet"
        yield _Subject(Measure(kind="open", column=name), words, formula, (_COUNT, _MEAN))
    if timing.date not in timing.scheduled:
        for name in (*usual, *timing.scheduled):
            gap = Measure(kind="gap", column=name, other=timing.date)
            words = f"days from {_plain(timing.date)} to {_plain(name)}"
            formula = f"the days from {timing.date!r} to {name!r}"
            yield _Subject(gap, words, formula, (_MEAN, _LAST, _MAX, _MIN), unit="days")


def _ratio_subjects(numbers: list[str]) -> Iterator[_Subject]:
    amounts = [name for name in numbers if not suggests(name, "term", "arrears")]
    for top, bottom in permutations(amounts, 2):
        if not is_fixed(bottom):
            continue
        ratio, formula = Measure(kind="ratio", column=top, other=bottom), f"{top!r} over {bottom!r}"
        words = f"{_plain(top)} against {_plain(bottom)}"
        if suggests(top, "paid") and not suggests(top, "owed") and suggests(bottom, "owed"):
            yield _Subject(ratio, words, formula, (_MEAN, _MIN, _RECENT, _LAST, _TREND), -1)
        elif suggests(top, "balance") and suggests(bottom, "limit"):
            yield _Subject(ratio, words, formula, (_MEAN, _MAX, _LAST, _RECENT, _TREND), 1)


def _value_subjects(
    rows: pl.DataFrame, values: list[str], numbers: list[str], tape: Tape
) -> Iterator[_Subject]:
    for name in numbers:
        measure, is_arrears = Measure(kind="value", column=name), suggests(name, "arrears")
        recipes = (*(_ARREARS if is_arrears else _AMOUNTS), _TREND)
        yield _Subject(measure, _plain(name), repr(name), recipes, 1 if is_arrears else 0)
    amounts = [name for name in numbers if suggests(name, "amount") and is_fixed(name)]
    if (lent := tape.roles.amount) is not None:
        for name in list(match_names([lent], numbers).values()) or amounts[:1]:
            measure = Measure(kind="value", column=name)
            yield _Subject(measure, _plain(name), repr(name), (_MEAN, _MAX, _LAST), against=lent)
    for name in values:
        if name in numbers:
            continue
        levels = _common_levels(rows.get_column(name))
        for level in levels[:_MAX_LEVELS]:
            words, formula = f"with {_plain(name)} {level}", f"rows whose {name!r} is {level!r}"
            yield _Subject(Measure(kind="level", column=name, level=level), words, formula, _SHARES)
            for amount in amounts[: len(levels) <= _MAX_SPLITTING_LEVELS]:
                measure = Measure(kind="value", column=amount, other=name, level=level)
                yield _Subject(
                    measure, f"{_plain(amount)} {words}", f"{amount!r} of {formula}", _FLOWS
                )


def _common_levels(column: pl.Series) -> list[str]:
    counts = column.alias("level").drop_nulls().cast(pl.String).value_counts()
    counts = counts.filter(pl.col("count") >= _MIN_LEVEL_SHARE * len(column))
    return counts.sort("count", "level", descending=[True, False])["level"].to_list()


def _summary(table: RelatedTable, subject: _Subject, recipe: _Recipe, taken: set[str]) -> Summary:
    statistic, rows = recipe.statistic, _plain(table.name)
    window = (
        f"last {recipe.rows}" if recipe.rows else f"last {recipe.days} days" * bool(recipe.days)
    )
    within = f", {window}" if window else ""
    if subject.measure.kind in ("row", "level", "open", "late"):
        word = "number" if statistic == "count" else "share"
        label = f"{word} of {rows} {subject.words}".strip()
        name, definition = f"{rows} {word} {subject.words}", f"the {word} of {subject.formula}"
    else:
        word = _WORDS.get(statistic, "trend in")
        if subject.unit == "days" and statistic in ("min", "max"):
            word = "fewest" if statistic == "min" else "most"
        label, name = f"{word} {subject.words} in {rows}", f"{rows} {word} {subject.words}"
        definition = f"the {_WORDS.get(statistic)} of {subject.formula}"
        if statistic == "trend":
            definition = (
                f"the average of the last {RECENT_ROWS} less that of all, of {subject.formula}"
            )
        if subject.measure.kind == "days_late":
            # A reason goes on with "is long" or "is short".
            word = {"min": "least", "max": "worst"}.get(statistic, word)
            label = f"{word} lateness in {rows}{subject.words.removeprefix('days late')}"
    if subject.against is not None:
        label, name = f"this loan's amount against the {label}", f"this loan over {name}"
        definition = f"the loan's {subject.against!r} over {definition}"
    dated = table.timing.date
    cut = f"dated by {dated!r} before the decision" if dated else "which are undated"
    return Summary(
        name=_free_name("_".join(name_words(f"{name} {window}")), taken),
        label=label[0].upper() + label[1:] + within,
        definition=f"{definition}{within}, among the rows of {table.name!r} with the loan's "
        f"{table.on!r}, {cut}",
        measure=subject.measure,
        **recipe._asdict(),
        against=subject.against,
        sign=0 if statistic == "trend" else subject.sign,
        unit=subject.unit,
    )


def _plain(name: str) -> str:
    return (
        re.sub(r"(?<=\w{4})(?<!up)(date|amount|number)\b", r" \1", " ".join(name_words(name)))
        or name
    )


def _free_name(name: str, taken: set[str]) -> str:
    free, copy = name, 1
    while free in taken:
        copy += 1
        free = f"{name}_{copy}"
    taken.add(free)
    return free
