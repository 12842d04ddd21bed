"""Reading the loans to be scored together with their related tables, by saved definitions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from obligor.base.errors import InputError, listing
from obligor.base.progress import notice
from obligor.base.settings.tape import ReadingSettings
from obligor.loans.related.definitions import Related, RelatedTable
from obligor.loans.related.summaries import Summariser, key_text
from obligor.reading.columns import match_names
from obligor.reading.files.sources import NoRowsError, Source, read_blocks, source_name
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.scoring_input import MIN_FILE_LOANS, Batch, read_batches
from obligor.reading.values.times import time_column

_DTYPES = {"number": pl.Float64, "date": pl.Date, "category": pl.Categorical, "text": pl.String}
# More unreadable cells than this show that a column's spelling has changed.
_MAX_UNREADABLE_SHARE = 0.01


def related_batches(
    source: Any,
    rules: TapeRules,
    settings: ReadingSettings,
    optional: TapeRules,
    related: Related,
    sources: Mapping[str, Source],
    *,
    refers: bool = False,
) -> Iterator[Batch]:
    """Yield loans as ``read_batches`` does, with the summaries among ``rules`` worked out.

    A table's rows come from ``sources``, or are nested in each loan's dictionary under the
    table's name. A tape that already holds a table's summaries needs neither.
    """
    if not related.tables:
        if sources:
            notice("This model uses no related table, so %s is not read.", listing(sources))
        yield from read_batches(source, rules, settings, optional, refers=refers)
        return
    rows = RelatedRows(related, sources, settings, source)
    source = [source] if rows.nested and isinstance(source, Mapping) else source
    needed = {name: rule for name, rule in rules.columns.items() if name not in rows.names}
    joining = rows.tape_rules()
    update = {"columns": joining | needed, "date": rules.date}
    if (date := related.rules.date) in joining:
        update = {"columns": joining | needed | {date: joining[date]}, "date": date}
    for batch in read_batches(
        source, rules.model_copy(update=update), settings, optional, refers=refers
    ):
        yield replace(batch, table=batch.table.with_columns(rows.summarise(batch.table)))
    rows.conclude()


class RelatedRows:
    """The rows of a model's related tables, read once, for summarising a batch at a time."""

    def __init__(
        self,
        related: Related,
        sources: Mapping[str, Source],
        settings: ReadingSettings,
        tape: Any = None,
    ) -> None:
        self._related, self._loans = related, 0
        self._summarisers: dict[str, Summariser] = {}
        self.nested: set[str] = set()
        self._matched: dict[str, int] = {}
        reading = ReadingSettings(
            **settings.model_dump(include={"encoding", "date_order", "decimal"})
        )
        given = _match_sources(related.tables, sources, reading)
        loans = [tape] if isinstance(tape, Mapping) else tape
        listed = isinstance(loans, list | tuple) and all(isinstance(x, Mapping) for x in loans)
        for table in related.tables:
            if table.name in given:
                rows = _read(table, table.rules, given[table.name], reading)
                keys = key_text(rows.get_column(table.key))
            elif listed and any(match_names([table.name], list(map(str, x))) for x in loans):
                rows, keys = _read_nested(table, loans, reading)
                self.nested.add(table.name)
            else:
                header = (
                    [str(name) for x in loans[:1] for name in x]
                    if listed
                    else _header(tape, settings)
                )
                _require_summaries(table, header)
                continue
            self._summarisers[table.name] = Summariser(table, rows, keys)
        self._tables = [table for table in related.tables if table.name in self._summarisers]
        self.names = {summary.name for table in self._tables for summary in table.summaries}

    def tape_rules(self) -> dict[str, ColumnRule]:
        """Return the rules of the tape's columns that summarising needs."""
        rules = self._related.rules
        needed: dict[str, ColumnRule] = {}
        for table in self._tables:
            names = table.tape_columns(rules.date)[table.name in self.nested :]
            keys = (table.on, table.own and table.own[1])
            needed |= {n: ColumnRule(kind="text") if n in keys else rules.columns[n] for n in names}
        if rules.date is not None and rules.date in needed:
            needed[rules.date] = needed[rules.date].model_copy(update={"timed": True})
        return needed

    def summarise(self, loans: pl.DataFrame) -> list[pl.Series]:
        """Return the summaries of the next batch of loans."""
        columns = []
        for table in self._tables:
            if table.name in self.nested:
                keys = key_text(pl.Series(self._loans + np.arange(loans.height)))
            else:
                keys = key_text(loans.get_column(table.on))
            summariser = self._summarisers[table.name]
            summaries, counts = summariser.summarise(loans, keys, self._related.rules.date)
            self._matched[table.name] = self._matched.get(table.name, 0) + int(
                np.count_nonzero(counts)
            )
            columns += summaries
        self._loans += loans.height
        return columns

    def conclude(self) -> None:
        """Report the loans without rows, and warn of a table that seems to be about other loans."""
        for table in self._tables:
            matched = self._matched.get(table.name, 0)
            if self._loans < MIN_FILE_LOANS or table.name in self.nested:
                continue
            if not matched and table.matched_share * self._loans >= MIN_FILE_LOANS / 2:
                notice(
                    "No loan has a known row in %r, against %s in training. Check its %r.",
                    *(table.name, f"{table.matched_share:.0%}", table.key),
                )
            elif matched < self._loans:
                lacking = f"{self._loans - matched:,} of {self._loans:,}"
                notice("%s loans have no known row in %r.", lacking, table.name)


def _header(source: Source, settings: ReadingSettings) -> list[str]:
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        return [str(name) for row in source[:1] for name in row]
    if hasattr(source, "columns") and not isinstance(source, pl.LazyFrame):
        return list(map(str, source.columns))
    blocks: Any = read_blocks(source, settings, lambda _: ())
    with closing(blocks), suppress(NoRowsError):
        return next(blocks).cells.columns
    return []


def _match_sources(
    tables: Sequence[RelatedTable], sources: Mapping[str, Source], settings: ReadingSettings
) -> dict[str, Source]:
    """Pair tables with sources by name, and else by their columns, since files get new names."""
    paired = match_names([table.name for table in tables], sources)
    free = {
        name: _header(s, settings) for name, s in sources.items() if name not in paired.values()
    }
    for table in tables:
        overlap = {
            name: len(match_names(table.header, header)) / max(len(table.header), len(header))
            for name, header in free.items()
        }
        complete = [
            name
            for name, header in free.items()
            if len(match_names(table.columns, header)) == len(table.columns) or overlap[name] > 0.5
        ]
        if table.name not in paired and complete:
            paired[table.name] = max(complete, key=overlap.__getitem__)
            del free[paired[table.name]]
    if free:
        notice("This model uses nothing of %s.", listing(free))
    return {name: sources[own] for name, own in paired.items()}


def _require_summaries(table: RelatedTable, header: Sequence[str]) -> None:
    names = [summary.name for summary in table.summaries]
    if len(match_names(names, header)) < len(names):
        raise InputError(
            f"The model needs the related table {table.name!r}, with the columns "
            f"{listing(table.columns, 30)}. Give it with --related, or in a loan's dictionary as "
            f"a list of rows under {table.name!r}."
        )


def _read(
    table: RelatedTable, rules: TapeRules, source: Any, settings: ReadingSettings
) -> pl.DataFrame:
    schema = {name: _DTYPES[rule.kind] for name, rule in rules.columns.items()}
    no_rows = pl.DataFrame(schema=schema | dict.fromkeys(map(time_column, schema), pl.Int32))
    if isinstance(source, list) and not source:
        return no_rows
    try:
        batches = list(read_batches(source, rules, settings))
    except NoRowsError:
        return no_rows
    except InputError as error:
        raise InputError(f"In the related table {table.name!r}: {error}") from None
    rows = pl.concat(batch.table for batch in batches)
    for name in rules.columns:
        failed = [b.unreadable[name].drop_nulls() for b in batches if name in b.unreadable]
        if count := sum(map(len, failed)):
            trouble = (
                f"{count:,} values of {name!r} in {source_name(source)}, such as "
                f"{failed[0][0]!r:.60}, cannot be read as they were in training."
            )
            if count > _MAX_UNREADABLE_SHARE * rows.height:
                raise InputError(f"{trouble} Write them as they were then.")
            notice("%s They count as blank.", trouble)
    return rows


def _read_nested(
    table: RelatedTable, loans: Sequence[Mapping[Any, Any]], settings: ReadingSettings
) -> tuple[pl.DataFrame, pl.Series]:
    """Return the rows nested in the loans, and the position of each one's loan."""
    rows, positions = [], []
    for position, loan in enumerate(loans):
        fields = {str(name): value for name, value in loan.items()}
        found = match_names([table.name], fields)
        own = (fields[found[table.name]] or []) if found else None
        own = [own] if isinstance(own, Mapping) else own
        if not isinstance(own, list | tuple) or not all(isinstance(row, Mapping) for row in own):
            raise InputError(
                f"Loan {position + 1} must hold {table.name!r} as a list of rows. Give an empty "
                "list if it has none."
            )
        rows += [{**row, table.key: position} for row in own]
        positions += [position] * len(own)
    return _read(table, table.rules, rows, settings), key_text(pl.Series(positions, dtype=pl.Int64))
