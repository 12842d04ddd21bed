"""The look that all charts share."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from matplotlib import colormaps

from obligor.base.exhibits import Chart

INK, MUTED, RULE = "#1d2733", "#5b6775", "#d9dee4"
# Chosen to stay distinct under the common kinds of colour blindness. Orange is kept for defaults.
COLOURS = ("#1f5fa8", "#1b8f76", "#b2478f", "#6b7280", "#56b4e9", "#c9a400", "#1d2733", "#8e7cc3")
DEFAULTS = "#d9601a"
_NAMES_OF_DEFAULTS = re.compile(r"default(s|ed|_rate)?|bad|observed([ _](default )?rate)?", re.I)
# The names of rows and panels have more room, since a related table's differ only at their ends.
MAX_NAME = 72
MAX_LABEL = 34

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "grid.color": "#eceff2",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.color": INK,
    # A tape's "$5 to $10" is text, not a formula.
    "text.parse_math": False,
    "xtick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}


def short(label: object, limit: int = MAX_LABEL) -> str:
    """Return a label that fits beside a chart, on one line."""
    text = "blank" if label is None else " ".join(str(label).split())
    text = "".join(character for character in text if character.isprintable())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def levels(frame: pl.DataFrame, column: str | None) -> list[Any]:
    """List a column's values in the order in which they first appear."""
    return [None] if column is None else frame[column].unique(maintain_order=True).to_list()


def colours(names: Sequence[Any]) -> list[Any]:
    """Give each name a colour. Defaults have their own, and many names are taken to be in order."""
    if len(names) > len(COLOURS):
        return [
            colormaps["viridis"](0.92 * place / (len(names) - 1)) for place in range(len(names))
        ]
    others = iter(COLOURS)
    return [DEFAULTS if _NAMES_OF_DEFAULTS.fullmatch(str(name)) else next(others) for name in names]


def series_of(chart: Chart, frame: pl.DataFrame) -> Iterator[tuple[str | None, Any, pl.DataFrame]]:
    """Yield each series' label, colour and rows. A series keeps its colour in every panel."""
    if chart.series is None:
        yield None, colours([chart.y])[0], frame
        return
    names = levels(chart.frame, chart.series)
    for name, colour in zip(names, colours(names), strict=True):
        rows = frame.filter(frame[chart.series].eq_missing(name))
        if rows.height:
            yield short(name), colour, rows
