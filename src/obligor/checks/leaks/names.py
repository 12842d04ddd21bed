"""What a column's name suggests. It counts only beside evidence from the data."""

from typing import Literal

from obligor.checks.columns import mentions

_AFTER_DEFAULT = (
    r"recover(y|ies|ed)|(charge[ds]?|chg|write|written|wrt) ?offs?|settle(d|ment)|foreclos\w+"
    r"|repossess\w+|late fees?|collection (fees?|costs?)|(net|gross|actual|principal) loss(es)?"
    r"|default (amount|balance|reason)|(amount|balance) at default"
    r"|mod|modif(ied|ication)|restructur\w+|reschedul\w+|forbearance|workout"
)
_PAYMENTS = r"outstanding|repaid|paid|received|collected|rec|pymnt"
_SERVICING = (
    r"dpd|past due|arrears|overdue|days (late|delinquent)|delinquency status|collections?"
    r"|current(?! (ratio|assets?|liabilit\w+))|latest|last|updated|refreshed"
)
# Words that place a column before the decision, as in "chargeoff_within_12_mths".
_BEFORE = (
    r"prior|prev(ious)?|before|hist(ory|orical)?|bureau|within|since|ever|other|orig\w*"
    r"|at application|expected|\d+ ?(m|mo|mths?|months?|y|yrs?|years?)"
)


def name_hint(name: str) -> Literal["default", "payments", "servicing"] | None:
    """Say whether a name speaks of what follows a default, of payments, or of other servicing.

    >>> [name_hint(name) for name in ("ChgOffPrinGr", "current_dpd", "chargeoff_within_12_mths")]
    ['default', 'servicing', None]
    """
    if mentions(name, _BEFORE):
        return None
    if mentions(name, _AFTER_DEFAULT):
        return "default"
    if mentions(name, _PAYMENTS):
        return "payments"
    return "servicing" if mentions(name, _SERVICING) else None
