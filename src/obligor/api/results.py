"""What the results of all jobs share: a summary, JSON, a report, and a folder to hold them."""

import html
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from obligor.base.errors import InputError
from obligor.base.exhibits import Document, exhibits_in
from obligor.base.outputs import check_folder, protect_inputs, staged_folder, to_json
from obligor.base.progress import stage
from obligor.report.provenance import Provenance, provenance_section
from obligor.report.text import first_screen

# A ``results.json`` that does not name its command is known by a key that only that one writes.
_COMMAND_BY_KEY = {
    "champion": "train",
    "alarms": "monitor",
    "comparisons": "validate",
    "claims": "study",
}


def saved_results(folder: Path) -> dict[str, Any]:
    """Return what the folder's ``results.json`` holds, or nothing if it cannot be read."""
    try:
        return dict(json.loads((folder / "results.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def written_by(folder: Path) -> str | None:
    """Return the command whose outputs are in ``folder``, if any."""
    saved = saved_results(folder)
    commands = [saved.get("command"), *map(_COMMAND_BY_KEY.get, saved)]
    if (folder / "model.obligor").exists() and (folder / "report.html").exists():
        commands.append("train")
    return next(filter(None, commands), None)


def protect_tables(outputs: Iterable[Path]) -> None:
    """Refuse to replace a CSV file that no earlier run wrote, since it may be the user's tape."""
    for path in outputs:
        if path.suffix == ".csv" and path.exists():
            raise InputError(f"This run would replace {path}. Move it, or choose another --out.")


@dataclass(frozen=True, repr=False)
class Result:
    """A finished job. In a notebook it shows its report."""

    COMMAND: ClassVar[str]
    # The files that ``save`` writes, and whether each table and chart is saved beside them.
    FILES: ClassVar[tuple[str, ...]] = ("report.html", "results.json")
    SAVES_EXHIBITS: ClassVar[bool] = False

    provenance: Provenance | None = field(default=None, kw_only=True)

    def summary(self) -> str:
        """Return the report's first screen, for the terminal."""
        return first_screen(self.document())

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds, beside the command's name."""
        raise NotImplementedError

    def document(self) -> Document:
        """Return the report, as sections of tables and charts."""
        raise NotImplementedError

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The frame behind each table and chart of the report, by name."""
        return {part.name: part.frame for part in exhibits_in(self.document().sections)}

    @classmethod
    def check_out(cls, out: str | Path | None, inputs: Iterable[object]) -> None:
        """Refuse, before any work, a folder that cannot be written or whose files would be lost."""
        if out is None:
            return
        folder, command = Path(out), written_by(Path(out))
        check_folder(folder)
        protect_inputs([folder / name for name in cls.FILES], inputs)
        if command not in (None, cls.COMMAND):
            raise InputError(
                f"{folder} holds the report of 'obligor {command}', which this run would replace. "
                f"Choose another --out, such as {folder / cls.COMMAND}."
            )
        if command is None:
            protect_tables(folder / name for name in cls.FILES)

    def save(self, out: str | Path) -> None:
        """Write every output into the folder ``out``: all of them, or none."""
        self.check_out(out, ())
        with stage("Writing the report"), staged_folder(Path(out)) as folder:
            self._write(folder, Path(out))

    def _write(self, folder: Path, out: Path) -> None:
        """Write the outputs into ``folder``, from which they will move to ``out``."""
        from obligor.report.page import write_report

        write_report(self._whole_report(), folder, exhibits=self.SAVES_EXHIBITS)
        made_from = self.provenance and asdict(self.provenance)
        results = to_json({"command": self.COMMAND, **self.to_dict(), "made_from": made_from})
        (folder / "results.json").write_text(results + "\n", encoding="utf-8")

    def _whole_report(self) -> Document:
        document = self.document()
        made_from = [provenance_section(self.provenance)] if self.provenance else []
        return replace(document, sections=[*document.sections, *made_from])

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from obligor.report.page import render

        # A frame keeps the report's styles apart from the notebook's.
        page = html.escape(render(self._whole_report(), address="about:srcdoc"))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'
