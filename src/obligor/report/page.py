"""From a document to one HTML file that needs no network."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from obligor.base.exhibits import Chart, Document, Section, Table, exhibits_in
from obligor.base.frames import write_table
from obligor.base.version import __version__
from obligor.report.formats import printed
from obligor.report.tables import MAX_ROWS, blocks

_UNBROKEN = r"(?<![\w-])--[a-z][a-z-]{1,24}|\d{4}-\d\d-\d\d"


def render(
    document: Document, draw: Callable[[Chart], Any] | None = None, *, address: str = ""
) -> str:
    """Return the document as a page, with its charts inline.

    ``address`` is the page's own, where a bare ``#anchor`` would lead elsewhere.
    """
    template = templates().get_template("report.html")
    return template.render(
        document=document, draw=draw or _draw, address=address, version=__version__
    )


def write_report(document: Document, folder: Path, *, exhibits: bool = False) -> None:
    """Write ``report.html``; with ``exhibits`` also ``tables/*.csv`` and ``figures/*.svg``."""

    def draw_and_save(chart: Chart) -> Any:
        drawing = _draw(chart)
        (folder / "figures" / f"{chart.name}.svg").write_text(drawing.svg, encoding="utf-8")
        return drawing

    if exhibits:
        (folder / "tables").mkdir(exist_ok=True)
        (folder / "figures").mkdir(exist_ok=True)
        # A chart's data is saved too, unless a table of the same name holds it.
        shown = sorted(exhibits_in(document.sections), key=lambda part: isinstance(part, Table))
        for name, frame in {part.name: part.frame for part in shown}.items():
            write_table(frame, folder / "tables" / f"{name}.csv")
    page = render(document, draw_and_save if exhibits else None)
    (folder / "report.html").write_text(page, encoding="utf-8")


@cache
def templates() -> Environment:
    """Return the page templates, with escaping on."""
    environment = Environment(
        loader=PackageLoader("obligor.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(blocks=blocks, prose=_prose, printed=printed, runs=_runs)
    environment.globals.update(max_rows=MAX_ROWS)
    return environment


def _draw(chart: Chart) -> Any:
    from obligor.report.charts.svg import draw

    return draw(chart)


def _prose(text: str) -> Markup:
    """Escape a text, and keep each option and date in it from breaking at its hyphens."""
    return Markup(re.sub(_UNBROKEN, r"<code>\g<0></code>", str(escape(text))))


def _runs(parts: Sequence[str | Table | Chart | Section]) -> list[tuple[str, list[Any]]]:
    """Group neighbouring parts of one kind, so that charts can stand side by side."""
    filled = (part for part in parts if not isinstance(part, Table | Chart) or part.frame.height)
    return [(kind.__name__, list(run)) for kind, run in groupby(filled, type)]
