"""Where a numeric column may be cut: near its quantiles, on numbers that read well."""

import numpy as np

from obligor.base.arrays import Floats

_STEP = 1 / 25
# Risk often moves fastest in the tails, so they are cut finer.
_QUANTILES = np.array([0.01, 0.02, *np.arange(1, 25) * _STEP, 0.98, 0.99])
# How far a cut may stray to reach a round number, as a share of the loans on its smaller side.
_STRAY, _MAX_STRAY = 0.2, _STEP / 3


def readable_cuts(values: Floats) -> tuple[float, ...]:
    """Return candidate cuts. A value that many loans share can be cut off on both sides.

    >>> readable_cuts(np.array([0.0] * 70 + [1.0] * 20 + [2.0] * 10))
    (1.0, 2.0)
    >>> readable_cuts(np.repeat([0.0104, 0.01124, 0.01381], 10))
    (0.011, 0.013)
    """
    ordered = np.sort(values[np.isfinite(values)])
    count = len(ordered)
    if not count:
        return ()
    marks = ordered[(_QUANTILES * count).astype(int)]
    first, past = (np.searchsorted(ordered, marks, side) for side in ("left", "right"))
    borders = np.union1d(first, past[past - first > count * _STEP / 2])
    borders = borders[(borders > 0) & (borders < count)]
    stray = np.minimum(np.minimum(borders, count - borders) * _STRAY, count * _MAX_STRAY)
    lows = ordered[borders - 1 - stray.astype(int)].tolist()
    highs = ordered[borders + stray.astype(int)].tolist()
    return tuple(sorted(set(map(_roundest, ordered[borders].tolist(), lows, highs))))


def _roundest(wanted: float, low: float, high: float) -> float:
    """Return a number of few digits, above ``low`` and at most ``high``, as ``wanted`` is."""
    for digits in range(1, 17):
        for number in (wanted, low / 2 + high / 2):
            rounded = float(f"{number:.{digits}g}")
            if low < rounded <= high:
                return rounded + 0.0
    return wanted
