"""From a chart's description to SVG."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from obligor.base.exhibits import Chart
from obligor.report.charts import diagrams, plots
from obligor.report.charts.style import MAX_NAME, STYLE, levels, short
from obligor.report.formats import heading

# Inches: a chart fills half the page's width, or all of it. Printed, 9 pt becomes about 7 pt.
HALF, FULL = 4.4, 9.0

_PAINTERS: dict[str, Callable[[Axes, Chart, pl.DataFrame], None]] = {
    "line": plots.line,
    "scatter": plots.scatter,
    "bar": plots.bar,
    "barh": plots.bar,
    "dots": plots.dots,
    "box": plots.box,
    "heatmap": plots.heatmap,
    "donut": diagrams.donut,
    "tiles": diagrams.tiles,
    "words": diagrams.words,
    "flow": diagrams.flow,
}
_HORIZONTAL = ("barh", "dots")
_MAX_STACKED = 4


@dataclass(frozen=True)
class Drawing:
    """A chart as an ``<svg>`` element, and whether it needs the page's whole width.

    ``narrow`` is a chart of a few panels drawn again for a phone, one above another.
    """

    svg: str
    wide: bool
    narrow: str = ""


def draw(chart: Chart) -> Drawing:
    """Draw a chart. The same chart always gives the same text."""
    panels = [chart.frame]
    if chart.panel is not None:
        panels = chart.frame.partition_by(chart.panel, maintain_order=True)
    across, width, panel_height = _layout(chart, panels)
    svg = _svg(chart, panels, across, width, panel_height)
    if chart.kind != "line" or not 1 < len(panels) <= _MAX_STACKED:
        return Drawing(svg, width == FULL)
    return Drawing(svg, True, _svg(chart, panels, 1, HALF, panel_height))


def _svg(
    chart: Chart, panels: list[pl.DataFrame], across: int, width: float, panel_height: float
) -> str:
    down = math.ceil(len(panels) / across)
    style: dict[Any, Any] = STYLE | {"svg.hashsalt": f"{chart.name} {across}"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        # The browser supplies the glyphs, so one that Matplotlib's font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        layout = ConstrainedLayoutEngine()
        figure = Figure((width, down * panel_height + 0.45), dpi=72, layout=layout)
        FigureCanvasSVG(figure)
        for position, frame in enumerate(panels):
            first = figure.axes[0] if chart.shared_scale and position else None
            axes = figure.add_subplot(down, across, position + 1, sharex=first, sharey=first)
            _PAINTERS[chart.kind](axes, chart, frame)
            if chart.panel is not None:
                title = " ".join(
                    short(word, MAX_NAME) for word in str(frame[chart.panel][0]).split()
                )
                axes.set_title(textwrap.fill(title, int(11 * width / across)))
            _name_axes(
                axes, chart, bottom=position + across >= len(panels), left=position % across == 0
            )
        _add_legend(figure, width)
        # A figure that still has its layout engine would be drawn twice.
        layout.execute(figure)
        figure.set_layout_engine(None)
        text = io.StringIO()
        figure.savefig(
            text,
            format="svg",
            dpi=150,
            metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
        )
    element = text.getvalue()[text.getvalue().index("<svg") :]
    # Every chart numbers its groups from 1, and a page may not hold an id twice.
    return re.sub(r'<g id="[^"]*"', "<g", element)


def _layout(chart: Chart, panels: list[pl.DataFrame]) -> tuple[int, float, float]:
    """Return the panels in a row, the figure's width, and a panel's height."""
    labels = max(len(levels(frame, chart.x)) for frame in panels)
    bars = max(frame.height for frame in panels)
    broad = (
        chart.kind == "tiles"
        or plots.has_long_rows(chart)
        or (chart.kind == "heatmap" and 8 < labels <= 40)
        or (chart.kind == "bar" and bars > 24 and chart.series is not None and labels < 20)
    )
    max_across = (
        1
        if broad
        else 2
        if chart.kind in (*_HORIZONTAL, "words", "heatmap") or len(panels) == 4
        else 4
    )
    across = math.ceil(len(panels) / math.ceil(len(panels) / max_across))
    height = 2.6 if across < 3 else 1.9
    if chart.kind in _HORIZONTAL:
        height = 0.6 + max(0.24 * labels, 0.11 * bars)
    elif chart.kind == "heatmap" and (rows := len(levels(panels[0], chart.y))) <= 40:
        height = 1.1 + 0.28 * rows
    elif chart.kind == "tiles":
        height = 0.26 * math.ceil(bars / diagrams.TILES_ACROSS)
    elif chart.kind == "flow":
        height = 0.68 * len(diagrams.flow_stages(chart, panels[0]))
    return across, FULL if broad or len(panels) > 1 else HALF, height


def _name_axes(axes: Axes, chart: Chart, *, bottom: bool, left: bool) -> None:
    by_default = chart.kind in ("line", "scatter")
    x_name = heading(chart.x) if chart.x_label is None and by_default else chart.x_label
    y_name = chart.y_label
    if y_name is None and chart.y and chart.kind not in ("heatmap", "donut"):
        y_name = heading(chart.y)
    across, upward = (y_name, x_name) if chart.kind in _HORIZONTAL else (x_name, y_name)
    axes.set(xlabel=across if bottom else None, ylabel=upward if left else None)


def _add_legend(figure: Figure, width: float) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    if entries:
        across = max(1, int(width * 12.5 / (max(map(len, entries)) + 6)))
        figure.legend(
            entries.values(), entries, loc="outside upper left", ncols=across, handlelength=1.4
        )
        figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(entries) / across))
