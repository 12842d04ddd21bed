"""Leaks that one column shows: by how well it predicts, by its pure regions and by its name."""

from collections.abc import Iterator

import numpy as np

from obligor.checks.columns import filled
from obligor.checks.findings import Finding, leak, note
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.bins import Bins
from obligor.checks.leaks.names import name_hint
from obligor.checks.leaks.search import LeakSearch

_NAMED = "Its name suggests a later event"


def single_column_leaks(search: LeakSearch) -> Iterator[Finding]:
    """Find restatements of the outcome, large pure regions and impossible AUCs."""
    yield from _single_column_leaks(search, search.candidates)


def numeric_leaks(search: LeakSearch) -> Iterator[Finding]:
    """Do the same for the numeric columns alone."""
    yield from _single_column_leaks(search, search.numbers(search.candidates))


def _single_column_leaks(search: LeakSearch, names: list[str]) -> Iterator[Finding]:
    for name in names:
        bins, regions = search.bins(name), search.regions(name)
        if _restates(bins):
            yield leak("restates-target", name, "Each of its values goes with one outcome only.")
        elif regions and regions[0].decisive:
            yield leak("pure-region", name, regions[0].describe(search.subject(name)))
        elif _too_strong(bins):
            yield leak("too-strong", name, f"Alone it has an AUC of {bins.auc:.3f}.")
        elif bins.lower_bound(bins.blank_auc) >= th.LEAK_BLANK_AUC:
            yield leak("too-strong", name, f"Its blanks alone have an AUC of {bins.blank_auc:.3f}.")


def outliers(search: LeakSearch) -> Iterator[Finding]:
    """Find very strong columns that are far ahead of all the others.

    Where honest data predicts this well, as company accounts do, several columns do.
    """
    names = sorted(search.candidates, key=lambda name: -search.bins(name).monotonic_auc)
    areas = np.array([*(search.bins(name).monotonic_auc for name in names), 0.5])
    count = int((areas >= th.OUTLIER_AUC - 0.03).sum())
    if not count or areas[0] < th.OUTLIER_AUC or areas[count - 1] - areas[count] < th.OUTLIER_GAP:
        return
    compared = len(names) - count >= (1 if search.leaks else th.OUTLIER_MIN_OTHERS)
    if compared and search.bins(names[0]).lower_bound(areas[0]) >= th.OUTLIER_AUC - 0.02:
        for name, area in zip(names[:count], areas, strict=False):
            yield leak(
                "too-strong",
                name,
                f"Alone it has an AUC of {area:.3f}, where the best ordinary column, "
                f"{names[count]!r}, has {areas[count]:.3f}.",
            )


def strong_columns(search: LeakSearch) -> Iterator[Finding]:
    """Note the columns that stand out but are not leaks, strongest first."""
    for name in sorted(search.candidates, key=lambda name: -search.bins(name).auc):
        bins = search.bins(name)
        if bins.auc >= th.STRONG_AUC and bins.lower_bound(bins.auc) >= th.STRONG_AUC - 0.08:
            yield note(
                "strong",
                name,
                f"Alone it has an AUC of {bins.auc:.3f}, which an honest column can. Make sure "
                "that it was known at the decision.",
            )
        elif regions := search.regions(name):
            yield note("small-pure-region", name, regions[0].describe(search.subject(name)))


def _restates(bins: Bins) -> bool:
    used = bins.counts.any(axis=0)
    statuses = used.sum() <= th.MAX_OUTCOME_LEVELS and bool(bins.single[used].all())
    return statuses and not bins.counts.min(axis=0).any() and bins.auc > 0.9


def _too_strong(bins: Bins) -> bool:
    beyond = bins.monotonic_auc >= th.LEAK_MONOTONIC_AUC or bins.auc >= th.LEAK_AUC
    return beyond and bins.lower_bound(bins.auc) >= th.LEAK_AUC_LOWER_BOUND


def named_leaks(search: LeakSearch, *, mid_life: bool) -> Iterator[Finding]:
    """Weigh small pure regions, names, and whether the tape holds servicing data at all."""
    serviced = bool(search.leaks)
    for name in search.candidates:
        bins, hint = search.bins(name), name_hint(name)
        if mid_life and hint != "default":
            hint = None
        regions = [region for region in search.regions(name) if region.risky]
        only_defaults = [region for region in regions if region.shape == "unusual"]
        if only_defaults and (serviced or hint):
            context = _NAMED if hint else "The tape has other leaks"
            yield leak(
                "pure-region", name, f"{only_defaults[0].describe(search.subject(name))} {context}."
            )
        elif regions and hint and (hint != "servicing" or (serviced and regions[0].share >= 0.15)):
            evidence = regions[0].describe(search.subject(name))
            yield leak("suspicious-name", name, f"{_NAMED}. {evidence}")
        elif hint and bins.lower_bound(bins.auc) >= th.NAMED_AUC[hint][serviced]:
            evidence = f"{_NAMED}, and alone it has an AUC of {bins.auc:.3f}."
            yield leak("suspicious-name", name, evidence)


def penalties(search: LeakSearch) -> Iterator[Finding]:
    """Find amounts such as late fees: nearly always zero, but far less often for defaults.

    Honest arrears look the same, so the tape's other columns must be as weak as an application's,
    and either the tape has leaks or the column's name speaks of a default.
    """
    if any(search.bins(name).auc >= th.APPLICATION_AUC for name in search.candidates):
        return
    context = "The tape has other leaks" if search.leaks else _NAMED
    for name in search.numbers(search.candidates):
        if not search.leaks and name_hint(name) != "default":
            continue
        values = search.values[name]
        charged = np.abs(values) > 0
        goods, defaults = (int(part.sum()) for part in np.split(charged, [search.goods]))
        if goods > th.PENALTY_GOOD_SHARE * search.goods or np.isnan(values).mean() > 0.1:
            continue
        cells = np.array([defaults, search.goods - goods, goods, search.defaults - defaults]) + 0.5
        odds = cells[0] * cells[1] / (cells[2] * cells[3])
        least_odds = odds / np.exp(2 * np.sqrt(np.sum(1 / cells)))
        if (
            least_odds >= th.PENALTY_ODDS_RATIO
            and len(np.unique(filled(values))) >= th.PENALTY_MIN_VALUES
        ):
            yield leak(
                "penalty",
                name,
                f"It is other than zero on {defaults / search.defaults:.1%} of defaults and "
                f"{goods / search.goods:.1%} of good loans. {context}.",
            )
