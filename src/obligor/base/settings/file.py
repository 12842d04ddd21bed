"""Reading and writing the settings file, and validating settings."""

import hashlib
import tomllib
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import tomli_w
from pydantic import ValidationError

from obligor.base.errors import InputError, suggestion
from obligor.base.progress import notice
from obligor.base.settings import TrainingSettings
from obligor.base.settings.option import Options

FORMAT_VERSION = 2
MAX_BYTES = 4_000_000

# Version 1 wrote out every default. These are obligor's assumptions, not the user's figures.
_VERSION_1_ASSUMPTIONS = {
    "lgd": 0.9,
    "balance_at_default": 0.7,
    "prepayment": 0.15,
    "funding_cost": 0.0,
    "assumed_rate": 0.15,
    "assumed_term": 36,
}

Settings = TypeVar("Settings", bound=Options)


def resolve(
    kind: type[Settings], options: Mapping[str, Any], config: str | Path | None = None
) -> Settings:
    """Check ``options``, laid over the settings file ``config`` if there is one."""
    values = {key: value for key, value in options.items() if value is not None}
    if config is not None:
        # A training run's file also serves the jobs that need only some of its keys.
        unused = TrainingSettings.model_fields.keys() - kind.model_fields.keys()
        saved = _read(Path(config))
        values = {key: value for key, value in saved.items() if key not in unused} | values
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        place = "" if name.split(".")[0] in options or config is None else f" in {config}"
        if problem["type"] == "extra_forbidden":
            advice = suggestion(name, kind.model_fields) if "." not in name else "Remove it."
            raise InputError(f"There is no setting {name!r}{place}. {advice}") from None
        reason = problem["msg"].removeprefix("Value error, ")
        subject = f"The setting {name!r}{place} cannot be {problem['input']!r:.80}" if name else ""
        raise InputError(f"{subject}: {reason}." if name else f"{reason}.") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check --config.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes: too large for a settings file.")
    try:
        saved = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. Correct it.") from None
    version = saved.pop("format_version", FORMAT_VERSION)
    if version == 1:
        return {
            key: value for key, value in saved.items() if _VERSION_1_ASSUMPTIONS.get(key) != value
        }
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version!r}, and this obligor reads up to version "
            f"{FORMAT_VERSION}. Upgrade obligor."
        )
    return saved


def to_toml(settings: Options) -> str:
    """Write the settings that were given or worked out, so that ``--config`` repeats the run."""
    values = _without_none(settings.model_dump(mode="json", exclude_unset=True))
    return _with_checksum(tomli_w.dumps({"format_version": FORMAT_VERSION, **values}))


def _with_checksum(text: str) -> str:
    checksum = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"# Written by obligor ({checksum}). Once edited, a run keeps a copy of it.\n{text}"


def keep_edited_copy(path: Path, folder: Path) -> None:
    """Copy a settings file into ``folder`` under a free name, unless it is as a run wrote it."""
    if not path.is_file():
        return
    text = path.read_text(encoding="utf-8", errors="replace")
    if text == _with_checksum(text.partition("\n")[2]):
        return
    copies = (path.with_suffix(f".edited-{number}.toml") for number in count(1))
    content = path.read_bytes()
    copy = next(each for each in copies if not each.exists() or each.read_bytes() == content)
    (folder / copy.name).write_bytes(content)
    notice(f"{path} is replaced by this run's settings. Your version is kept as {copy.name}.")


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if value is not None
    }
