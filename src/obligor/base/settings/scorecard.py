"""Settings for points and for the scorecard."""

import hashlib
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from obligor.base.settings.option import Options, option

POINTS = "Points"
SCORECARD = "Scorecard"

MAX_COLUMNS, MIN_BIN_SHARE = 20, 0.05
MAX_CUTS = 100

Trend = Literal["auto", "ascending", "descending", "peak", "valley"]


class BinSettings(Options):
    """One column's bins in the scorecard: ``cuts`` for a number, ``groups`` for a category.

    ``fitted`` holds a digest of each part that a run wrote. Such a part was learnt on all the
    training loans, so it must not reach the folds: it counts only once it has been edited.

    >>> written = BinSettings(cuts=(10, 20), trend="peak").marked_fitted({"cuts", "trend"})
    >>> written.by_hand() is None
    True
    >>> written.model_copy(update={"trend": "valley"}).by_hand()
    BinSettings(cuts=None, groups=None, trend='valley', fitted=None)
    """

    cuts: tuple[float, ...] | None = Field(default=None, max_length=MAX_CUTS)
    groups: tuple[tuple[str, ...], ...] | None = Field(default=None, max_length=MAX_CUTS)
    trend: Trend = "auto"
    fitted: str | None = None

    @model_validator(mode="after")
    def _check_bins(self) -> Self:
        if any(low >= high for low, high in pairwise(self.cuts or ())):
            raise ValueError("each cut must be above the one before it")
        levels = [level for group in self.groups or () for level in group]
        if len(set(levels)) < len(levels) or () in (self.groups or ()):
            raise ValueError("each group needs a level, and no level may be in two")
        return self

    def marked_fitted(self, parts: set[str]) -> Self:
        """Return these settings with ``parts`` marked as a run's own."""
        digests = [self._digest(part) for part in self._parts() if part in parts]
        return self.model_copy(update={"fitted": " ".join(digests) or None})

    def by_hand(self) -> "BinSettings | None":
        """Return the parts that the user wrote or edited, or None if there are none."""
        edited = {
            part: setting
            for part, setting in self._parts().items()
            if self._digest(part) not in (self.fitted or "")
        }
        return BinSettings(**edited) if edited else None

    def _parts(self) -> dict[str, Any]:
        return self.model_dump(exclude={"fitted"}, exclude_none=True)

    def _digest(self, part: str) -> str:
        return hashlib.sha256(self.model_dump_json(include={part}).encode()).hexdigest()[:8]


class ScorecardSettings(Options):
    """The points scale, the size of the card, and bins set by hand."""

    base_points: float = option(600, "Points at the base odds.", group=POINTS, metavar="N")
    base_odds: float = option(
        50, "Good loans for each bad one at the base points.", group=POINTS, metavar="N", gt=0
    )
    pdo: float = option(20, "Points that double the odds.", group=POINTS, metavar="N", gt=0)
    max_columns: int = option(
        MAX_COLUMNS,
        "The most columns in the scorecard.",
        group=SCORECARD,
        metavar="N",
        ge=1,
        le=100,
    )
    min_bin_share: float = option(
        MIN_BIN_SHARE,
        "The least share of the loans in a scorecard's bin, but for rare adverse events.",
        group=SCORECARD,
        metavar="SHARE",
        ge=0,
        le=0.5,
    )
    bins: dict[str, BinSettings] = option(
        {}, "For each scorecard column, its cuts or groups, and its trend.", group=None
    )
