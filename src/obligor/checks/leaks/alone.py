"""Columns that give the outcome away by themselves."""

from collections.abc import Iterator

import numpy as np

from obligor.checks.findings import Finding, leak, note
from obligor.checks.leaks.bins import Bins
from obligor.checks.leaks.case import Case

STRONG_AUC = 0.78

# Honest columns reach about 0.92 where risk rises steadily, and a little more where it jumps
# about, as it does with a small-business loan's term.
_STEADY_LIMIT, _ANY_LIMIT = 0.955, 0.975
_SURELY_ABOVE = 0.92
# Honest blanks, such as a debt ratio that was never worked out, reach about 0.8.
_BLANK_LIMIT = 0.84
_LONE_LIMIT, _LONE_GAP, _FEWEST_OTHERS = 0.9, 0.15, 4
_MOST_STATUSES = 20


def giveaways(case: Case) -> Iterator[Finding]:
    """Find restatements of the outcome, large pure regions and impossible AUCs."""
    yield from _giveaways(case, case.suspects)


def numeric_giveaways(case: Case) -> Iterator[Finding]:
    """Do the same for the numeric columns alone."""
    yield from _giveaways(case, case.numbers(case.suspects))


def _giveaways(case: Case, names: list[str]) -> Iterator[Finding]:
    for name in names:
        bins, regions = case.bins(name), case.regions(name)
        if _restates(bins):
            yield leak("restates-target", name, "Each of its values goes with one outcome only.")
        elif regions and regions[0].decisive:
            yield leak("pure-region", name, regions[0].describe(case.subject(name)))
        elif _too_strong(bins):
            yield leak("too-strong", name, f"Alone it has an AUC of {bins.auc:.3f}.")
        elif bins.at_least(bins.blank_auc) >= _BLANK_LIMIT:
            yield leak("too-strong", name, f"Its blanks alone have an AUC of {bins.blank_auc:.3f}.")


def lone_peaks(case: Case) -> Iterator[Finding]:
    """Find very strong columns that nothing else comes near.

    Where honest data predicts this well, as company accounts do, several columns do.
    """
    names = sorted(case.suspects, key=lambda name: -case.bins(name).steady_auc)
    areas = np.array([*(case.bins(name).steady_auc for name in names), 0.5])
    peaks = int((areas >= _LONE_LIMIT - 0.03).sum())
    if not peaks or areas[0] < _LONE_LIMIT or areas[peaks - 1] - areas[peaks] < _LONE_GAP:
        return
    compared = len(names) - peaks >= (1 if case.leaks else _FEWEST_OTHERS)
    if compared and case.bins(names[0]).at_least(areas[0]) >= _LONE_LIMIT - 0.02:
        for name, area in zip(names[:peaks], areas, strict=False):
            yield leak(
                "too-strong",
                name,
                f"Alone it has an AUC of {area:.3f}, where the best ordinary column, "
                f"{names[peaks]!r}, has {areas[peaks]:.3f}.",
            )


def remarks(case: Case) -> Iterator[Finding]:
    """Note the columns that stand out without being convicted, strongest first."""
    for name in sorted(case.suspects, key=lambda name: -case.bins(name).auc):
        bins = case.bins(name)
        if bins.auc >= STRONG_AUC and bins.at_least(bins.auc) >= STRONG_AUC - 0.08:
            yield note(
                "strong",
                name,
                f"Alone it has an AUC of {bins.auc:.3f}, which an honest column can. Make sure "
                "that it was known at the decision.",
            )
        elif regions := case.regions(name):
            yield note("small-pure-region", name, regions[0].describe(case.subject(name)))


def _restates(bins: Bins) -> bool:
    used = bins.counts.any(axis=0)
    statuses = used.sum() <= _MOST_STATUSES and bool(bins.single[used].all())
    return statuses and not bins.counts.min(axis=0).any() and bins.auc > 0.9


def _too_strong(bins: Bins) -> bool:
    beyond = bins.steady_auc >= _STEADY_LIMIT or bins.auc >= _ANY_LIMIT
    return beyond and bins.at_least(bins.auc) >= _SURELY_ABOVE
