"""Settings for points and for the scorecard."""

from typing import Literal

from obligor.base.settings.option import Options, option

POINTS = "Points"

Trend = Literal["auto", "ascending", "descending", "peak", "valley"]


class BinSettings(Options):
    """One column's bins in the scorecard."""

    cuts: tuple[float, ...] | None = None
    trend: Trend = "auto"


class ScorecardSettings(Options):
    """The points scale, and bins set by hand."""

    base_points: float = option(600, "Points at the base odds.", group=POINTS, metavar="N")
    base_odds: float = option(
        50, "Good loans for each bad one at the base points.", group=POINTS, metavar="N", gt=0
    )
    pdo: float = option(20, "Points that double the odds.", group=POINTS, metavar="N", gt=0)
    bins: dict[str, BinSettings] = option(
        {}, "For each scorecard column, its cuts and its trend.", group=None
    )
