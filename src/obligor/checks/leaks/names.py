"""What a column's name suggests. It counts only beside evidence from the data."""

from functools import lru_cache
from itertools import pairwise
from typing import Literal

from obligor.loans.vocabulary import mentions, terms

Hint = Literal["default", "progress", "payments", "servicing"]


@lru_cache(maxsize=4096)
def name_hint(name: str) -> Hint | None:
    """Say whether a name speaks of a default's aftermath, or of a running loan.

    ``progress`` can only be this loan's, such as the term that remains. ``payments`` and
    ``servicing``, such as arrears, may be those of the borrower's other debts.

    >>> list(map(name_hint, ["ChgOffPrinGr", "plazo_restante", "dpd", "chargeoff_within_12_mths"]))
    ['default', 'progress', 'servicing', None]
    """
    if names_the_past(name):
        return None
    if mentions(name, "after_default"):
        # A loan is written off once, so a number of write-offs is the borrower's record.
        return "servicing" if mentions(name, "count") else "default"
    if mentions(name, "progress"):
        return "progress"
    if mentions(name, "payments"):
        # Payments that were missed, late or not made are arrears.
        return "servicing" if mentions(name, "arrears", "not") else "payments"
    return "servicing" if mentions(name, "servicing") else None


def names_the_past(name: str) -> bool:
    """Say whether a name places its column before the decision, as "prior" and "12 mths" do."""
    return mentions(name, "earlier") or any(
        "digits" in number.concepts and (unit.text in "my" or unit.concepts & {"months", "years"})
        for number, unit in pairwise(terms(name))
    )
