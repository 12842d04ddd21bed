"""Charts with two axes: lines, points, bars, boxes and heat maps."""

import math
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from obligor.base.arrays import Array
from obligor.base.exhibits import Chart
from obligor.report.charts.style import INK, MAX_LABEL, MAX_NAME, MUTED, levels, series_of, short
from obligor.report.formats import column_format, printed
from obligor.stats.bands import BLANK, OTHER

MAX_TICKS = 13
MAX_PRINTED_CELLS = 260
# Beyond this many points a cloud is stored as a picture, to keep the page small.
MAX_VECTOR_POINTS = 300


def line(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Draw ``y`` against ``x``, with a band from ``low`` to ``high``."""
    for label, colour, series in series_of(chart, frame):
        marker = "o" if series.height <= 24 else None
        for (style,), rows in series.group_by(_line_style(chart), maintain_order=True):
            x, y = _along(chart, frame, rows), _numbers(rows, chart.y)
            look = {"marker": "o" if style == "none" else marker, "ms": 3, "lw": 1.6, "ls": style}
            axes.plot(x, y, color=colour, label=label, **look)
            if chart.low and chart.high:
                low, high = _numbers(rows, chart.low), _numbers(rows, chart.high)
                if style == "none":
                    axes.vlines(x, low, high, colour, lw=1)
                else:
                    axes.fill_between(x, low, high, color=colour, alpha=0.14, linewidth=0)
    _finish(axes, chart, frame)


def _line_style(chart: Chart) -> pl.Expr:
    """A bin of blanks or of rare levels is on no scale, so no line leads to it."""
    style = pl.col(chart.style) if chart.style else pl.lit("solid")
    off_scale = pl.col(chart.x).cast(pl.String).is_in([BLANK, OTHER])
    return pl.when(off_scale).then(pl.lit("none")).otherwise(style).alias("_style")


def scatter(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Draw points, with whiskers."""
    many = frame.height > MAX_VECTOR_POINTS
    for label, colour, rows in series_of(chart, frame):
        x, y = _along(chart, frame, rows), _numbers(rows, chart.y)
        size, alpha = (2, 0.45) if many else (4.5, 1)
        axes.plot(
            x, y, "o", color=colour, label=label, ms=size, alpha=alpha, mew=0, rasterized=many
        )
        if chart.low and chart.high:
            axes.vlines(x, _numbers(rows, chart.low), _numbers(rows, chart.high), colour, lw=1)
    _finish(axes, chart, frame)


def bar(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Draw bars, vertical or horizontal, with each series side by side."""
    horizontal = chart.kind == "barh"
    bars, whiskers = (axes.barh, axes.hlines) if horizontal else (axes.bar, axes.vlines)
    for label, colour, rows, places, width in _side_by_side(chart, frame):
        bars(places, _numbers(rows, chart.y), width, color=colour, label=label, linewidth=0)
        if chart.low and chart.high:
            whiskers(places, _numbers(rows, chart.low), _numbers(rows, chart.high), INK, lw=0.9)
    _finish_labelled(axes, chart, frame, horizontal=horizontal)


def dots(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Draw a point and its interval on a row for each label."""
    for label, colour, rows, places, _ in _side_by_side(chart, frame):
        axes.plot(_numbers(rows, chart.y), places, "o", color=colour, label=label, ms=5)
        if chart.low and chart.high:
            axes.hlines(places, _numbers(rows, chart.low), _numbers(rows, chart.high), colour)
    _finish_labelled(axes, chart, frame, horizontal=True)


def box(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Draw quartile boxes around the median ``y``."""
    for label, colour, rows, places, width in _side_by_side(chart, frame):
        first, third = _numbers(rows, "q1"), _numbers(rows, "q3")
        if chart.low and chart.high:
            axes.vlines(places, _numbers(rows, chart.low), _numbers(rows, chart.high), colour, lw=1)
        axes.bar(places, third - first, width * 0.8, first, color=colour, alpha=0.6, label=label)
        axes.hlines(_numbers(rows, chart.y), places - width * 0.4, places + width * 0.4, INK)
    axes.use_sticky_edges = False
    _finish_labelled(axes, chart, frame, horizontal=False)


def heatmap(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Shade a grid by ``value``, and print the cells of a small one."""
    columns, rows = levels(frame, chart.x), levels(frame, chart.y)
    across, down = _places(frame, chart.x, columns), _places(frame, chart.y or "", rows)
    values = _numbers(frame, chart.value)
    grid = np.full((len(rows), len(columns)), np.nan)
    grid[down, across] = values
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=np.inf), finite.max(initial=-np.inf)
    diverging = low < -0.1 * high < 0
    vmin, vmax = chart.limits or (
        (-max(high, -low), max(high, -low)) if diverging else (None, None)
    )
    palette = "RdBu_r" if diverging else "Blues"
    image = axes.imshow(grid, palette, aspect="auto", interpolation="none", vmin=vmin, vmax=vmax)
    _label_ticks(axes.xaxis, columns, limit=40)
    _label_ticks(axes.yaxis, rows, limit=40, room=_room(chart))
    axes.spines[:].set_visible(False)
    if grid.size > MAX_PRINTED_CELLS:
        axes.figure.colorbar(
            image, ax=axes, shrink=0.8, extend="max" if chart.limits else "neither"
        )
        return
    cells = frame[chart.text or chart.value or ""]
    shades, spec = image.to_rgba(values), column_format(cells, chart.formats.get(cells.name))
    for x, y, cell, shade, value in zip(across, down, cells, shades, values, strict=True):
        ink = "white" if np.isfinite(value) and shade[:3].mean() < 0.55 else INK
        text = "" if cell is None else printed(cell, spec)
        axes.text(x, y, text, ha="center", va="center", color=ink, size=8)


def _side_by_side(chart: Chart, frame: pl.DataFrame) -> list[tuple[Any, ...]]:
    """Give each series its places within the labels' slots, and its width."""
    labels, series = levels(frame, chart.x), list(series_of(chart, frame))
    shared = frame.height > len(labels)
    width = 0.8 / len(series) if shared else 0.72
    offsets = (np.arange(len(series)) - (len(series) - 1) / 2) * width * shared
    return [
        (label, colour, rows, _places(rows, chart.x, labels) + offset, width)
        for (label, colour, rows), offset in zip(series, offsets, strict=True)
    ]


def _numbers(frame: pl.DataFrame, column: str | None) -> Array:
    return frame[column or ""].cast(pl.Float64).to_numpy()


def _places(frame: pl.DataFrame, column: str, labels: list[Any]) -> Array:
    place = {label: position for position, label in enumerate(labels)}
    return np.array([place[label] for label in frame[column]])


def _along(chart: Chart, frame: pl.DataFrame, rows: pl.DataFrame) -> Array:
    if frame[chart.x].dtype.is_numeric() or frame[chart.x].dtype.is_temporal():
        return rows[chart.x].to_numpy()
    return _places(rows, chart.x, levels(frame, chart.x))


def _finish(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    kind = frame[chart.x].dtype
    if kind.is_temporal():
        locator = AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    elif kind.is_numeric():
        _number_ticks(axes.xaxis, chart.formats.get(chart.x), whole=kind.is_integer())
    else:
        _label_ticks(axes.xaxis, levels(frame, chart.x), chart.formats.get(chart.x))
    _number_ticks(axes.yaxis, chart.formats.get(chart.y or ""))
    axes.grid(axis="y")
    if chart.diagonal:
        corner = min(axes.get_xlim()[0], axes.get_ylim()[0])
        axes.axline((max(corner, 0),) * 2, slope=1, color=MUTED, lw=0.8, ls=":")
    _mark(axes, chart)


def _finish_labelled(axes: Axes, chart: Chart, frame: pl.DataFrame, *, horizontal: bool) -> None:
    labels, values = (axes.yaxis, axes.xaxis) if horizontal else (axes.xaxis, axes.yaxis)
    names = levels(frame, chart.x)
    _label_ticks(
        labels, names, chart.formats.get(chart.x), len(names) if horizontal else 30, _room(chart)
    )
    _number_ticks(values, chart.formats.get(chart.y or ""))
    values.grid()
    if horizontal:
        axes.set_ylim(len(names) - 0.4, -0.6)
    _mark(axes, chart)


def _mark(axes: Axes, chart: Chart) -> None:
    for position, (label, x) in enumerate(chart.marks.items()):
        axes.axvline(x, color=MUTED, lw=0.9, ls="--")
        on_the_right = x > sum(axes.get_xlim()) / 2
        axes.text(
            x,
            0.99 - 0.08 * position,
            f" {short(label)} ",
            transform=axes.get_xaxis_transform(),
            ha="right" if on_the_right else "left",
            va="top",
            color=MUTED,
            size=8,
        )


def has_long_rows(chart: Chart) -> bool:
    """Tell whether the names of a chart's rows need the page's whole width."""
    rows = {"barh": chart.x, "dots": chart.x, "heatmap": chart.y}.get(chart.kind)
    names = levels(chart.frame, rows)
    return chart.panel is None and any(len(str(name)) > MAX_LABEL for name in names)


def _room(chart: Chart) -> int:
    return MAX_NAME if has_long_rows(chart) else MAX_LABEL


def _number_ticks(axis: Axis, spec: str | None, *, whole: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: format(value + 0.0, spec or ",.10g")))


def _label_ticks(
    axis: Axis,
    labels: list[Any],
    spec: str | None = None,
    limit: int = MAX_TICKS,
    room: int = MAX_LABEL,
) -> None:
    step = math.ceil(len(labels) / limit)
    texts = [
        short(printed(label, spec or ",.4g") if isinstance(label, float) else label, room)
        for label in labels[::step]
    ]
    axes = axis.axes
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    crowded = axis is axes.xaxis and len(texts) * (max(map(len, texts)) + 1) > 12.5 * inches
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(range(0, len(labels), step), texts, **(slant if crowded else {}))
