"""``obligor export``."""

from pathlib import Path
from typing import Unpack

from obligor.api.scoring import ModelLike, as_model
from obligor.base.outputs import protect_inputs
from obligor.base.settings.export import ExportSettings
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import ExportOptions
from obligor.base.settings.option import lists_options
from obligor.scoring.export.writing import write_export


@lists_options
def export(model: ModelLike, *, out: str | Path, **options: Unpack[ExportOptions]) -> None:
    """Write a model as SQL, as ONNX or as a workbook.

    Parameters
    ----------
    **options
        ``format``, and for SQL ``dialect``, ``table`` and ``carry``.

    Examples
    --------
    >>> import tempfile, obligor
    >>> loans = obligor.simulate(2000)["loan_status", "issue_d", "dti", "fico_range_low"]
    >>> model = obligor.train(loans, target="loan_status", models="scorecard").model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     obligor.export(model, out=f"{folder}/model.sql", dialect="postgresql")
    """
    settings = resolve(ExportSettings, options)
    protect_inputs([Path(out)], [model])
    write_export(as_model(model), Path(out), settings)
