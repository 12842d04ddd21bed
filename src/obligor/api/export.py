"""``obligor export``."""

from pathlib import Path
from typing import Any

from obligor.api.scoring import as_model
from obligor.base.outputs import protect_inputs
from obligor.base.settings.export import ExportSettings
from obligor.base.settings.file import resolve
from obligor.scoring.export.writing import write_export
from obligor.scoring.model import Model


def export(model: Model | str | Path, *, out: str | Path, **options: Any) -> None:
    """Write a model as SQL, as ONNX or as a workbook.

    Parameters
    ----------
    model : Model or path
    out : path
    **options
        ``format``, and for SQL ``dialect``, ``table`` and ``carry``.
    """
    settings = resolve(ExportSettings, options)
    protect_inputs([Path(out)], [model])
    write_export(as_model(model), Path(out), settings)
