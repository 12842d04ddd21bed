"""What a column's name suggests. It counts only beside evidence from the data."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from obligor.loans.vocabulary import consists_of, mentions, terms

Hint = Literal["default", "distress", "progress", "payments", "servicing"]

_STAGE = "distress_alone servicing? arrears? loan? qualifier? amount? date? digits?"


@lru_cache(maxsize=4096)
def name_hint(name: str) -> Hint | None:
    """Say whether a name speaks of a default's aftermath, or of a running loan.

    ``distress`` is what the lender writes about a loan in trouble, such as a provision.
    ``progress`` can only be this loan's, such as the term that remains. ``payments`` and
    ``servicing``, such as arrears, may be those of the borrower's other debts.

    >>> list(map(name_hint, ["ChgOffPrinGr", "plazo_restante", "dpd", "chargeoff_within_12_mths"]))
    ['default', 'progress', 'servicing', None]
    """
    if names_the_past(name):
        return None
    # A loan is written off once, so a number of write-offs is the borrower's record.
    if mentions(name, "after_default") and not mentions(name, "count"):
        return "default"
    if mentions(name, "distress") or consists_of(name, _STAGE):
        return "distress"
    if mentions(name, "after_default"):
        return "servicing"
    if mentions(name, "progress"):
        return "progress"
    if mentions(name, "payments"):
        # Payments that were missed, late or not made are arrears.
        return "servicing" if mentions(name, "arrears", "not") else "payments"
    return "servicing" if mentions(name, "servicing") else None


def distress_levels(name: str, levels: Sequence[str]) -> list[int]:
    """Return the places of the levels that speak of a loan in trouble, such as a workout team.

    A loan's purpose, an occupation and a bureau's record have such levels honestly.

    >>> distress_levels("team", ["Standard", "Workout"]), distress_levels("purpose", ["Legal"])
    ([1], [])
    """
    if names_the_past(name) or mentions(name, "reason", "external", "record", "bankruptcies"):
        return []
    return [
        place
        for place, level in enumerate(levels)
        if mentions(level, "after_default", "distress", "distress_level")
        and not (names_the_past(level) or mentions(level, "not"))
    ]


def names_the_past(name: str) -> bool:
    """Say whether a name places its column before the decision, as "prior" and "12 mths" do."""
    return mentions(name, "earlier") or any(
        "digits" in number.concepts and (unit.text in "my" or unit.concepts & {"months", "years"})
        for number, unit in pairwise(terms(name))
    )
