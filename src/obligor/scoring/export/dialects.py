"""What differs between SQL engines: quoting, types, dates, literals and limits."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from sqlglot import exp
from sqlglot.dialects import Dialect as GlotDialect
from sqlglot.generator import Generator

from obligor.base.errors import InputError, suggestion


@dataclass(frozen=True)
class Dialect:
    """The syntax and limits of one engine. ``{}`` in a template stands for an expression or a type.

    Attributes
    ----------
    fence
        Ends a stage, so that the engine works its columns out once and does not copy their
        expressions into every later use.
    uncompiled
        Wraps the trees, so that the engine interprets them and does not generate code.
    typed_literals
        The engine reads ``1.5e0`` as a decimal, so a double needs a cast.
    loose_literals
        The engine's reading of a decimal may be off by one in the last binary digit.
    strict_range
        The engine raises an error where a division leaves the range of a double.
    trims_names
        The engine trims a CSV's column names as it reads the file.
    """

    title: str
    glot_name: str
    double: str = "DOUBLE"
    text: str = "TEXT"
    date: str = "DATE"
    number: str = "{}"
    infinity: str = "CAST('inf' AS {})"
    days: str = "CAST({} AS DATE) - DATE '1970-01-01'"
    character: str = "CHR"
    bytewise: str = ""
    fence: str = ""
    uncompiled: str = "{}"
    typed_literals: bool = False
    loose_literals: bool = False
    strict_range: bool = False
    trims_names: bool = False
    needs_dataset: bool = False
    max_columns: float = math.inf
    max_characters: float = math.inf
    max_view_characters: float = math.inf

    def name(self, name: str) -> str:
        """Quote the name of a column or table."""
        return self._generator.sql(exp.to_identifier(name, quoted=True))

    def string(self, text: str) -> str:
        """Quote text."""
        quoted = self._generator.sql(exp.Literal.string(text))
        # Spark fills in ${variables} before it parses.
        return quoted.replace("${", "$\\{") if self.glot_name == "spark" else quoted

    def literal(self, number: float) -> str:
        """Write a double so that the engine reads back exactly that.

        >>> DIALECTS["duckdb"].literal(7), DIALECTS["postgresql"].literal(-0.1)
        ('7e0', '-0.1::FLOAT8')
        """
        digits = repr(float(number)).removesuffix(".0")
        if self.loose_literals and _is_borderline(digits, number):
            digits = f"{number:.18g}"
        if self.typed_literals:
            return f"{digits}::{self.double}"
        return digits if "e" in digits else f"{digits}e0"

    @cached_property
    def _generator(self) -> Generator:
        return GlotDialect.get_or_raise(self.glot_name).generator()


def _is_borderline(digits: str, number: float) -> bool:
    """Tell whether ``digits`` lie almost halfway between ``number`` and the next double."""
    return abs(Decimal(digits) - Decimal(number)) > 0.48 * math.ulp(math.nextafter(number, 0))


_UNIX_DAYS = "UNIX_DATE(CAST({} AS DATE))"

DIALECTS = {
    "duckdb": Dialect("DuckDB", "duckdb", trims_names=True),
    "sqlite": Dialect(
        "SQLite",
        "sqlite",
        double="REAL",
        date="TEXT as YYYY-MM-DD",
        # An imported CSV has empty text for a blank, which a cast would make 0.
        number="NULLIF({}, '')",
        days="JULIANDAY(DATE({})) - 2440587.5",
        infinity="9e999",
        character="CHAR",
        fence="LIMIT -1 OFFSET 0",
        loose_literals=True,
        max_columns=2_000,
    ),
    "postgresql": Dialect(
        "PostgreSQL",
        "postgres",
        double="FLOAT8",
        bytewise=' COLLATE "C"',
        # No limit at all. As the planner cannot see that, it also expects too few rows to start
        # its JIT compiler, which would take minutes over a large model.
        fence="LIMIT (SELECT CAST(NULL AS BIGINT))",
        typed_literals=True,
        strict_range=True,
        max_columns=1_600,
    ),
    "spark": Dialect(
        "Spark",
        "spark",
        text="STRING",
        days=_UNIX_DAYS,
        # Spark runs out of memory generating Java for a blend, and generates none for ZIP_WITH.
        uncompiled="ZIP_WITH(ARRAY(0), ARRAY(0), (a, b) -> {})[0]",
    ),
    "bigquery": Dialect(
        "BigQuery",
        "bigquery",
        double="FLOAT64",
        text="STRING",
        days=_UNIX_DAYS,
        strict_range=True,
        needs_dataset=True,
        max_columns=10_000,
        max_characters=1_024_000,
        max_view_characters=256_000,
    ),
    "snowflake": Dialect("Snowflake", "snowflake", typed_literals=True),
}


def find_dialect(name: str) -> Dialect:
    """Return the dialect called ``name``."""
    if name not in DIALECTS:
        raise InputError(f"There is no SQL dialect {name!r}. {suggestion(name, DIALECTS)}")
    return DIALECTS[name]
