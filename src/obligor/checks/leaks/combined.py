"""Signs too weak to convict a column alone, which do so together."""

from collections.abc import Iterator

from obligor.checks.findings import Finding, leak
from obligor.checks.leaks.case import Case
from obligor.checks.leaks.names import name_hint

# The AUC that bears out a name, on a tape without other leaks and on one with them. Arrears and
# payments are honest, and strong, on a tape made for behavioural scoring.
_BEARS_OUT = {"default": (0.65, 0.52), "servicing": (0.88, 0.72)}


def combined_signs(case: Case) -> Iterator[Finding]:
    """Weigh small pure regions, names, and whether the tape holds servicing data at all."""
    serviced = bool(case.leaks)
    for name in case.suspects:
        bins, hint = case.bins(name), name_hint(name)
        regions = [region for region in case.regions(name) if region.risky]
        only_defaults = [region for region in regions if region.shape == "unusual"]
        if only_defaults and (serviced or hint):
            context = "Its name suggests a later event." if hint else "The tape has other leaks."
            yield leak("pure-region", name, f"{only_defaults[0].describe()} {context}")
        elif regions and (hint == "default" or (hint and serviced)):
            yield leak("suspicious-name", name, regions[0].describe())
        elif hint and bins.at_least(bins.auc) >= _BEARS_OUT[hint][serviced]:
            evidence = (
                f"Its name suggests a later event, and alone it has an AUC of {bins.auc:.3f}."
            )
            yield leak("suspicious-name", name, evidence)
