"""Settings for further tables about the same loans or borrowers."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from obligor.base.settings.option import Names, Options, TapeSource, option

RELATED = "Related tables"


def _by_name(tables: Any) -> Any:
    """Name each table: a file after its stem, and a frame by its position."""
    if isinstance(tables, Mapping):
        return tables
    named = {}
    for number, table in enumerate(tables if isinstance(tables, list | tuple) else [tables], 1):
        name = "history"
        if isinstance(table, str | os.PathLike):
            name = re.sub(r"\W+", "_", Path(table).absolute().name.split(".")[0]) or name
        named[f"{name}_{number}" if name in named else name] = table
    return named


class RelatedSettings(Options):
    """The related tables of a tape."""

    related: Annotated[dict[str, TapeSource], BeforeValidator(_by_name)] = option(
        {}, "A further table about the same loans or borrowers.", group=RELATED, metavar="FILE"
    )


class JoinSettings(RelatedSettings):
    """The related tables of a training tape, and how they join it."""

    on: Names = option(
        (),
        "The column that joins a related table, or TAPE_COL=TABLE_COL.",
        group=RELATED,
        metavar="COL",
    )
