"""``obligor score``, and loading a model."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from obligor.base.errors import InputError
from obligor.base.frames import check_table_name, write_table
from obligor.base.outputs import protect_inputs, staged_file
from obligor.base.progress import notice, stage
from obligor.base.settings.file import resolve
from obligor.base.settings.scoring import ScoreSettings
from obligor.scoring.model import Model
from obligor.scoring.model_file import load_model


def load(path: str | Path) -> Model:
    """Open a model file. Its ``predict`` returns what ``score`` writes."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"A model cannot be a {type(path).__name__}. Give the path of a model.obligor file."
        )
    return load_model(Path(path))


def as_model(model: Model | str | Path) -> Model:
    """Return a model that is given as itself, as its file or as the result of ``train``."""
    given = getattr(model, "model", model)
    return given if isinstance(given, Model) else load(model)  # type: ignore[arg-type]


def score(
    model: Model | str | Path, tape: Any, *, out: str | Path | None = None, **options: Any
) -> pl.DataFrame | None:
    """Give each loan its default probability, points, grade, decision and warnings.

    Parameters
    ----------
    model : Model or path
    tape : path, list of paths, folder, or a Polars or pandas frame
    out : path, optional
        A CSV or Parquet file to stream the scores to, in which case nothing is returned.
    **options
        Those of ``obligor score``, such as ``reasons`` and ``unit``.
    """
    if out is None:
        return as_model(model).predict(tape, **options)
    settings = resolve(ScoreSettings, options)
    check_table_name(Path(out))
    protect_inputs([Path(out)], [model, tape])
    scores = as_model(model).scores(tape, settings)
    counts = {"loans": 0, "warned": 0}

    def counted() -> Iterator[pl.DataFrame]:
        for frame in scores:
            counts["loans"] += frame.height
            counts["warned"] += frame["warnings"].count()
            yield frame

    with stage("Scoring"), staged_file(Path(out)) as path:
        write_table(counted(), path)
    notice(f"Scored {counts['loans']:,} loans, {counts['warned']:,} of them with a warning.")
    return None
