"""What a result was made from: its files and their hashes, the version and the settings."""

import hashlib
from collections.abc import Iterator
from typing import Any

import polars as pl

from obligor.base.settings.option import Options
from obligor.base.version import __version__
from obligor.reading.files.frames import frame_blocks, from_pandas, is_pandas
from obligor.reading.files.sources import FRAME, source_files
from obligor.report.provenance import Input, Provenance
from obligor.scoring.model import Model
from obligor.scoring.model_file import digest, model_bytes

_TABLE_SETTINGS = ("test", "earlier", "reference", "related", "economy")


def provenance_of(settings: Options, **sources: Any) -> Provenance:
    """Hash a job's tape and model, by their roles, and the tables that its settings name."""
    sources |= {name: getattr(settings, name, None) for name in _TABLE_SETTINGS}
    inputs = [
        Input(role, name, sha256)
        for role, given in sources.items()
        for source in (given.values() if isinstance(given, dict) else [given])
        for name, sha256 in _hashes(source)
    ]
    chosen = settings.model_dump(mode="json", exclude_defaults=True, exclude={"jobs", *sources})
    return Provenance(__version__, inputs, chosen)


def _hashes(source: Any) -> Iterator[tuple[str, str | None]]:
    if isinstance(model := getattr(source, "model", source), Model):
        yield model.name, digest(model_bytes(model))
    elif isinstance(source, pl.DataFrame | pl.LazyFrame) or is_pandas(source):
        yield FRAME, _frame_hash(source)
    for path in source_files(source):
        if not path.is_file():  # A pipe cannot be read twice.
            yield path.name, None
            continue
        with path.open("rb") as file:
            yield path.name, hashlib.file_digest(file, "sha256").hexdigest()


def _frame_hash(source: Any) -> str:
    """Hash a frame as CSV, which does not depend on how it lies in memory."""
    frame = from_pandas(source) if is_pandas(source) else source
    sha256 = hashlib.sha256()
    for number, block in enumerate(frame_blocks(FRAME, frame.lazy().collect_batches(lazy=True))):
        sha256.update(block.cells.write_csv(include_header=not number).encode())
    return sha256.hexdigest()
