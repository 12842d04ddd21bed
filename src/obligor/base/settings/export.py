"""Settings for exporting a model."""

from typing import Literal

from obligor.base.settings.option import Names, Options, option
from obligor.base.settings.scoring import Months

EXPORT = "Export"

ExportFormat = Literal["sql", "onnx", "xlsx"]
DialectName = Literal["duckdb", "sqlite", "postgresql", "spark", "bigquery", "snowflake"]


class ExportSettings(Options):
    """What to write, and for SQL, where it will run."""

    format: ExportFormat | None = option(
        None, "What to write; by the file's extension if not given.", group=EXPORT
    )
    dialect: DialectName = option("duckdb", "The engine that will run the SQL.", group=EXPORT)
    table: str = option(
        "loans",
        "The table that the SQL reads, as NAME or SCHEMA.NAME.",
        group=EXPORT,
        metavar="NAME",
    )
    months: Months = option(
        (), "Add the probability of default within N months.", group=EXPORT, metavar="N"
    )
    carry: Names = option(
        (),
        "A column of the table for the SQL to repeat beside the scores, in place of the id.",
        group=EXPORT,
        metavar="COL",
    )
