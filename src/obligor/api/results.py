"""What the results of all jobs share: a summary, JSON, a report, and a folder to hold them."""

import html
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from obligor.base.exhibits import Document, exhibits_in
from obligor.base.outputs import check_folder, protect_inputs, staged_folder, to_json
from obligor.base.progress import stage


class Result:
    """A finished job. In a notebook it shows its report."""

    # The files that ``save`` writes, and whether each table and chart is saved beside them.
    FILES: tuple[str, ...] = ("report.html", "results.json")
    SAVES_EXHIBITS = False

    def summary(self) -> str:
        """Return a few lines for the terminal."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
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
        """Refuse, before any work, a folder that cannot be written or would lose an input."""
        if out is not None:
            check_folder(Path(out))
            protect_inputs([Path(out) / name for name in cls.FILES], inputs)

    def save(self, out: str | Path) -> None:
        """Write every output into the folder ``out``: all of them, or none."""
        with stage("Writing the report"), staged_folder(Path(out)) as folder:
            self._write(folder)

    def _write(self, folder: Path) -> None:
        from obligor.report.page import write_report

        write_report(self.document(), folder, exhibits=self.SAVES_EXHIBITS)
        (folder / "results.json").write_text(to_json(self.to_dict()) + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from obligor.report.page import render

        # A frame keeps the report's styles apart from the notebook's.
        page = html.escape(render(self.document()))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'
