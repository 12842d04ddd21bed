"""A model's columns as the fields of a form: what to ask for, and how an entry was read."""

from typing import Any

from obligor.base.settings.tape import ReadingSettings
from obligor.lending.labels import header_label
from obligor.reading.ages import model_inputs
from obligor.reading.rules import ColumnRule
from obligor.reading.values.levels import natural_order
from obligor.scoring.input_checks import loan_warnings, training_range, unreadable_advice, written
from obligor.scoring.model import Model
from obligor.scoring.profile import NumberProfile

MAX_LEVELS_LISTED = 100

_DATE_WORDS = {"Time since ": "{} of ", "Length of ": "Start of ", "Age of ": "{} of "}


def field_descriptions(model: Model) -> list[dict[str, Any]]:
    """List the fields that a loan must have, labelled in the words of the reasons."""
    return [
        {
            "name": name,
            "label": _label(model, name),
            "kind": rule.kind,
            "unit": rule.unit,
            "hint": hint(model, name),
            "signed": isinstance(seen := model.profile.columns.get(name), NumberProfile)
            and seen.low < 0,
            "levels": _in_order(rule)[:MAX_LEVELS_LISTED],
            "more_levels": len(rule.levels) > MAX_LEVELS_LISTED,
        }
        for name, rule in model.rules.columns.items()
    ]


def _label(model: Model, name: str) -> str:
    if name == model.rules.date:
        return "Decision date"
    label, rule = model.policy.wording.label((name,)), model.rules.columns[name]
    if not rule.is_age:
        return label
    # A reason speaks of the time since a date, but the field takes the date itself.
    if not model.policy.wording.phrase(name).from_header:
        for opening, words in _DATE_WORDS.items():
            if label.startswith(opening):
                return words.format("Year" if rule.year else "Date") + label.removeprefix(opening)
    return header_label(name)


def _in_order(rule: ColumnRule) -> list[str]:
    return list(rule.levels) if rule.ordered else sorted(rule.levels, key=natural_order)


def hint(model: Model, name: str) -> str:
    """Show how a value is written, by the range seen in training."""
    rule = (model.rules.columns | model.optional_rules.columns)[name]
    seen = model.profile.columns.get(name)
    if rule.kind == "date":
        return "YYYY-MM-DD"
    if rule.year:
        return "YYYY"
    if not isinstance(seen, NumberProfile):
        return ""
    return training_range(seen, rule)


def read_fields(model: Model, loan: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Say how each field of one loan is read, and what is wrong with it.

    A field's ``status`` is ``ok``, ``warning``, ``refer``, or ``error`` if it cannot be read.
    """
    (batch,) = model.batches(loan, ReadingSettings())
    values, rules = batch.table.row(0, named=True), model.rules.columns
    fields = {
        name: {"read_as": _in_words(values[name], rule), "status": "ok", "message": None}
        for name, rule in rules.items()
    }
    for name, rule in rules.items():
        if rule.percent and _may_be_fraction(values[name], model.profile.columns.get(name)):
            message = f"If you mean {written(100 * values[name], rule)}, write that."
            fields[name] |= {"status": "warning", "message": message}
    inputs = model_inputs(batch.table, model.rules, model.columns)
    for name, value in inputs.row(0, named=True).items():
        if name in rules and rules[name].kind == "date" and value is not None and model.rules.date:
            fields[name]["read_as"] = f"{fields[name]['read_as']}: {written(value, rules[name])}"
    warnings = loan_warnings(model.profile, model.rules, batch, inputs)
    for warning in sorted(warnings, key=lambda warning: warning.refers):
        if (name := warning.column or "") in fields:
            text = warning.text.replace(f"{name} is ", "this is ", 1)
            status = "refer" if warning.refers else "warning"
            fields[name] |= {"status": status, "message": f"{text[0].upper()}{text[1:]}."}
    for name in batch.unreadable.keys() & fields.keys():
        advice = unreadable_advice(batch.unreadable[name][0], rules[name])
        fields[name] |= {"status": "error", "message": f"This cannot be read: {advice}."}
    return fields


def _in_words(value: Any, rule: ColumnRule) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if rule.year:
        return f"the year {value:g}"
    return f"{value.day} {value:%B %Y}" if rule.kind == "date" else written(value, rule)


def _may_be_fraction(value: float | None, seen: object) -> bool:
    """Tell whether a share such as 0.9% is unusual, where 90% would be ordinary."""
    if not (value and isinstance(seen, NumberProfile)):
        return False
    return seen.is_ordinary(100 * value) and not seen.is_ordinary(value)
