"""Leaks that one column shows: by how well it predicts, by its pure regions and by its name."""

from collections.abc import Iterator

from obligor.checks.findings import Finding, doubt, leak, note
from obligor.checks.leaks import thresholds as th
from obligor.checks.leaks.bins import Bins, min_odds_ratio
from obligor.checks.leaks.names import Hint, distress_levels, name_hint, names_the_past
from obligor.checks.leaks.search import LeakSearch
from obligor.loans.vocabulary import mentions

_NAMED = "Its name suggests a later event"


def single_column_leaks(search: LeakSearch, *, numbers_only: bool = False) -> Iterator[Finding]:
    """Find restatements of the outcome, large pure regions and impossible AUCs."""
    for name in search.numeric if numbers_only else search.candidates:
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
    """Doubt very strong columns that are far ahead of all the others.

    Where honest data predicts this well, as company accounts do, several columns do.
    """
    names = [name for name in search.candidates if name not in search.doubtful]
    names.sort(key=lambda name: -search.bins(name).monotonic_auc)
    areas = [search.bins(name).monotonic_auc for name in names]
    count = sum(area >= th.OUTLIER_AUC - 0.03 for area in areas)
    if not 0 < count < len(names) or areas[count - 1] - areas[count] < th.OUTLIER_GAP:
        return
    if (
        areas[0] >= th.OUTLIER_AUC
        and search.bins(names[0]).lower_bound(areas[0]) >= th.OUTLIER_AUC - 0.02
    ):
        for name, area in zip(names[:count], areas, strict=False):
            if not names_the_past(name) or mentions(name, "servicing"):
                yield doubt(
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
    statuses = bins.used.sum() <= th.MAX_OUTCOME_LEVELS and bool(bins.single[bins.used].all())
    return statuses and not bins.counts.min(axis=0).any() and bins.auc > 0.9


def _too_strong(bins: Bins) -> bool:
    beyond = bins.monotonic_auc >= th.LEAK_MONOTONIC_AUC or bins.auc >= th.LEAK_AUC
    return beyond and bins.lower_bound(bins.auc) >= th.LEAK_AUC_LOWER_BOUND


def named_leaks(search: LeakSearch, *, mid_life: bool) -> Iterator[Finding]:
    """Weigh each column's name with evidence that would not be enough alone."""
    # Only a leak of the same kind shows that the tape follows its loans' balances and payments.
    related = [name for name in search.leaks if name_hint(name) in ("progress", "payments")]
    for name in search.candidates:
        hint = name_hint(name)
        if mid_life and hint != "default":
            hint = None
        if finding := _own_evidence(search, name, hint):
            yield finding
        elif not mid_life and (evidence := _level_evidence(search, name)):
            yield doubt(name, evidence)
        elif hint and related and (evidence := _weak_evidence(search.bins(name), hint)):
            yield doubt(name, f"{_NAMED}, as does that of the leak {related[0]!r}. {evidence}")


def _own_evidence(search: LeakSearch, name: str, hint: Hint | None) -> Finding | None:
    bins, regions = search.bins(name), search.regions(name)
    for region in regions:
        evidence = region.describe(search.subject(name))
        only_defaults = region.risky and region.shape == "unusual"
        # Honest arrears reach certain default in their tail, and a long record of payments none.
        if hint and (only_defaults or hint == "default" or (region.risky and hint != "servicing")):
            return leak("suspicious-name", name, f"{_NAMED}. {evidence}")
        if only_defaults and not region.goods:
            return doubt(name, evidence)
    if hint and bins.lower_bound(bins.auc) >= th.NAMED_AUC[hint]:
        evidence = f"{_NAMED}, and alone it has an AUC of {bins.auc:.3f}."
        if hint in ("servicing", "distress"):
            return doubt(name, evidence)
        return leak("suspicious-name", name, evidence)
    if hint in ("default", "distress") and bins.odds_ratio >= th.NAMED_ODDS_RATIO:
        evidence = f"{_NAMED}. {_how_often_set(bins)}"
        # A flag or a count may be a bureau's record of the same event.
        certain = hint == "default" and bins.are_amounts
        return leak("suspicious-name", name, evidence) if certain else doubt(name, evidence)
    return None


def _level_evidence(search: LeakSearch, name: str) -> str | None:
    """Describe the levels that are named for a loan in trouble, if defaults have them far more."""
    bins = search.bins(name)
    if not 0 < search.level_count(name) <= th.MAX_NAMED_LEVELS:
        return None
    places = distress_levels(name, bins.levels)
    named, totals = bins.counts[:, places].sum(axis=1), bins.counts.sum(axis=1)
    goods, defaults = named / totals
    if defaults <= goods or min_odds_ratio(named, totals) < th.NAMED_ODDS_RATIO:
        return None
    levels = " or ".join(bins.levels[place] for place in places[:3])
    return (
        f"A level such as {levels} suggests a later event. Such levels hold {defaults:.1%} of "
        f"defaults and {goods:.1%} of good loans."
    )


def _weak_evidence(bins: Bins, hint: Hint) -> str | None:
    if hint == "default" and bins.odds_ratio >= th.RELATED_ODDS_RATIO:
        return _how_often_set(bins)
    if bins.lower_bound(bins.auc) >= th.RELATED_AUC[hint]:
        return f"Alone it has an AUC of {bins.auc:.3f}."
    return None


def _how_often_set(bins: Bins) -> str:
    goods, defaults = 1 - bins.counts[:, bins.usual] / bins.counts.sum(axis=1)
    usual = bins.value(bins.usual)
    return f"It is other than {usual} on {defaults:.1%} of defaults and {goods:.1%} of good loans."
