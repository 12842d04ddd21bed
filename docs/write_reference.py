"""Write every derived file: reference.md, and the types that editors read."""

from pathlib import Path
from typing import Any

import typer.main
from write_types import exports, keywords

from obligor.base.settings import TrainingSettings
from obligor.cli.commands import app

OPENING = """\
# Command reference

Written by `make docs`. Each command is also a Python function of the same name (`models` is
`obligor.list_models`), and each flag is a keyword and a key of the settings file, with `_` for `-`.
The keywords are typed, so an editor completes them and mypy checks them.
A flag shown with `...` may be repeated.

Data goes to standard output and progress to standard error. The exit status is 0 on success, 2 for
bad input, 130 after Ctrl-C, and 1 when `monitor` finds what `--fail-on` names. In Python, bad
input raises `obligor.InputError`.
"""


def reference() -> str:
    """Return the page. A flag that several commands share is described once."""
    parts, groups = [OPENING], {}
    for name, command in typer.main.get_command(app).commands.items():
        usage, shared = [f"obligor {name}"], {}
        for parameter in command.params:
            if group := parameter.rich_help_panel:
                shared.setdefault(group, []).append(parameter.opts[0])
                groups.setdefault(group, {}).setdefault(_spelt(parameter), parameter.help)
            else:
                usage.append(_spelt(parameter) if parameter.required else f"[{_spelt(parameter)}]")
        parts.append(f"## {name}\n\n```text\n{' '.join(usage)}\n```\n\n{command.help}\n")
        listed = [f"- {group}: `{'`, `'.join(flags)}`\n" for group, flags in shared.items()]
        parts += ["".join(listed)] if listed else []
    parts.append("## Options\n")
    parts += [_table(group, "Flag", flags) for group, flags in groups.items()]
    tables = {
        name: field.description
        for name, field in TrainingSettings.model_fields.items()
        if not field.json_schema_extra["group"]
    }
    parts.append(_table("Only in the settings file and in Python", "Key", tables))
    return "\n".join(parts)


def _spelt(parameter: Any) -> str:
    words = [
        word for word in (parameter.opts[0], parameter.metavar) if word and word != parameter.name
    ]
    return " ".join(words) + ("..." if parameter.multiple or parameter.nargs < 0 else "")


def _table(title: str, kind: str, rows: dict[str, str]) -> str:
    lines = [
        f"`{name}` \0 {text}".replace("|", "\\|").replace("\0", "|") for name, text in rows.items()
    ]
    return f"### {title}\n\n| {kind} | Meaning |\n|---|---|\n" + "".join(
        f"| {line} |\n" for line in lines
    )


DERIVED = {
    "src/obligor/__init__.pyi": exports,
    "src/obligor/base/settings/keywords.py": keywords,
    "docs/reference.md": reference,
}

if __name__ == "__main__":
    for name, text in DERIVED.items():
        (Path(__file__).parents[1] / name).write_text(text(), encoding="utf-8")
