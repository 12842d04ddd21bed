"""Writing the export that the settings ask for. Each format loads only its own library."""

from pathlib import Path
from typing import get_args

from obligor.base.errors import InputError
from obligor.base.outputs import staged_file
from obligor.base.settings.export import ExportFormat, ExportSettings
from obligor.scoring.model import Model


def write_export(model: Model, path: Path, settings: ExportSettings) -> None:
    """Write ``model`` to ``path``. A refusal leaves an earlier file there as it was."""
    kind = settings.format or path.suffix.lower().removeprefix(".")
    if kind not in get_args(ExportFormat):
        raise InputError(f"Cannot tell the format of {path}. Give --format sql, onnx or xlsx.")
    if settings.months and kind == "xlsx":
        raise InputError("A workbook holds no probabilities by month. Export to SQL or ONNX.")
    model = model.with_months(settings.months)
    with staged_file(path) as staged:
        if kind == "sql":
            from obligor.scoring.export.sql import to_sql

            sql = to_sql(model, settings.dialect, settings.table, settings.carry)
            staged.write_bytes(sql.encode())
        elif kind == "onnx":
            from obligor.scoring.export.onnx import to_onnx

            staged.write_bytes(to_onnx(model))
        else:
            from obligor.scoring.export.workbook import write_workbook

            write_workbook(model, staged)
