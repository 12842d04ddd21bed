"""How far one distribution has moved from another."""

import numpy as np
from numpy.typing import ArrayLike

# The trade's habits for a shift worth a look and one worth acting on. They are not tests.
PSI_WATCH, PSI_ALERT = 0.10, 0.25


def psi(reference: ArrayLike, current: ArrayLike) -> float:
    """Return the population stability index of two sets of counts over the same bins.

    A bin that is empty in both is ignored. If one is empty in either, 0.5 is added to every count.

    >>> round(psi([50, 30, 20], [60, 40, 0]), 6)
    0.777477
    """
    return float(psi_terms(reference, current).sum())


def psi_terms(reference: ArrayLike, current: ArrayLike) -> np.ndarray:
    """Return each bin's part of :func:`psi`."""
    counts = np.array([reference, current], float)
    used, terms = counts.any(axis=0), np.zeros(counts.shape[1])
    counts = counts[:, used]
    if not counts.all():
        counts += 0.5
    before, after = counts / counts.sum(axis=1, keepdims=True)
    terms[used] = (after - before) * np.log(after / before)
    return terms
