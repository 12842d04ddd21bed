"""Charts with no axes: donuts, grids of names, word clouds and flow diagrams."""

import math
import textwrap
from itertools import pairwise

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from obligor.base.exhibits import Chart
from obligor.report.charts.style import COLOURS, MUTED, colours, levels, series_of, short

TILES_ACROSS = 4
MAX_WORDS = 60


def donut(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Draw each label's share of the whole."""
    sizes = frame[chart.y or ""].to_numpy()
    axes.pie(
        sizes,
        labels=[
            f"{short(label)}\n{size / sizes.sum():.1%}"
            for label, size in zip(frame[chart.x], sizes, strict=True)
        ],
        colors=colours(frame[chart.x].to_list()),
        wedgeprops={"width": 0.4, "edgecolor": "white"},
        startangle=90,
        counterclock=False,
    )


def tiles(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Lay the labels out in reading order, shaded by series."""
    for label, shade, rows in series_of(chart, frame.with_row_index("_tile")):
        for order, (place, name) in enumerate(rows.select("_tile", chart.x).iter_rows()):
            down, across = divmod(place, TILES_ACROSS)
            tile = Rectangle((across, down), 0.98, 0.9, color=to_rgba(shade, 0.28), linewidth=0)
            axes.add_patch(tile).set_label(None if order else label)
            axes.text(across + 0.49, down + 0.47, short(name), ha="center", va="center", size=7.5)
    axes.set(xlim=(0, TILES_ACROSS), ylim=(math.ceil(frame.height / TILES_ACROSS), 0))
    axes.set_axis_off()


def words(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Place the words along a spiral from the centre, largest first, where each one fits."""
    largest = frame.sort(chart.y or "", descending=True, maintain_order=True).head(MAX_WORDS)
    counts = largest[chart.y or ""].to_numpy()
    width, height = (72 * dots / axes.figure.dpi for dots in (axes.bbox.width, axes.bbox.height))
    turns = np.linspace(0, 60 * np.pi, 4000)
    spiral = np.column_stack([width * np.cos(turns), height * np.sin(turns)]) * turns[:, None]
    spiral /= 2 * turns[-1]
    taken = np.empty((0, 4))
    for position, (word, count) in enumerate(zip(largest[chart.x], counts, strict=True)):
        size = 7 + 19 * math.sqrt(count / counts[0])
        half = np.array([0.32 * size * len(short(word)) + 1, 0.55 * size])
        overlaps = (np.abs(spiral[:, None] - taken[:, :2]) < half + taken[:, 2:]).all(axis=2)
        free = ~overlaps.any(axis=1) & (np.abs(spiral) + half < (width / 2, height / 2)).all(axis=1)
        if free.any():
            x, y = spiral[free.argmax()]
            taken = np.vstack([taken, [x, y, *half]])
            ink = COLOURS[position % 5]
            axes.text(x, y, short(word), size=size, color=ink, ha="center", va="center")
    axes.set(xlim=(-width / 2, width / 2), ylim=(-height / 2, height / 2))
    axes.set_axis_off()


def flow(axes: Axes, chart: Chart, frame: pl.DataFrame) -> None:
    """Draw stages from top to bottom, each box joined to those of the next stage."""
    stages = flow_stages(chart, frame)
    frame_style = {"boxstyle": "round,pad=0.45", "fc": "#e9f0f9", "ec": COLOURS[0], "lw": 0.8}
    boxes = [
        [
            axes.text(
                (place + 0.5) / len(labels),
                depth,
                textwrap.fill(label, 62 // len(labels)),
                ha="center",
                va="center",
                size=8,
                bbox=frame_style,
            )
            for place, label in enumerate(labels)
        ]
        for depth, labels in enumerate(stages)
    ]
    for above, below in pairwise(boxes):
        for start, end in ((start, end) for start in above for end in below):
            arrow = {"arrowstyle": "-|>", "color": MUTED, "lw": 0.8, "shrinkA": 5, "shrinkB": 5}
            axes.annotate("", (0.5, 1), (0.5, 0), xycoords=end, textcoords=start, arrowprops=arrow)
    axes.set(xlim=(0, 1), ylim=(len(stages) - 0.5, -0.5))
    axes.set_axis_off()


def flow_stages(chart: Chart, frame: pl.DataFrame) -> list[list[str]]:
    """Group a flow's boxes into its stages."""
    if chart.y is None:
        return [[label] for label in frame[chart.x]]
    return [
        frame.filter(frame[chart.y] == stage)[chart.x].to_list() for stage in levels(frame, chart.y)
    ]
