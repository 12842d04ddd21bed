"""How a setting is declared. One declaration serves Python, the command line and the file."""

import datetime
import inspect
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    field_validator,
)

Function = TypeVar("Function", bound=Callable[..., Any])

_DATE_LAYOUTS = {
    "ymd": ("%Y %m %d", "%Y %b %d"),
    "dmy": ("%d %m %Y", "%d %b %Y", "%d %B %Y"),
    "mdy": ("%m %d %Y", "%b %d %Y", "%B %d %Y"),
}


class Options(BaseModel):
    """A set of settings."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @field_validator("as_of", "test_from", mode="wrap", check_fields=False)
    @classmethod
    def _read_date(cls, given: Any, as_iso: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return as_iso(given)
        except ValidationError:
            return _as_date(str(given), info.data.get("date_order"))


def _as_date(text: str, order: str | None) -> datetime.date:
    """Read a date that has one meaning, or one in the ``order`` given."""
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text.strip())
    text, readings = " ".join(re.findall(r"\d+|[^\W\d]+", text)), {}
    for own, layouts in _DATE_LAYOUTS.items():
        for layout in layouts:
            with suppress(ValueError):
                readings[own] = datetime.datetime.strptime(text, layout).date()
    dates = {readings[order]} if order in readings else set(readings.values())
    if len(dates) != 1:
        doubt = "the day and the month could be either way round, so " * bool(dates)
        raise ValueError(f"{doubt}write a date as YYYY-MM-DD")
    return dates.pop()


def option(default: Any, help: str, *, group: str | None, metavar: str = "", **limits: Any) -> Any:
    """Declare a setting. ``group`` heads it in ``--help``; with None it has no flag."""
    return Field(
        default, description=help, json_schema_extra={"group": group, "metavar": metavar}, **limits
    )


def lists_options(function: Function) -> Function:
    """Spell out ``**options: Unpack[...]`` in the signature that ``help`` and notebooks show."""
    signature = inspect.signature(function)
    *own, options = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, options.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in get_args(options.annotation)[0].__annotations__.items()
        if name not in signature.parameters
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *keywords])
    return function


def _as_names(value: Any) -> Any:
    values = value if isinstance(value, list | tuple | set) else [value]
    return [str(item).lower() if isinstance(item, bool) else item for item in values]


def _split_commas(value: Any) -> Any:
    return [
        part.strip() if isinstance(part, str) else part
        for item in _as_names(value)
        for part in (item.split(",") if isinstance(item, str) else [item])
    ]


def _as_pairs(value: Any) -> Any:
    if not isinstance(value, str | list | tuple):
        return value
    pairs = [str(item).rpartition("=") for item in _as_names(value)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("write it as NAME=VALUE")
    return {name: item for name, _, item in pairs}


def _as_path(source: Any) -> str | None:
    return str(Path(source).absolute()) if isinstance(source, str | os.PathLike) else None


# One value or several: ``keep="age"``, ``keep=["age", "sex"]`` or a repeated flag.
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
# Marks a tuple that may also be typed as ``a,b``.
COMMAS = BeforeValidator(_split_commas)
# Marks a dictionary that may also be typed as repeated ``NAME=VALUE``.
PAIRS = BeforeValidator(_as_pairs)
# A second tape. Only a path can be written to the settings file; a frame is left out.
TapeSource = Annotated[Any, PlainSerializer(_as_path)]
