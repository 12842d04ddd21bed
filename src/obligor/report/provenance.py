"""The section that says what a report was made from."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from obligor.base.exhibits import Section, Table

MADE_FROM = "made_from"


@dataclass(frozen=True)
class Input:
    """A tape or a model, with the SHA-256 hash of its file."""

    role: str
    name: str
    sha256: str | None


@dataclass(frozen=True)
class Provenance:
    """The version, the inputs, and the settings that differ from the defaults."""

    version: str
    inputs: list[Input]
    settings: dict[str, Any]


def provenance_section(made: Provenance) -> Section:
    """List all that is needed to repeat the run."""
    rows = [(each.role, each.name, each.sha256) for each in made.inputs]
    inputs = pl.DataFrame(rows, schema=["role", "name", "SHA-256"], orient="row")
    settings = "; ".join(f"{name} = {_shown(value)}" for name, value in made.settings.items())
    return Section(
        "Made from",
        [
            f"obligor {made.version}, with "
            + (
                f"these settings and otherwise the defaults: {settings}."
                if settings
                else "the defaults."
            ),
            Table(MADE_FROM, "Tapes and model", inputs),
        ],
    )


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if not isinstance(value, dict):
        return str(value)
    if any(isinstance(item, dict) for item in value.values()):
        return "(in results.json)"
    return ", ".join(f"{name}: {_shown(item)}" for name, item in value.items())
