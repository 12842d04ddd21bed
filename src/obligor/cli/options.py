"""Flags made from the settings' declarations, so that each option is written once."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from obligor.base.settings.option import Options

Command = TypeVar("Command", bound=Callable[..., None])


def with_settings(kind: type[Options]) -> Callable[[Command], Command]:
    """Give a command that takes ``**options`` one flag for each setting of ``kind``.

    Values arrive as typed, or as None. The settings class checks them, as it does for Python.
    """

    def decorate(command: Any) -> Any:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        flags = [
            _flag(name, field)
            for name, field in kind.model_fields.items()
            if _extra(field, "group")
        ]
        command.__signature__ = signature.replace(parameters=[*own, *flags])
        command.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
        return command

    return decorate


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    typed: Any = str | None
    if field.annotation is bool:
        typed = bool | None
    elif get_origin(field.annotation) in (tuple, dict):
        typed = list[str] | None
    choices = _choices(field.annotation)
    # A long list of choices would squeeze the help text of every option in its group.
    listed = len("|".join(choices)) > 28
    one_of = f" One of: {', '.join(choices)}." if listed else ""
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{field.description}{one_of}{_default(field)}",
        metavar=_extra(field, "metavar") or ("NAME" if listed else "|".join(choices)) or None,
        rich_help_panel=_extra(field, "group"),
        show_default=False,
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[typed, option]
    )


def _extra(field: FieldInfo, key: str) -> Any:
    return field.json_schema_extra.get(key) if isinstance(field.json_schema_extra, dict) else None


def _choices(annotation: Any) -> list[str]:
    literals = [each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal]
    return [str(choice) for literal in literals for choice in get_args(literal)]


def _default(field: FieldInfo) -> str:
    if field.is_required() or field.default is False or field.default in (None, (), {}, ""):
        return ""
    shown = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    return f" Default: {shown}."
