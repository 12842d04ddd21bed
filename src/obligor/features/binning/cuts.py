"""Where a numeric column may be cut: near its quantiles, on numbers that read well."""

import numpy as np

from obligor.base.arrays import Floats
from obligor.stats.bands import cut_points

# Two of these bands make a bin of 5% even after the cuts are rounded.
CANDIDATE_BANDS = 33
# How far a cut may move to reach a round number: as a share of the loans on its smaller side,
# and at most as a share of a band.
_SHIFT, _MAX_SHIFT = 0.2, 1 / 3


def readable_cuts(values: Floats, bands: int = CANDIDATE_BANDS) -> tuple[float, ...]:
    """Return candidate cuts. A value that many loans share can be cut off on both sides.

    >>> readable_cuts(np.array([0.0] * 70 + [1.0] * 20 + [2.0] * 10))
    (1.0, 2.0)
    >>> readable_cuts(np.repeat([0.0104, 0.01124, 0.01381], 10))
    (0.011, 0.013)
    """
    ordered = np.sort(values[np.isfinite(values)])
    count = len(ordered)
    cuts = cut_points(ordered, bands)
    # Between neighbouring floats, a cut is one of the two.
    borders = np.union1d(*(np.searchsorted(ordered, cuts, side) for side in ("left", "right")))
    borders = borders[(borders > 0) & (borders < count)]
    shift = np.minimum(np.minimum(borders, count - borders) * _SHIFT, count / bands * _MAX_SHIFT)
    lows = ordered[borders - 1 - shift.astype(int)].tolist()
    highs = ordered[borders + shift.astype(int)].tolist()
    return tuple(sorted(set(map(_roundest, ordered[borders].tolist(), lows, highs))))


def _roundest(wanted: float, low: float, high: float) -> float:
    """Return a number of few digits, above ``low`` and at most ``high``, as ``wanted`` is."""
    for digits in range(1, 17):
        for number in (wanted, low / 2 + high / 2):
            rounded = float(f"{number:.{digits}g}")
            if low < rounded <= high:
                return rounded + 0.0
    return wanted
