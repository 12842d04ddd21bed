"""Reading SAS, Stata and SPSS files, with their dates and value labels."""

import io
import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from obligor.base.cells import columns_of
from obligor.base.errors import InputError
from obligor.reading.files.frames import as_text

READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}
_CHUNK_CELLS = 10_000_000
# SAS's and Stata's display formats of a day, in any width. pyreadstat knows only the commonest.
_DAY_FORMAT = re.compile(
    r"(DATE|MONYY|WORDDAT[EX]|WEEKDAT[EX]|NLDATE|[EB]8601DA"
    r"|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYMON|YYQ)[BCDNPS]?)\d*\.?|%-?t?d.*"
)
# Stata counts these periods from 1960.
_MONTHS_IN_PERIOD = {"%tm": 1, "%tq": 3, "%th": 6}


def read_statistical(
    file: str, suffix: str, source: Path | bytes, encoding: str
) -> Iterator[pl.DataFrame]:
    """Yield a file's rows in chunks, as the program that wrote it would display them."""
    import pyreadstat

    def read(**options: Any) -> Any:
        return getattr(pyreadstat, READERS[suffix])(
            source if isinstance(source, Path) else io.BytesIO(source),
            output_format="polars",
            # These formats record their encoding, so only a named one overrides it.
            encoding=None if encoding == "utf-8" else encoding,
            **options,
        )

    try:
        _, meta = read(metadataonly=True)
        formats = {name: shown or "" for name, shown in meta.original_variable_types.items()}
        days = list(filter(_DAY_FORMAT.fullmatch, formats.values()))
        labels = meta.variable_value_labels
        if suffix == ".sas7bdat" and isinstance(source, Path):
            labels = _catalogue_labels(source, formats)
        step = _CHUNK_CELLS // max(len(formats), 1)
        for start in count(0, step):
            frame, _ = read(row_offset=start, row_limit=step, extra_date_formats=days)
            yield pl.DataFrame(
                {
                    name: _as_displayed(cells, formats[name], labels.get(name, {}))
                    for name, cells in columns_of(frame).items()
                }
            )
            if frame.height < step or start + step == meta.number_rows:
                return
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise InputError(f"Cannot read {file} ({error}). Export or copy it again.") from None
    except UnicodeError:
        raise InputError(
            f"{file} does not record its text's encoding. Name it with --encoding, such as cp1252."
        ) from None


def _catalogue_labels(path: Path, formats: Mapping[str, str]) -> dict[str, Mapping[Any, str]]:
    """Return each column's value labels, which SAS keeps in a catalogue beside the data."""
    import pyreadstat

    labels: dict[str, Mapping[Any, str]] = {}
    for catalogue in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
        if catalogue.exists():
            labels |= pyreadstat.read_sas7bcat(catalogue, output_format="dict")[1].value_labels
    return {name: labels.get(shown.rstrip("0123456789."), {}) for name, shown in formats.items()}


def _as_displayed(cells: pl.Series, shown: str, labels: Mapping[Any, str]) -> pl.Series:
    if months := _MONTHS_IN_PERIOD.get(shown.replace("-", "")[:3]):
        elapsed = pl.lit(cells).cast(pl.Int64) * months
        return pl.select(pl.date(1960 + elapsed // 12, 1 + elapsed % 12, 1)).to_series()
    if labels and cells.count():
        texts = {code: labels.get(code, as_text(code)) for code in cells.drop_nulls().unique()}
        cells = cells.replace_strict(texts, default=None, return_dtype=pl.String)
    # These programs have no blank text other than the empty string.
    return cells.replace("", None) if cells.dtype == pl.String else cells
