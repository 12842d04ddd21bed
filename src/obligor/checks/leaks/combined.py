"""Signs too weak to convict a column alone, which do so together."""

from collections.abc import Iterator

import numpy as np

from obligor.checks.columns import filled
from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.names import name_hint

# The AUC that bears out a name, on a tape without other leaks and on one with them. Arrears and
# payments are honest, and strong, on a tape made for behavioural scoring.
_BEARS_OUT = {"default": (0.65, 0.52), "payments": (0.8, 0.65), "servicing": (0.88, 0.72)}
_NAMED = "Its name suggests a later event"
_APPLICATION_AUC = 0.75
_PENALTY_SHARE, _PENALTY_ODDS, _PENALTY_VALUES = 0.1, 3.5, 15


def combined_signs(case: Case, *, mid_life: bool) -> Iterator[Finding]:
    """Weigh small pure regions, names, and whether the tape holds servicing data at all."""
    serviced = bool(case.leaks)
    for name in case.suspects:
        bins, hint = case.bins(name), name_hint(name)
        if mid_life and hint != "default":
            hint = None
        regions = [region for region in case.regions(name) if region.risky]
        only_defaults = [region for region in regions if region.shape == "unusual"]
        if only_defaults and (serviced or hint):
            context = _NAMED if hint else "The tape has other leaks"
            yield leak(
                "pure-region", name, f"{only_defaults[0].describe(case.subject(name))} {context}."
            )
        elif regions and hint and (hint != "servicing" or (serviced and regions[0].share >= 0.15)):
            evidence = regions[0].describe(case.subject(name))
            yield leak("suspicious-name", name, f"{_NAMED}. {evidence}")
        elif hint and bins.at_least(bins.auc) >= _BEARS_OUT[hint][serviced]:
            evidence = f"{_NAMED}, and alone it has an AUC of {bins.auc:.3f}."
            yield leak("suspicious-name", name, evidence)


def penalties(case: Case) -> Iterator[Finding]:
    """Find amounts such as late fees: nearly always zero, but far less often for defaults.

    Honest arrears look the same, so the tape's other columns must be as weak as an application's,
    and either the tape has leaks or the column's name speaks of a default.
    """
    if any(case.bins(name).auc >= _APPLICATION_AUC for name in case.suspects):
        return
    context = "The tape has other leaks" if case.leaks else _NAMED
    for name in case.numbers(case.suspects):
        if not case.leaks and name_hint(name) != "default":
            continue
        values = case.values[name]
        charged = np.abs(values) > 0
        goods, defaults = (int(part.sum()) for part in np.split(charged, [case.goods]))
        if goods > _PENALTY_SHARE * case.goods or np.isnan(values).mean() > 0.1:
            continue
        cells = np.array([defaults, case.goods - goods, goods, case.defaults - defaults]) + 0.5
        odds = cells[0] * cells[1] / (cells[2] * cells[3])
        least_odds = odds / np.exp(2 * np.sqrt(np.sum(1 / cells)))
        if least_odds >= _PENALTY_ODDS and len(np.unique(filled(values))) >= _PENALTY_VALUES:
            yield leak(
                "penalty",
                name,
                f"It is other than zero on {defaults / case.defaults:.1%} of defaults and "
                f"{goods / case.goods:.1%} of good loans. {context}.",
            )
