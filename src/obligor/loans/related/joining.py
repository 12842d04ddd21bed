"""Reading a whole tape with its related tables, and adding their summaries as columns."""

from dataclasses import replace

import numpy as np
import polars as pl

from obligor.base.errors import InputError, listing
from obligor.base.progress import notice, stage
from obligor.base.settings.audit import RelatedAuditSettings
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.related.candidates import candidate_summaries, joined_columns
from obligor.loans.related.definitions import Related, RelatedTable, Summary
from obligor.loans.related.keys import (
    MIN_DISTINCT_SHARE,
    Link,
    find_links,
    is_unique,
    named_link,
    no_link,
    own_link,
)
from obligor.loans.related.names import may_change, suggests
from obligor.loans.related.scoring import RelatedRows
from obligor.loans.related.summaries import (
    RowIndex,
    Summariser,
    day_numbers,
    decision_days,
    key_text,
)
from obligor.loans.related.timing import find_timing
from obligor.loans.roles import Roles
from obligor.loans.tape import SIMULATION_MARKER, Tape, load_tape
from obligor.loans.terms import LoanTerms
from obligor.reading.files.sources import Source
from obligor.reading.rules import ColumnRule
from obligor.reading.values.times import time_column

_SAMPLED_ROWS = 200_000
_MIN_SERIAL = 10_000
# With fewer repeated keys than this, a table was meant to have one row for each.
_MAX_REPEATED_SHARE = 0.02


def load_with_related(source: Source, settings: RelatedAuditSettings) -> Tape:
    """Read a tape, with each candidate summary of each related table as a further column."""
    if settings.on and not settings.related:
        raise InputError("--on names the column that joins a table. Give that with --related.")
    tape = load_tape(source, settings, timed=bool(settings.related))
    if not settings.related:
        return tape
    reading = OutcomeSettings(**settings.model_dump(include={"encoding", "date_order", "decimal"}))
    unused, own, names = set(settings.on), tape, set(tape.table.columns)
    for position, (name, related) in enumerate(settings.related.items()):
        with stage(f"Summarising {name}"):
            rows = load_tape(related, reading, terms=LoanTerms(), timed=True)
            in_order = len(settings.on) == len(settings.related)
            choices = [*settings.on[position : position + in_order], *settings.on]
            links = {on: link for on in choices if (link := named_link(on, own, rows))}
            unused -= links.keys()
            if unused and position == len(settings.related) - 1:
                raise InputError(
                    f"--on names {listing(sorted(unused))}, which no related table shares with the "
                    "tape. Check it, or write --on TAPE_COL=TABLE_COL if the names differ."
                )
            tape = _with_table(tape, own, name, rows, next(iter(links.values()), None), names)
    related = Related(tables=tape.related.tables, rules=own.rules).select(names)
    rules = tape.rules.with_times(False)
    return replace(tape, table=_without_times(tape), rules=rules, related=related)


def load_like(source: Source, settings: RelatedAuditSettings, trained: Tape) -> Tape:
    """Read a second tape by the rules of the first, and give it the same summaries."""
    related = trained.related
    tape = load_tape(source, settings, trained.rules, trained.terms, timed=bool(related.tables))
    if not related.tables:
        return tape
    if absent := [name for name in related.rules.columns if name not in tape.table]:
        raise InputError(f"{tape.name} lacks {listing(absent)}, which joins need. Add them.")
    summaries = RelatedRows(related, settings.related, settings).summarise(tape.table)
    rules = tape.rules.with_times(False).columns | trained.rules.select(related.summaries).columns
    return replace(
        tape,
        table=_without_times(tape).with_columns(summaries),
        rules=tape.rules.model_copy(update={"columns": rules}),
    )


def _without_times(tape: Tape) -> pl.DataFrame:
    times = set(map(time_column, tape.rules.columns))
    return pl.DataFrame([column for column in tape.table if column.name not in times])


def _with_table(
    tape: Tape, own: Tape, name: str, rows: Tape, link: Link | None, taken: set[str]
) -> Tape:
    """Add one table's summaries to ``tape``, which was ``own`` before any table was added."""
    link = link or _choose_link(name, own, rows)
    keys, loan_keys = key_text(rows.table.get_column(link.key)), key_text(own.table[link.on])
    table, values, sample, notes = _describe(name, own, rows, link, keys, loan_keys)
    single = _is_single(keys, rows.table)
    summaries = joined_columns(table, values, taken) if single else []
    summaries += candidate_summaries(table, sample, values, own, single, taken)
    table = table.model_copy(update={"summaries": tuple(summaries)})
    columns, counts = Summariser(table, rows.table, keys).summarise(
        own.table, loan_keys, own.roles.date
    )
    # A candidate that is the same for every loan would only lengthen the audit.
    kept = {
        summary.name: (summary, column)
        for summary, column in zip(summaries, columns, strict=True)
        if summary.joined or column.n_unique() > 1
    }
    table = table.model_copy(update={"matched_share": float(np.mean(counts > 0))})
    notes = [_join_note(table, rows, counts, single), *notes]
    if single and (repeated := keys.drop_nulls().filter(keys.drop_nulls().is_duplicated())).len():
        use = "The latest known row is used, and a" if table.timing.date else "A"
        notes.append(
            f"{name!r} has one row for most values of {link.key!r}, but {repeated.n_unique():,} "
            f"repeat. {use} value on which a key's rows disagree counts as blank."
        )
    for note in notes:
        notice("%s", note)
    rules = {name: _rule(summary, table) for name, (summary, _) in kept.items()}
    derived = [summary for summary, _ in kept.values() if not summary.joined]
    samples = {column: sample.get_column(column) for column in [*values, *table.timing.dates]}
    return replace(
        tape,
        table=tape.table.hstack([column for _, column in kept.values()]),
        rules=tape.rules.model_copy(update={"columns": tape.rules.columns | rules}),
        roles=_with_key(tape, link.on, single),
        notes=[*tape.notes, *notes],
        labels=tape.labels | {summary.name: summary.label for summary in derived},
        signs=tape.signs | {summary.name: summary.sign for summary in derived},
        related=Related(tables=(*tape.related.tables, table.select(kept))),
        related_samples=tape.related_samples | {name: samples},
    )


def _is_single(keys: pl.Series, rows: pl.DataFrame) -> bool:
    """Tell whether a table has a row per key, but for a few repeats or for exact copies."""
    distinct = keys.drop_nulls().n_unique()
    if keys.count() > 2 * distinct:
        return False
    return rows.filter(keys.is_not_null()).n_unique() <= (1 + _MAX_REPEATED_SHARE) * distinct


def _sample_pairs(
    tape: Tape, rows: Tape, keys: pl.Series, loan_keys: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a spread of loans, and beside each one of its rows."""
    step = 1 + rows.table.height // _SAMPLED_ROWS
    loans, own = next(RowIndex(keys).pairs(loan_keys.gather_every(step), 5 * _SAMPLED_ROWS))
    return tape.table[loans * step], rows.table[own]


def _describe(
    name: str, tape: Tape, rows: Tape, link: Link, keys: pl.Series, loan_keys: pl.Series
) -> tuple[RelatedTable, list[str], pl.DataFrame, list[str]]:
    """Return a table without summaries, its usable values, a sample of its rows, and notes."""
    loans, sample = _sample_pairs(tape, rows, keys, loan_keys)
    if not sample.height:
        raise InputError(
            f"No loan's {link.on!r} (such as {listing(loan_keys.drop_nulls().head(2))}) is among "
            f"the values of {link.key!r} in {name!r} (such as {listing(keys.drop_nulls().head(2))})"
            ". Check --on, and write the keys alike in both."
        )
    own = own_link(tape, rows, link)
    values = [
        column
        for column, rule in rows.rules.columns.items()
        if rule.kind in ("number", "category")
        and column not in (link.key, own and own.key, SIMULATION_MARKER)
        and not rule.empty
        and not _is_identifier(sample.get_column(column))
    ]
    single = _is_single(keys, rows.table)
    timing, undated = find_timing(name, tape, loans, sample, values, single)
    if single and timing.date is None:
        own = None
    rules = {
        column: rule.model_copy(update={"ordered": False})
        for column, rule in rows.rules.columns.items()
    }
    rules |= dict.fromkeys(filter(None, (link.key, own and own.key)), ColumnRule(kind="text"))
    table = RelatedTable(
        name=name,
        header=tuple(rules),
        rules=rows.rules.model_copy(update={"columns": rules, "date": None}),
        key=link.key,
        on=link.on,
        own=own and (own.key, own.on),
        timing=timing,
    )
    notes = []
    if timing.on_closing:
        notes.append(
            f"In {name!r}, a row's {listing(timing.on_closing)} may be written later than the row, "
            f"and is used once its {' or '.join(map(repr, timing.closing))} has passed."
        )
    if undated:
        notes.append(
            f"In {name!r}, {listing(undated)} may have changed after the decision, and is left "
            "out. To use it, add the date on which each row closed."
        )
    values = [value for value in values if value not in (*undated, *timing.offsets)]
    return table, values, sample, notes


def _is_identifier(column: pl.Series) -> bool:
    """Tell whether a column names things, as a counterparty's account number does."""
    is_number = (
        suggests(column.name, "key") and column.dtype.is_integer() and not may_change(column.name)
    )
    is_long = (
        is_number
        and not suggests(column.name, "amount")
        and (column.alias("").cast(pl.Float64) >= _MIN_SERIAL).all()
    )
    return is_long or suggests(column.name, "identifier")


def _choose_link(name: str, tape: Tape, rows: Tape) -> Link:
    """Choose between a borrower's key and a loan's, or ask."""
    links = find_links(tape, rows)
    if len(links) == 1:
        return links[0]
    if len(links) == 2 and own_link(tape, rows, links[0]) == links[1]:
        by_borrower, by_loan = links
        keys, loan_keys = key_text(rows.table[by_loan.key]), key_text(tape.table[by_loan.on])
        table, _, sample, _ = _describe(name, tape, rows, by_loan, keys, loan_keys)
        timing = table.timing
        one_each = keys.n_unique() == rows.table[by_borrower.key].n_unique()
        if timing.date is None or one_each:
            return by_loan
        loans, _ = _sample_pairs(tape, rows, keys, loan_keys)
        dated = day_numbers(sample, timing.date, timing.offsets.get(timing.date))
        precede = (dated < decision_days(loans, tape.roles.date, timing).floor()).sum()
        # A loan's own rows are its history only if they come before it and no other loan's do.
        if 2 * precede < len(dated) or not keys.is_in(loan_keys.implode()).all():
            return by_borrower
    raise no_link(name, tape, rows, links)


def _join_note(table: RelatedTable, rows: Tape, counts: np.ndarray, single: bool) -> str:
    timing = table.timing
    key = repr(table.on) + (f" (its {table.key!r})" if table.key != table.on else "")
    parts = [f"{table.name!r} has {rows.table.height:,} rows, and joins on {key}."]
    if timing.date is not None:
        counted = ", counted from the decision," if timing.offsets else ""
        parts.append(f"{timing.date!r}{counted} dates its rows, and later ones are left out.")
    elif not single:
        parts.append("It has no dates, so it cannot be cut in time and may hold later rows.")
    if timing.events:
        parts.append(f"Known only once passed: {listing(timing.events)}.")
    if timing.scheduled:
        parts.append(f"Scheduled, and so known ahead: {listing(timing.scheduled)}.")
    if table.own is not None:
        parts.append(f"Rows with the loan's own {table.own[1]!r} are left out.")
    earlier = "earlier " if timing.date else ""
    parts.append(f"{np.sum(counts == 0):,} of {len(counts):,} loans have no {earlier}row.")
    return " ".join(parts)


def _rule(summary: Summary, table: RelatedTable) -> ColumnRule:
    if summary.joined:
        return table.rules.columns[summary.measure.columns[0]].model_copy(update={"timed": False})
    return ColumnRule(kind="number", unit=summary.unit)


def _with_key(tape: Tape, on: str, single: bool) -> Roles:
    """Make a key of many values an identifier, and the borrower's if it repeats in a history."""
    roles, column = tape.roles, tape.table.get_column(on)
    if single and column.n_unique() < max(MIN_DISTINCT_SHARE * len(column), 100):
        return roles
    repeats = not is_unique(column) and column.n_unique() >= MIN_DISTINCT_SHARE * len(column)
    update = {
        "identifiers": tuple(dict.fromkeys([*roles.identifiers, on])),
        "borrower": roles.borrower or (on if repeats else None),
    }
    return roles.model_copy(update=update)
