"""What editors and type checkers read, derived from the settings and the public names."""

import datetime
import pkgutil
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BeforeValidator
from pydantic.fields import FieldInfo

import obligor
from obligor.base import settings
from obligor.base.settings.option import Options

KEYWORDS = """\
\"""Each group of settings as the keywords of a function. Written by ``make docs``: do not edit.\"""

# fmt: off
# ruff: noqa: E501

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict
"""


def exports() -> str:
    """Return ``__init__.pyi``."""
    lines = (
        f"from obligor.{module} import {name} as {name}\n"
        for name, module in obligor._MODULES.items()
    )
    return "# Written by `make docs`: do not edit.\n# fmt: off\n" + "".join(lines)


def keywords() -> str:
    """Return a module with a TypedDict for each settings class."""
    classes: dict[str, str] = {}
    names = [found.name for found in pkgutil.iter_modules(settings.__path__)]
    modules = [import_module(f"{settings.__name__}.{name}") for name in names if name != "keywords"]
    for module in (*modules, settings):
        for value in vars(module).values():
            if _is_settings(value):
                _declare(value, classes)
    return "\n\n".join([KEYWORDS, *classes.values()])


def _is_settings(value: Any) -> bool:
    return isinstance(value, type) and Options in value.__mro__[1:]


def _declare(kind: type[Options], classes: dict[str, str]) -> str:
    """Add a class to ``classes``, after those that it needs, and return its name."""
    name = kind.__name__.removesuffix("Settings") + "Options"
    parents = list(filter(_is_settings, kind.__bases__))
    bases = ", ".join(_declare(parent, classes) for parent in parents) or "TypedDict"
    body = ""
    for key, field in kind.model_fields.items():
        if not any(key in parent.model_fields for parent in parents):
            body += f"    {key}: {_accepted(field, classes)} | None\n"
            body += f'    """{field.description}"""\n' if field.description else ""
    classes[name] = f"class {name}({bases}, total=False):\n" + (body or "    pass\n")
    return name


def _accepted(field: FieldInfo, classes: dict[str, str]) -> str:
    lenient = any(isinstance(each, BeforeValidator) for each in field.metadata)
    if lenient and field.json_schema_extra["metavar"] == "FILE":
        return "Any"  # a table, a list of them, or a mapping of names to them
    if not (lenient and get_origin(field.annotation) is tuple):
        return _spelt(field.annotation, classes)
    item = _spelt(get_args(field.annotation)[0], classes)
    # A value of a column may be a number or a bool, as in bad=2.
    item += " | float" if field.json_schema_extra["metavar"] == "VALUE" else ""
    return f"{item} | Sequence[{item}]"


def _spelt(hint: Any, classes: dict[str, str]) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _spelt(arguments[0], classes)
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    parts = [_spelt(each, classes) for each in arguments if each not in (NoneType, ...)]
    if origin in (Union, UnionType):
        return " | ".join(parts)
    if origin is dict:
        return f"Mapping[{', '.join(parts)}]"
    if origin is tuple:
        return f"Sequence[{' | '.join(dict.fromkeys(parts))}]"
    if _is_settings(hint):
        return _declare(hint, classes)
    return "datetime.date | str" if hint is datetime.date else hint.__name__
