"""Holding a whole tape's cells in little memory until each column's kind is known."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from obligor.base.cells import columns_of
from obligor.base.errors import InputError, listing
from obligor.reading.columns import match_names, tidy_names
from obligor.reading.files.blocks import Block, Places
from obligor.reading.files.frames import LARGEST_EXACT
from obligor.reading.values.cells import largest_size, narrowed
from obligor.reading.values.levels import BLANKS

# A zip code or an account number: its digits are not a quantity.
CODE = r"^\s*(0[0-9]+|[0-9]{16,})\s*$"

_SAMPLE_ROWS = 2_000
_MAX_QUANTITY = 1e12


class Gatherer:
    """Collects blocks by column: plain numbers as narrow numbers, repeated text as categories.

    Parameters
    ----------
    known
        Names to use for the columns that match them.
    as_written
        Tells from its name that a column must stay text.
    """

    def __init__(self, known: Iterable[str], as_written: Callable[[str], bool]) -> None:
        self.places = Places()
        # Columns that have shown themselves to be amounts, where 07 would only mean 7.
        self.quantities: set[str] = set()
        self.notes: list[str] = []
        # The rows at which the second and later files start.
        self.file_starts: list[int] = []
        # The names that the first file spells with other spaces.
        self.headers: dict[str, str] = {}
        self._known = list(known)
        self._as_written = as_written
        self._chunks: dict[str, list[pl.Series]] = {}
        self._text_types: dict[str, type[pl.DataType]] = {}
        self._file: str | None = None
        # For each column that the current file has, the name that it has there.
        self._names: dict[str, str] = {}

    def add(self, block: Block) -> None:
        if block.file != self._file or len(self._names) != block.cells.width:
            self._start_file(block)
        added = dict(zip(self._names, columns_of(block.cells).values(), strict=True))
        for name, chunks in self._chunks.items():
            cells = added.get(name)
            chunks.append(_blanks(len(block.lines)) if cells is None else self._packed(name, cells))
        self.places.add(block)

    def columns(self) -> dict[str, pl.Series]:
        """Hand over the columns, each without its name, and keep none."""
        names = list(self._chunks)
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            joined = pool.map(lambda name: _joined(self._chunks.pop(name)), names)
            return dict(zip(names, joined, strict=True))

    def _start_file(self, block: Block) -> None:
        header = block.cells.columns
        matched = match_names(dict.fromkeys([*self._chunks, *self._known]), header)
        renamed = {own: name for name, own in matched.items()}
        self._file, self._names = block.file, {renamed.get(name, name): name for name in header}
        if self._chunks:
            self._compare(block.file)
            self.file_starts.append(self.places.rows)
        else:
            written = [name.replace("\ufeff", "") for row in block.heading for name in row]
            spellings = {tidy_names([name])[0]: name for name in reversed(written) if name.strip()}
            self.headers = {
                name: own for name in header if (own := spellings.get(name, name)) != name
            }
        for name in self._names:
            if name not in self._chunks:
                self._chunks[name] = [_blanks(self.places.rows)]
                if self._as_written(name):
                    self._text_types[name] = pl.String

    def _compare(self, file: str) -> None:
        shared = self._chunks.keys() & self._names.keys()
        differing = [name for name in (*self._chunks, *self._names) if name not in shared]
        if 2 * len(shared) <= min(len(self._chunks), len(self._names)):
            raise InputError(
                f"{file} has other columns than the files before it ({listing(differing)}). "
                "Give only the parts of one tape."
            )
        if differing:
            self.notes.append(
                f"{file} and the files before it do not share the columns {listing(differing)}, "
                "which are blank where they are absent."
            )

    def _packed(self, name: str, cells: pl.Series) -> pl.Series:
        if cells.null_count() == len(cells):
            return _blanks(len(cells))
        if cells.dtype.is_numeric():
            too_long = cells.dtype.is_integer() and largest_size(cells) >= LARGEST_EXACT
            return cells.cast(pl.String) if too_long else narrowed(cells.rechunk())
        if cells.dtype != pl.String:
            return cells
        self.quantities.discard(self._names[name])
        if name not in self._text_types:
            if (numbers := _plain_numbers(cells)) is not None:
                if _is_quantity(cells, numbers):
                    self.quantities.add(self._names[name])
                return narrowed(numbers)
            sample = cells.drop_nulls().head(_SAMPLE_ROWS)
            if sample.str.to_lowercase().is_in(list(BLANKS)).all():
                return cells.cast(pl.Categorical)
            varied = sample.n_unique() > _SAMPLE_ROWS / 2
            self._text_types[name] = pl.String if varied else pl.Categorical
        return cells.rechunk().cast(self._text_types[name])


def _plain_numbers(cells: pl.Series) -> pl.Series | None:
    """Return text as numbers if nothing is lost by that."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == len(cells) or cells.str.contains(CODE).any():
        return None
    if numbers.null_count() > cells.null_count():
        words = cells.filter(numbers.is_null()).unique().drop_nulls()
        if not words.str.strip_chars().str.to_lowercase().is_in(list(BLANKS)).all():
            return None
    return None if numbers.is_infinite().any() else numbers.fill_nan(None)


def _is_quantity(cells: pl.Series, numbers: pl.Series) -> bool:
    if numbers.null_count() > cells.null_count() or largest_size(numbers) > _MAX_QUANTITY:
        return False
    lengths = cells.str.len_bytes()
    one_width = lengths.min() == lengths.max() != 1
    return not one_width or cells.str.contains(".", literal=True).any()


def _blanks(count: int) -> pl.Series:
    return pl.Series(dtype=pl.Int8).clear(count)


def _joined(chunks: Sequence[pl.Series]) -> pl.Series:
    types = {chunk.dtype for chunk in chunks if chunk.null_count() < len(chunk)} or {pl.Int8()}
    common: pl.DataType | type[pl.DataType]
    if len(types) == 1:
        common = types.pop()
    elif all(dtype.is_numeric() for dtype in types):
        common = next(
            dtype for dtype in (pl.Float64, pl.Int64, pl.Int32, pl.Int16) if dtype in types
        )
    else:
        common = pl.String
    return pl.concat([_as_type(chunk, common) for chunk in chunks], rechunk=True)


def _as_type(chunk: pl.Series, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    if chunk.null_count() == len(chunk):
        return pl.Series(dtype=dtype).clear(len(chunk))
    return chunk.cast(dtype)
