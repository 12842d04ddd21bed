"""``obligor score``, and loading a model."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol, TypeAlias, Unpack, overload

import polars as pl

from obligor.base.errors import InputError
from obligor.base.frames import check_table_name, write_table
from obligor.base.outputs import protect_inputs, staged_file
from obligor.base.progress import notice, stage
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import ScoreOptions
from obligor.base.settings.option import lists_options
from obligor.base.settings.scoring import ScoreSettings
from obligor.reading.files.sources import Source
from obligor.scoring.model import Model
from obligor.scoring.model_file import load_model


class _Trained(Protocol):
    @property
    def model(self) -> Model: ...


ModelLike: TypeAlias = Model | _Trained | str | Path


def load(path: str | Path) -> Model:
    """Open a model file. Its ``predict`` returns what ``score`` writes.

    Examples
    --------
    >>> import tempfile, obligor
    >>> loans = obligor.simulate(2000)["loan_status", "issue_d", "dti", "fico_range_low"]
    >>> with tempfile.TemporaryDirectory() as run:
    ...     _ = obligor.train(loans, target="loan_status", models="scorecard", out=run)
    ...     obligor.load(f"{run}/model.obligor").name
    'scorecard'
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"A model cannot be a {type(path).__name__}. Give the path of a model.obligor file."
        )
    return load_model(Path(path))


def as_model(model: ModelLike) -> Model:
    """Return a model that is given as itself, as its file or as the result of ``train``."""
    given: Any = getattr(model, "model", model)
    return given if isinstance(given, Model) else load(given)


@overload
def score(
    model: ModelLike, tape: Source, *, out: None = None, **options: Unpack[ScoreOptions]
) -> pl.DataFrame: ...
@overload
def score(
    model: ModelLike, tape: Source, *, out: str | Path, **options: Unpack[ScoreOptions]
) -> None: ...
@lists_options
def score(
    model: ModelLike,
    tape: Source,
    *,
    out: str | Path | None = None,
    **options: Unpack[ScoreOptions],
) -> pl.DataFrame | None:
    """Give each loan its default probability, points, grade, decision and warnings.

    Parameters
    ----------
    out : path, optional
        A CSV or Parquet file to stream the scores to, in which case nothing is returned.
    **options
        Those of ``obligor score``, such as ``reasons`` and ``unit``.

    Examples
    --------
    >>> import obligor
    >>> loans = obligor.simulate(2000)["loan_status", "issue_d", "dti", "fico_range_low"]
    >>> model = obligor.train(loans, target="loan_status", models="scorecard").model
    >>> obligor.score(model, loans.head(3), reasons=True).height
    3
    """
    if out is None:
        return as_model(model).predict(tape, **options)
    settings = resolve(ScoreSettings, options)
    check_table_name(Path(out))
    protect_inputs([Path(out)], [model, tape, *settings.related.values()])
    scores = as_model(model).scores(tape, settings)
    counts = {"loans": 0, "warned": 0, "referred": 0}

    def counted() -> Iterator[pl.DataFrame]:
        for frame in scores:
            counts["loans"] += frame.height
            counts["warned"] += frame["warnings"].count()
            counts["referred"] += int((frame["decision"] == "refer").sum())
            yield frame

    with stage("Scoring"), staged_file(Path(out)) as path:
        write_table(counted(), path)
    notice(
        f"Scored {counts['loans']:,} loans, {counts['warned']:,} of them with a warning."
        f" {counts['referred']:,} are referred."
    )
    return None
