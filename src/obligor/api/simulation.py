"""``obligor simulate``."""

from pathlib import Path
from typing import overload

import polars as pl

from obligor.base.errors import InputError
from obligor.base.frames import check_table_name, write_table
from obligor.base.outputs import staged_file
from obligor.base.progress import stage
from obligor.base.settings.file import resolve
from obligor.base.settings.simulation import SimulationSettings
from obligor.base.settings.tape import ReadingSettings
from obligor.loans.tape import SIMULATION_MARKER
from obligor.reading.files.sources import read_file
from obligor.simulation.book import book_batches


@overload
def simulate(
    rows: int | None = None, *, out: None = None, seed: int | None = None
) -> pl.DataFrame: ...
@overload
def simulate(rows: int | None = None, *, out: str | Path, seed: int | None = None) -> None: ...
def simulate(
    rows: int | None = None, *, out: str | Path | None = None, seed: int | None = None
) -> pl.DataFrame | None:
    """Simulate a loan book in LendingClub's raw layout.

    Parameters
    ----------
    out : path, optional
        A CSV or Parquet file to stream the book to, in which case nothing is returned.
        It may replace only a simulated tape.

    Examples
    --------
    >>> import obligor
    >>> obligor.simulate(500, seed=1).height
    500
    """
    settings = resolve(SimulationSettings, {"rows": rows, "seed": seed})
    batches = book_batches(settings.rows, settings.seed)
    if out is None:
        return pl.concat(batches)
    check_table_name(Path(out))
    if Path(out).is_file() and Path(out).stat().st_size and not _is_simulated(Path(out)):
        raise InputError(f"{out} exists, and is not a simulated tape. Choose another --out.")
    with stage("Simulating loans"), staged_file(Path(out)) as path:
        write_table(batches, path)
    return None


def _is_simulated(path: Path) -> bool:
    """Tell whether every row has the marker: real loans may have been added below."""
    try:
        return all(
            SIMULATION_MARKER in block.cells.columns
            and block.cells[SIMULATION_MARKER].cast(pl.String).eq_missing("yes").all()
            for block in read_file(path, ReadingSettings(), ())
        )
    except InputError:
        return False
