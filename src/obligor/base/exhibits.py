"""What a report is made of. Each table and chart is a frame plus how to show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import polars as pl

ChartKind = Literal[
    "line", "scatter", "bar", "barh", "dots", "heatmap", "box", "donut", "tiles", "words", "flow"
]
# Worst first. A note is a fact that is neither good nor bad.
Status = Literal["fail", "watch", "not run", "pass", "note"]


@dataclass(frozen=True)
class Table:
    """A frame to print. ``formats`` maps a column to a format spec such as ``".1%"``.

    The columns ``first`` are printed next to the rows' names, where a phone shows them.
    ``headings`` maps a column to a heading, where its name does not say enough.
    """

    name: str
    title: str
    frame: pl.DataFrame
    note: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)
    first: Sequence[str] = ()
    headings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Chart:
    """A frame to draw, in long form. ``x``, ``y`` and the rest name its columns.

    ========  ==============================================================================
    line      ``y`` against ``x`` (numbers, dates or labels); a band from ``low`` to ``high``
    scatter   points, with whiskers from ``low`` to ``high``
    bar       a bar of height ``y`` for each label ``x``, with whiskers
    barh      the same lying down, first label at the top
    dots      like ``barh``, with a point in place of each bar, for values far from zero
    heatmap   ``value`` at column ``x`` and row ``y``, printed (or ``text``) where it fits
    box       for each label ``x``: median ``y``, columns ``q1`` and ``q3``, whiskers
    donut     each label ``x``'s share of ``y``
    tiles     a grid of the labels ``x``, coloured by ``series``
    words     the words ``x``, sized by ``y``
    flow      boxes ``x`` joined by arrows in order; rows with equal ``y`` stand side by side
    ========  ==============================================================================

    ``series`` splits the rows by colour, and ``panel`` into small charts with their own axes.
    ``formats`` maps a column to a format spec, and ``marks`` a label to a vertical line's ``x``.
    The column ``style`` says how a line's rows are joined: ``solid``, ``dashed`` or ``none``.
    ``shared_scale`` gives all panels the same axes, and ``limits`` fixes a heat map's colours.
    """

    name: str
    title: str
    kind: ChartKind
    frame: pl.DataFrame
    x: str
    y: str | None = None
    series: str | None = None
    panel: str | None = None
    low: str | None = None
    high: str | None = None
    value: str | None = None
    text: str | None = None
    style: str | None = None
    shared_scale: bool = False
    limits: tuple[float, float] | None = None
    x_label: str | None = None
    y_label: str | None = None
    diagonal: bool = False
    marks: Mapping[str, float] = field(default_factory=dict)
    formats: Mapping[str, str] = field(default_factory=dict)
    note: str = ""


Exhibit = Table | Chart


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, exhibits and further sections. A folded one opens on a click."""

    title: str
    parts: Sequence["str | Exhibit | Section"]
    folded: bool = False


@dataclass(frozen=True)
class Headline:
    """One figure at the top of a report."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Check:
    """One line of a report's first screen: what was checked, how it came out, and why."""

    subject: str
    status: Status
    text: str


@dataclass(frozen=True)
class Document:
    """A whole report: cautions, the verdict, headline figures and checks, then its sections."""

    title: str
    subtitle: str
    sections: Sequence[Section]
    verdict: Sequence[str] = ()
    headlines: Sequence[Headline] = ()
    cautions: Sequence[str] = ()
    checks: Sequence[Check] = ()

    @property
    def worst_first(self) -> list[Check]:
        """The checks by status, and otherwise in their own order."""
        return sorted(self.checks, key=lambda check: get_args(Status).index(check.status))


def exhibits_in(parts: Sequence[str | Exhibit | Section]) -> list[Exhibit]:
    """List every table and chart under ``parts``, in reading order."""
    found: list[Exhibit] = []
    for part in parts:
        if isinstance(part, Section):
            found += exhibits_in(part.parts)
        elif not isinstance(part, str):
            found.append(part)
    return found
