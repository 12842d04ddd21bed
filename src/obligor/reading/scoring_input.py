"""Reading the loans to be scored: by saved rules, a batch at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.base.cells import cells_of
from obligor.base.errors import InputError, listing
from obligor.base.progress import notice
from obligor.base.settings.tape import DateOrder, ReadingSettings, Unit
from obligor.reading.columns import find_column, match_names
from obligor.reading.files.decimals import ColumnMarks
from obligor.reading.files.frames import from_values, is_pandas, pandas_lists, plain_type
from obligor.reading.files.sources import FRAME, Source, read_blocks
from obligor.reading.rules import TapeRules
from obligor.reading.values.cells import Cells, each_cell
from obligor.reading.values.dates import is_ambiguous
from obligor.reading.values.parsing import Doubt, Parser, date_order_of

# Up to this many loans, Python's lists are quicker than Polars' columns.
_FEW_LOANS = 16
# From this many loans on, a source is judged as a whole and not loan by loan.
MIN_FILE_LOANS = 30
_DEPENDS_ON_MARK = re.compile(r",|(?<![\d.])[1-9]\d{0,2}\.\d{3}(?!\d)")


@dataclass(frozen=True)
class Batch:
    """Typed loans. ``unreadable`` holds, by column, the text of each cell that would not parse."""

    table: pl.DataFrame
    unreadable: dict[str, pl.Series]
    doubts: Sequence[Doubt] = ()


def read_batches(
    source: Source | Mapping[str, Any] | Sequence[Mapping[str, Any]],
    rules: TapeRules,
    settings: ReadingSettings,
    optional: TapeRules | None = None,
    *,
    refers: bool = False,
) -> Iterator[Batch]:
    """Yield the loans of ``source`` in order, in bounded memory.

    ``source`` may also be one loan as a dictionary, a list of them, or a dictionary of columns.
    Each column of ``rules`` must be there, and one of ``optional`` may be. Stray lines of a file
    are dropped, but every row of a frame is a loan. A caller that ``refers`` doubtful loans gets
    each batch's ``doubts``, and no error for a date in an unknown order.
    """
    reader = _Reader(rules, settings, optional, refers)
    loans: Any = reader.loans_in(source) if isinstance(source, Mapping) else source
    listed = isinstance(loans, list | tuple) and all(isinstance(loan, Mapping) for loan in loans)
    columns = reader.columns_of(loans) if listed and loans else reader.small_frame(loans)
    if columns is None:
        yield from reader.stream(loans)
    elif len(loans) <= _FEW_LOANS and reader.is_plain(columns):
        yield reader.few(columns)
    else:
        yield from reader.stream(
            pl.DataFrame({name: from_values(cells) for name, cells in columns.items()})
        )


class _Reader:
    def __init__(
        self, rules: TapeRules, settings: ReadingSettings, optional: TapeRules | None, refers: bool
    ):
        self._needed = rules.columns
        if optional is not None and optional.columns:
            rules = rules.model_copy(
                update={"columns": rules.columns | optional.columns | rules.columns}
            )
        self._rules, self._settings, self._refers = rules, settings, refers
        rates = [rule.scale_from for rule in rules.columns.values() if rule.scale_from]
        self._wanted = dict.fromkeys([*rules.columns, *rates])
        self._units: dict[str, Unit] = {}
        # What the current file's columns have shown of themselves.
        self._shown_units: dict[str, Unit] = {}
        self._shown_orders: dict[str, DateOrder] = {}
        self._loans = 0

    def match(self, header: Collection[str], file: str) -> dict[str, str]:
        """Return the source's own name for each wanted column that it has."""
        names = match_names(self._wanted, header)
        if absent := [name for name in self._needed if name not in names]:
            raise InputError(
                f"The model needs the column{'s' * (len(absent) > 1)} {listing(absent, 100)}, "
                f"which {file} lacks. Add {'them' if len(absent) > 1 else 'it'}, or train a model "
                f"without {'them' if len(absent) > 1 else 'it'}. A column that applicants lack may "
                "have been written after the decision, and so leak the outcome."
            )
        self._units = {
            find_column(name, [*names, *header], "--unit"): unit
            for name, unit in self._settings.unit.items()
        }
        return names

    def loans_in(self, fields: Mapping[Any, Any]) -> list[Mapping[Any, Any]]:
        """Return the loans of a dictionary that holds either one loan or a list for each column."""
        if not any(map(_is_collection, fields.values())):
            return [fields]
        fields = {str(key): cells for key, cells in fields.items()}
        wanted = {own: fields[own] for own in self.match(fields, FRAME).values()}
        lengths = {len(cells) if _is_collection(cells) else None for cells in wanted.values()}
        if lengths <= {None}:
            return [fields]
        if len(lengths) > 1 or any(isinstance(cells, Mapping | set) for cells in wanted.values()):
            raise InputError(
                "A dictionary must hold one value for each column, or lists of one length. "
                "Otherwise give a frame, or a list of loans."
            )
        return [dict(zip(wanted, row, strict=True)) for row in zip(*wanted.values(), strict=True)]

    def columns_of(self, loans: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
        """Turn loans into columns. Each loan must have every needed field, as it would alone."""
        rows = []
        for number, loan in enumerate(loans, 1):
            fields = {str(key): value for key, value in loan.items()}
            names = self.match(fields, f"loan {number}" if len(loans) > 1 else "the loan")
            rows.append({name: fields[own] for name, own in names.items()})
        present = [name for name in self._wanted if any(name in row for row in rows)]
        return {name: [row.get(name) for row in rows] for name in present}

    def small_frame(self, source: Any) -> dict[str, list[Any]] | None:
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
        commas = "comma" in (self._settings.decimal, self._rules.decimal)
        return not any(
            isinstance(cell, str) and (_DEPENDS_ON_MARK.search(cell) or (commas and "." in cell))
            for cells in columns.values()
            for cell in cells
        )

    def few(self, columns: Mapping[str, Cells]) -> Batch:
        return self._batch(dict(columns), [], lambda row: f"Loan {row + 1}")

    def stream(self, source: Source) -> Iterator[Batch]:
        rules, file = self._rules, None
        sizes = {name: rule.size for name, rule in rules.columns.items()}
        units = {name: rule.unit for name, rule in rules.columns.items()}
        texts = {name for name, rule in rules.columns.items() if rule.kind == "text"}
        for block in read_blocks(source, self._settings, lambda _: (), scored=self._used):
            names = self.match(block.cells.columns, block.file)
            columns = {name: cells_of(block.cells, own).rechunk() for name, own in names.items()}
            if block.file != file:
                file, self._shown_units, self._shown_orders, self._loans = block.file, {}, {}, 0
                marks = ColumnMarks(
                    block.separator, self._settings.decimal, rules.decimal, sizes, units
                )
            if not block.cells.height:
                continue
            rewritten, ambiguous = marks.with_points(
                {
                    name: cells
                    for name, cells in columns.items()
                    if cells.dtype in (pl.String, pl.Categorical) and name not in texts
                }
            )
            doubts = [Doubt(name, "decimal", *cells) for name, cells in ambiguous.items()]
            yield self._batch({**columns, **rewritten}, doubts, block.place)

    def _used(self, header: Sequence[str]) -> Collection[str]:
        return match_names(self._wanted, header).values()

    def _date_order(self, columns: Mapping[str, Cells], doubts: list[Doubt]) -> DateOrder | None:
        """Return the order for the date columns that show none, and note those that show one."""
        trained, shown = self._rules.date_order, self._shown_orders
        if self._settings.date_order or trained == "ymd":
            return self._settings.date_order or trained
        rules = self._rules.columns
        dates = [name for name in columns if name in rules and rules[name].kind == "date"]
        for name in dates:
            if name not in shown and (order := date_order_of([columns[name]])):
                shown[name] = order
                if trained and order != trained:
                    notice(f"{name!r} is in the order {order}, and in training was in {trained}.")
        other = next((order for order in shown.values() if order != trained), None)
        if other is None or (self._loans >= MIN_FILE_LOANS and len(set(shown.values())) == 1):
            return other or trained
        for name in dates:
            if name not in shown:
                rows = np.flatnonzero(each_cell(columns[name], is_ambiguous))
                doubts.append(Doubt(name, "order", rows, np.ones(len(rows))))
        return trained or other

    def _batch(
        self, columns: dict[str, Cells], doubts: list[Doubt], place: Callable[[int], str]
    ) -> Batch:
        self._loans += len(next(iter(columns.values()), []))
        parser = Parser(
            self._rules,
            self._units,
            self._date_order(columns, doubts),
            place,
            own_orders=self._shown_orders,
            shown_units=self._shown_units,
            doubts=doubts if self._refers else None,
        )
        typed, unreadable = [], {}
        for values, failed in parser.parse(columns):
            # One type for every batch, whichever numbers it happens to hold.
            typed.append(values.cast(pl.Float64) if values.dtype.is_integer() else values)
            if failed is not None:
                unreadable[values.name] = failed
        return Batch(pl.DataFrame(typed), unreadable, doubts)


def _is_collection(value: object) -> bool:
    if value is None or isinstance(value, str | float | int | bytes):
        return False
    return isinstance(value, Collection) and getattr(value, "ndim", 1) > 0
