"""The section that says what a report was made from."""

from dataclasses import dataclass
from typing import Any

from obligor.base.exhibits import Section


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
    inputs = [
        f"{each.role.capitalize()}: {each.name}, SHA-256 {each.sha256 or 'unknown'}"
        for each in made.inputs
    ]
    settings = "; ".join(f"{name} = {_shown(value)}" for name, value in made.settings.items())
    chosen = f"Settings that differ from the defaults: {settings or 'none'}."
    return Section("Made from", [*inputs, f"obligor {made.version}. {chosen}"])


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if not isinstance(value, dict):
        return str(value)
    if any(isinstance(item, dict) for item in value.values()):
        return "(in results.json)"
    return ", ".join(f"{name}: {_shown(item)}" for name, item in value.items())
