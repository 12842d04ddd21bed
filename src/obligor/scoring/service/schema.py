"""The OpenAPI schema of a model's loans and scores."""

from typing import Any

from obligor.loans.related.definitions import RelatedTable
from obligor.scoring.model import Model
from obligor.scoring.panel import HISTORY
from obligor.scoring.service.fields import MAX_LEVELS_LISTED, hint

_TEXT_OR_NULL = {"type": ["string", "null"]}
_SCORE = {
    "type": "object",
    "properties": {
        "default_probability": {"type": "number"},
        "points": {"type": "integer"},
        "grade": {"type": "string"},
        "decision": {"enum": ["approve", "refer", "decline", None]},
        "expected_loss": {"type": ["number", "null"]},
        "break_even_rate": {"type": ["number", "null"]},
        "expected_profit": {"type": ["number", "null"]},
        "warnings": _TEXT_OR_NULL,
        **{
            f"reason_{rank}{part}": _TEXT_OR_NULL
            for part in ("", "_code", "_wording")
            for rank in range(1, 5)
        },
        "reasons_sendable": {"type": "boolean"},
    },
    "patternProperties": {"^default_probability_[0-9]+m$": {"type": "number"}},
}


def _nested_rows(table: RelatedTable) -> dict[str, Any]:
    columns = {
        name: {"type": ["string", "number", "boolean", "null"], "description": rule.kind}
        for name, rule in table.rules.columns.items()
        if name != table.key
    }
    return {
        "type": "array",
        "description": "The loan's rows of this table. Without it, send the table's summaries.",
        "items": {"type": "object", "properties": columns, "required": list(columns)},
    }


def score_operation(model: Model, max_loans: int) -> dict[str, Any]:
    """Return the request and response schemas of ``POST /score``."""
    fields: dict[str, Any] = {
        name: {
            "type": ["string", "number", "boolean", "null"],
            "description": f"{rule.kind}: {hint(model, name)}".rstrip(": "),
            **({"examples": list(rule.levels[:MAX_LEVELS_LISTED])} if rule.levels else {}),
        }
        for name, rule in (model.rules.columns | model.optional_rules.columns).items()
    }
    required = [name for name in model.rules.columns if name not in model.related.summaries]
    for table in model.related.tables:
        fields[table.name] = _nested_rows(table)
        for name in table.tape_columns(model.related.rules.date)[1:]:
            fields.setdefault(name, {"type": ["string", "number", "null"]})
            required += [name] * (name not in required)
    if model.panel is not None:
        cell = {"type": ["string", "number", "boolean", "null"]}
        row = dict.fromkeys(model.panel.rules.columns, cell)
        fields = row | fields
        fields[HISTORY] = {
            "type": "array",
            "description": "The loan's earlier rows. Without it, send their summaries.",
            "items": {"type": "object", "properties": row},
        }
        required = [name for name in required if name not in model.derived]
    loan = {"type": "object", "properties": fields, "required": required}

    def one_or_many(schema: dict[str, Any]) -> dict[str, Any]:
        many = {"type": "array", "items": schema, "maxItems": max_loans}
        return {"content": {"application/json": {"schema": {"oneOf": [schema, many]}}}}

    return {
        "requestBody": {"required": True, **one_or_many(loan)},
        "responses": {"200": one_or_many(_SCORE), "413": {"description": "Too large"}},
    }
