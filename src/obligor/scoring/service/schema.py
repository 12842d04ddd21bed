"""How the service describes a model's columns: to the form, and as an OpenAPI schema."""

from typing import Any

from obligor.scoring.model import Model
from obligor.scoring.profile import NumberProfile

MAX_LEVELS_LISTED = 100

_TEXT_OR_NULL = {"type": ["string", "null"]}
_SCORE = {
    "type": "object",
    "properties": {
        "default_probability": {"type": "number"},
        "points": {"type": "integer"},
        "grade": {"type": "string"},
        "decision": {"enum": ["approve", "refer", "decline", None]},
        "expected_loss": {"type": ["number", "null"]},
        "warnings": _TEXT_OR_NULL,
        **{f"reason_{rank}": _TEXT_OR_NULL for rank in range(1, 5)},
    },
    "patternProperties": {"^default_probability_[0-9]+m$": {"type": "number"}},
}


def column_descriptions(model: Model) -> list[dict[str, Any]]:
    """List the fields that a loan must have, each with its kind, a hint and its levels."""
    return [
        {
            "name": name,
            "kind": rule.kind,
            "hint": _hint(model, name),
            "levels": list(rule.levels[:MAX_LEVELS_LISTED]),
        }
        for name, rule in model.rules.columns.items()
    ]


def score_operation(model: Model, max_loans: int) -> dict[str, Any]:
    """Return the request and response schemas of ``POST /score``."""
    fields = {
        name: {
            "type": ["string", "number", "boolean", "null"],
            "description": f"{rule.kind}: {_hint(model, name)}".rstrip(": "),
            **({"examples": list(rule.levels[:MAX_LEVELS_LISTED])} if rule.levels else {}),
        }
        for name, rule in (model.rules.columns | model.optional_rules.columns).items()
    }
    loan = {"type": "object", "properties": fields, "required": list(model.rules.columns)}

    def one_or_many(schema: dict[str, Any]) -> dict[str, Any]:
        many = {"type": "array", "items": schema, "maxItems": max_loans}
        return {"content": {"application/json": {"schema": {"oneOf": [schema, many]}}}}

    return {
        "requestBody": {"required": True, **one_or_many(loan)},
        "responses": {"200": one_or_many(_SCORE), "413": {"description": "Too large"}},
    }


def _hint(model: Model, name: str) -> str:
    """Show how a value is written, by the range seen in training."""
    rule = (model.rules.columns | model.optional_rules.columns)[name]
    seen = model.profile.columns.get(name)
    if rule.kind == "date":
        return "YYYY-MM-DD"
    if not isinstance(seen, NumberProfile):
        return ""
    if rule.percent:
        return f"{seen.low:.1%} to {seen.high:.1%}"
    return f"{seen.low:.8g} to {seen.high:.8g}"
