"""A model as one SQL query."""

from collections.abc import Mapping, Sequence

from obligor.base.errors import InputError
from obligor.base.progress import notice
from obligor.scoring.export.arithmetic import Arithmetic
from obligor.scoring.export.describing import column_note, model_notes
from obligor.scoring.export.dialects import Dialect, find_dialect
from obligor.scoring.export.expressions import Expression, Input, unused_name
from obligor.scoring.export.sql_stages import ALIAS, Stages
from obligor.scoring.model import Model

# Without an id, this many of the model's own columns tell the result's rows apart.
_MAX_CARRIED = 100
_SMALLER = "Train with --champion scorecard or --effort quick, or export to ONNX."


def to_sql(
    model: Model, dialect: str = "duckdb", table: str = "loans", carry: Sequence[str] = ()
) -> str:
    """Return one SELECT that scores every row of ``table``.

    The result starts with the columns ``carry``: by default the id, or the model's own columns
    if it has no id. Then come the probability, points, grade and decision, and for a scorecard
    its reasons.
    """
    engine = find_dialect(dialect)
    if not all(table.split(".")):
        raise InputError(f"The table cannot be called {table!r}. Give --table NAME or SCHEMA.NAME.")
    arithmetic = Arithmetic(model, replaces_text=True)
    scores = arithmetic.scores(undecided=None) | arithmetic.reasons()
    ids = [] if model.id is None else [model.id]
    own = [source.column for source in arithmetic.inputs]
    carried = list(dict.fromkeys(carry)) or ids or own[:_MAX_CARRIED]
    outputs: dict[str, Expression] = {}
    for column in carried:
        outputs[unused_name(column, [*scores, *outputs], "loan_")] = Input(column, "as_is")
    headers = {
        column: header.strip() if engine.trims_names else header
        for column, header in (model.rules.headers | model.optional_rules.headers).items()
    }
    stages = Stages(engine, headers).select_lists(outputs | scores)

    extra = [column for column in carried if column not in own]
    header = _header(model, engine, table, arithmetic.inputs, extra, headers)
    sql = f"{header}\n{_query(engine, table, stages)}\n"
    _check_limits(engine, max(map(len, stages)), len(sql))
    if len(sql) > engine.max_view_characters:
        notice(
            f"This SQL has {len(sql):,} characters, and a view in {engine.title} holds "
            f"{engine.max_view_characters:,}. It runs as a query, or after CREATE TABLE ... AS. "
            "For a view, train a scorecard."
        )
    if engine.needs_dataset and "." not in table:
        notice(
            f"{engine.title} finds the table {table!r} only in a query with a default dataset, "
            f"and never in a view. Export with the table named as DATASET.{table}."
        )
    return sql


def _query(engine: Dialect, table: str, stages: list[list[str]]) -> str:
    source = ".".join(map(engine.name, table.split("."))) + f" AS {ALIAS}"
    named = []
    for number, columns in enumerate(stages[:-1], start=1):
        name = unused_name(f"stage_{number}", table.split("."), "model_")
        named.append(f"{name} AS (\n{_select(columns, source)} {engine.fence}".rstrip() + "\n)")
        source = name
    return "WITH " + ",\n".join(named) + "\n" + _select(stages[-1], source)


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _header(
    model: Model,
    engine: Dialect,
    table: str,
    inputs: list[Input],
    extra: list[str],
    headers: Mapping[str, str],
) -> str:
    types = {"number": engine.double, "date": engine.date, "level": engine.text}

    def quoted(column: str) -> str:
        return engine.name(headers.get(column, column))

    needed = [(source.column, types[source.kind]) for source in inputs]
    lines = [
        *model_notes(model),
        "",
        f"For {engine.title}. The table {table!r} needs these columns, with NULL for a blank.",
        "Numbers and dates must be parsed already: 36 and not '36 months'.",
        *(f"  {quoted(name)} {kind}: {column_note(model, name)}." for name, kind in needed),
        *(
            f"  {quoted(column)} of any type: only repeated in the result. If the table lacks "
            "it, export with --carry and another column."
            for column in extra
        ),
    ]
    return "\n".join(f"-- {_on_one_line(line)}".rstrip() for line in lines)


def _on_one_line(text: str) -> str:
    """Escape whatever could end a comment."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _check_limits(engine: Dialect, columns: int, characters: int) -> None:
    for count, limit, what in (
        (columns, engine.max_columns, "columns at once"),
        (characters, engine.max_characters, "characters"),
    ):
        if count > limit:
            raise InputError(
                f"This model's SQL needs {count:,} {what}, and {engine.title} takes {limit:,}. "
                f"{_SMALLER}"
            )
