"""Reading the loans to be scored: by saved rules, a batch at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from obligor.base.errors import InputError, listing
from obligor.base.progress import notice
from obligor.base.settings.tape import DateOrder, ReadingSettings, Unit
from obligor.reading.columns import find_column, match_names
from obligor.reading.files.frames import from_values, is_pandas, pandas_lists, plain_type
from obligor.reading.files.sources import FRAME, Source, read_blocks
from obligor.reading.files.stray import stray_note
from obligor.reading.rules import TapeRules
from obligor.reading.values.cells import Cells
from obligor.reading.values.parsing import Parser, date_order_of

# Up to this many loans, Python's lists are quicker than Polars' columns.
_FEW_LOANS = 16


@dataclass(frozen=True)
class Batch:
    """Typed loans. ``unreadable`` holds, by column, the text of each cell that would not parse."""

    table: pl.DataFrame
    unreadable: dict[str, pl.Series]


def read_batches(
    source: Source, rules: TapeRules, settings: ReadingSettings, optional: TapeRules | None = None
) -> Iterator[Batch]:
    """Yield the loans of ``source`` in order, in bounded memory.

    ``source`` may also be one loan as a dictionary, or a list of them. Each column of ``rules``
    must be there, and one of ``optional`` may be. Stray lines of a file are dropped, but every
    row of a frame is a loan.
    """
    reader = _Reader(rules, settings, optional)
    loans = [source] if isinstance(source, Mapping) else source
    listed = isinstance(loans, list | tuple) and all(isinstance(loan, Mapping) for loan in loans)
    columns = reader.columns_of(loans) if listed and loans else reader.small_frame(source)
    if columns is None:
        yield from reader.stream(source)
    elif len(loans) <= _FEW_LOANS and reader.is_plain(columns):
        yield reader.few(columns)
    else:
        yield from reader.stream(
            pl.DataFrame({name: from_values(cells) for name, cells in columns.items()})
        )


class _Reader:
    def __init__(self, rules: TapeRules, settings: ReadingSettings, optional: TapeRules | None):
        self._needed = rules.columns
        if optional is not None and optional.columns:
            rules = rules.model_copy(
                update={"columns": rules.columns | optional.columns | rules.columns}
            )
        self._rules, self._settings = rules, settings
        rates = [rule.scale_from for rule in rules.columns.values() if rule.scale_from]
        self._wanted = dict.fromkeys([*rules.columns, *rates])
        self._units: dict[str, Unit] = {}

    def match(self, header: Collection[str], file: str) -> dict[str, str]:
        """Return the source's own name for each wanted column that it has."""
        names = match_names(self._wanted, header)
        if absent := [name for name in self._needed if name not in names]:
            raise InputError(
                f"The model needs the column{'s' * (len(absent) > 1)} {listing(absent, 100)}, "
                f"which {file} lacks. Add {'them' if len(absent) > 1 else 'it'}, blank if unknown."
            )
        self._units = {
            find_column(name, [*names, *header], "--unit"): unit
            for name, unit in self._settings.unit.items()
        }
        return names

    def columns_of(self, loans: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
        """Turn loans into columns. Each loan must have every needed field, as it would alone."""
        rows = []
        for number, loan in enumerate(loans, 1):
            fields = {str(key): value for key, value in loan.items()}
            names = self.match(fields, f"loan {number}" if len(loans) > 1 else "the loan")
            rows.append({name: fields[own] for name, own in names.items()})
        present = [name for name in self._wanted if any(name in row for row in rows)]
        return {name: [row.get(name) for row in rows] for name in present}

    def small_frame(self, source: Source) -> dict[str, list[Any]] | None:
        """Return the wanted columns of a frame of a few loans, and None for any other source."""
        if isinstance(source, pl.DataFrame) and 0 < len(source) <= _FEW_LOANS:
            names = self.match(source.columns, FRAME)
            return {
                name: plain_type(source.get_column(own)).to_list() for name, own in names.items()
            }
        if is_pandas(source) and 0 < len(source) <= _FEW_LOANS:
            columns = pandas_lists(source)
            return {name: columns[own] for name, own in self.match(columns, FRAME).items()}
        return None

    def is_plain(self, columns: Mapping[str, list[Any]]) -> bool:
        """Tell whether no number here could depend on the decimal mark."""
        marks = ",." if "comma" in (self._settings.decimal, self._rules.decimal) else ","
        return not any(
            isinstance(cell, str) and any(mark in cell for mark in marks)
            for cells in columns.values()
            for cell in cells
        )

    def few(self, columns: Mapping[str, Cells]) -> Batch:
        return self._batch(dict(columns), self._order(columns), lambda row: f"Loan {row + 1}")

    def stream(self, source: Source) -> Iterator[Batch]:
        file = None
        stray: list[str] = []
        for block in read_blocks(
            source,
            self._settings,
            self._may_hold_numbers,
            trained_decimal=self._rules.decimal,
            keep_frame_rows=True,
        ):
            names = self.match(block.cells.columns, block.file)
            columns: dict[str, Cells] = {
                name: block.cells.get_column(own).alias("") for name, own in names.items()
            }
            if block.file != file:
                file, order = block.file, self._order(columns)
            stray += map(block.place_of_line, block.stray)
            if block.cells.height:
                yield self._batch(columns, order or self._order(columns), block.place)
        if stray:
            notice(stray_note(stray))

    def _may_hold_numbers(self, header: Sequence[str]) -> set[str]:
        text = {name for name, rule in self._rules.columns.items() if rule.kind == "text"}
        return {own for name, own in match_names(self._wanted, header).items() if name not in text}

    def _order(self, columns: Mapping[str, Cells]) -> DateOrder | None:
        rules, trained = self._rules.columns, self._rules.date_order
        if self._settings.date_order or trained == "ymd":
            return self._settings.date_order or trained
        dates = [
            cells for name, cells in columns.items() if name in rules and rules[name].kind == "date"
        ]
        shown = date_order_of(dates) if dates else None
        if shown and trained and shown != trained:
            notice(
                f"These dates are in the order {shown}, and those in training were in {trained}."
            )
        return shown or trained

    def _batch(
        self, columns: dict[str, Cells], order: DateOrder | None, place: Callable[[int], str]
    ) -> Batch:
        typed, unreadable = [], {}
        for values, failed in Parser(self._rules, self._units, order, place).parse(columns):
            # One type for every batch, whichever numbers it happens to hold.
            typed.append(values.cast(pl.Float64) if values.dtype.is_integer() else values)
            if failed is not None:
                unreadable[values.name] = failed
        return Batch(pl.DataFrame(typed), unreadable)
