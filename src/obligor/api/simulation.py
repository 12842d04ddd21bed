"""``obligor simulate``."""

from pathlib import Path
from typing import Any

import polars as pl

from obligor.base.frames import check_table_name, write_table
from obligor.base.outputs import staged_file
from obligor.base.progress import stage
from obligor.base.settings.file import resolve
from obligor.base.settings.simulation import SimulationSettings
from obligor.simulation.book import book_batches


def simulate(
    rows: int | None = None, *, out: str | Path | None = None, **options: Any
) -> pl.DataFrame | None:
    """Simulate a loan book in LendingClub's raw layout.

    Parameters
    ----------
    rows : int
    out : path, optional
        A CSV or Parquet file to stream the book to, in which case nothing is returned.
    **options
        ``seed``.

    Examples
    --------
    >>> simulate(500, seed=1).height
    500
    """
    settings = resolve(SimulationSettings, {"rows": rows, **options})
    batches = book_batches(settings.rows, settings.seed)
    if out is None:
        return pl.concat(batches)
    check_table_name(Path(out))
    with stage("Simulating loans"), staged_file(Path(out)) as path:
        write_table(batches, path)
    return None
