"""``obligor simulate``."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import overload

import polars as pl

from obligor.base.errors import InputError
from obligor.base.frames import check_table_name, write_table
from obligor.base.outputs import staged_file
from obligor.base.progress import notice, stage
from obligor.base.settings.file import resolve
from obligor.base.settings.simulation import Kind, SimulationSettings
from obligor.base.settings.tape import ReadingSettings
from obligor.loans.tape import SIMULATION_MARKER
from obligor.reading.files.sources import read_file
from obligor.simulation.book import book_batches
from obligor.simulation.history import simulate_history
from obligor.simulation.panel import panel_batches


@overload
def simulate(
    rows: int | None = None, *, out: None = None, seed: int | None = None, kind: Kind | None = None
) -> pl.DataFrame: ...
@overload
def simulate(
    rows: int | None = None, *, out: str | Path, seed: int | None = None, kind: Kind | None = None
) -> None: ...
def simulate(
    rows: int | None = None,
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    kind: Kind | None = None,
) -> pl.DataFrame | None:
    """Simulate a loan book in LendingClub's raw layout.

    Parameters
    ----------
    out : path, optional
        A CSV or Parquet file to stream the book to, in which case nothing is returned.
        It may replace only a simulated tape.
    kind : {"book", "related", "panel"}
        With ``related``, ``accounts`` and ``instalments`` are written in the folder of ``out``.

    Examples
    --------
    >>> import obligor
    >>> obligor.simulate(500, seed=1).height
    500
    """
    settings = resolve(SimulationSettings, {"rows": rows, "seed": seed, "kind": kind})
    if settings.kind == "related":
        _write_history(settings, out)
        return None
    generate = panel_batches if settings.kind == "panel" else book_batches
    batches = generate(settings.rows, settings.seed)
    if out is None:
        return pl.concat(batches)
    _write({Path(out): batches})
    return None


def _write_history(settings: SimulationSettings, out: str | Path | None) -> None:
    if out is None:
        raise InputError("Give out=, or get the frames from simulation.history.simulate_history.")
    history, tape = simulate_history(settings.rows, settings.seed), Path(out)
    tables = {tape.with_stem(name): [rows] for name, rows in history.related.items()}
    if tape in tables:
        raise InputError(f"{tape.name} is the name of a related table. Choose another --out.")
    _write({tape: [history.tape], **tables})
    notice(
        "The related tables are %s, in the same folder.", " and ".join(path.name for path in tables)
    )


def _write(files: Mapping[Path, Iterable[pl.DataFrame]]) -> None:
    for out in files:
        check_table_name(out)
        if out.is_file() and out.stat().st_size and not _is_simulated(out):
            raise InputError(f"{out} exists, and is not a simulated tape. Choose another --out.")
    for out, batches in files.items():
        with stage("Simulating loans"), staged_file(out) as path:
            write_table(batches, path)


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
