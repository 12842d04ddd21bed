"""Two columns whose ratio or difference gives the outcome away, such as paid over lent."""

from collections.abc import Iterator

import numpy as np

from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.bins import Bins, number_bins
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.pair_search import combine, guilty_first, measurements, promising_pairs
from obligor.checks.leaks.regions import find_regions

_MOST_EXAMINED = 80
# Honest ratios reach an AUC of about 0.9. On a tape with other leaks, less is asked of two
# columns that are equal for one outcome, as a default's last payment equals its instalment.
_LIMIT, _LIMIT_IF_MATCHED, _MARGIN = 0.935, 0.85, 0.065


def telling_pairs(case: Case) -> Iterator[Finding]:
    """Find such pairs, and blame the one that was worked out from the other."""
    examined = 0
    for first, second, operation in promising_pairs(case, measurements(case)):
        if first in case.leaks or second in case.leaks:
            continue
        if (examined := examined + 1) > _MOST_EXAMINED:
            return
        combined = combine(case.values[first], case.values[second], operation)
        alone = max(case.bins(first).auc, case.bins(second).auc)
        matched = bool(case.leaks) and _equal_by_outcome(case, first, second)
        limit = _LIMIT_IF_MATCHED if matched else _LIMIT
        if not _evidence(number_bins(combined, case.goods), alone, limit, ""):
            continue
        first, second = guilty_first(case, first, second)
        # Worded with the guilty column first, which only turns the same evidence round.
        combined = combine(case.values[first], case.values[second], operation)
        subject = f"This column {operation} {second!r}"
        bins = number_bins(combined, case.goods)
        evidence = _evidence(bins, alone, limit, subject) or _strength(bins, alone, subject)
        yield leak("telling-pair", first, evidence)


def _equal_by_outcome(case: Case, first: str, second: str) -> bool:
    """Say whether two amounts are equal to the cent for one outcome and seldom for the other."""
    equal = (case.values[first] == case.values[second]) & (case.values[first] != 0)
    seldom, often = sorted(part.mean() for part in np.split(equal, [case.goods]))
    return bool(often >= max(0.35, 4 * seldom))


def _evidence(bins: Bins, alone: float, limit: float, subject: str) -> str | None:
    gains = bins.auc >= alone + min(0.08, (1 - alone) / 2)
    if gains and bins.auc >= limit and bins.at_least(bins.auc) >= limit - _MARGIN:
        return _strength(bins, alone, subject)
    for region in find_regions(bins):
        if region.decisive and region.share >= (0.5 if region.risky else 0.3):
            return region.describe(subject)
    return None


def _strength(bins: Bins, alone: float, subject: str) -> str:
    return f"{subject} has an AUC of {bins.auc:.3f}, while neither has more than {alone:.3f} alone."
