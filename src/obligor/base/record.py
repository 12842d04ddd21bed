"""The base of everything that is saved in a model file."""

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
)


class Record(BaseModel):
    """Immutable data that is valid JSON: no unknown keys, no NaN and no infinity."""

    # Schemas are built on first use, so that a command pays only for the records it touches.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _store(content: bytes, info: SerializationInfo) -> str | bytes:
    if info.context is None:
        return content
    members = info.context["members"]
    # Pydantic may serialise a field twice as it tries the types of a union.
    stored = (name for name, member in members.items() if member == content)
    name = next(stored, f"members/{len(members)}")
    members[name] = content
    return name


def _fetch(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str) or info.context is None:
        return value
    if value not in info.context["members"]:
        raise ValueError(f"the member {value!r} is missing")
    return info.context["members"][value]


# Bytes in another library's format. With ``context={"members": files}``, dumping moves them
# into ``files`` and leaves their name in the JSON, and validating brings them back.
Blob = Annotated[bytes, BeforeValidator(_fetch), PlainSerializer(_store)]
