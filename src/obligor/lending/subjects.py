"""Plain English for a column whose subject the vocabulary knows, in whatever language."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from obligor.loans.risk_drivers import expected_sign
from obligor.loans.vocabulary import Term, consists_of, mentions, terms

ColumnKind = Literal["number", "flag", "date", "category"]

# Each adverse event in the singular and the plural, the narrowest concept first.
_EVENTS = {
    "judgment": ("court judgment", "court judgments"),
    "lien": ("lien", "liens"),
    "public_record": ("public record", "public records"),
    "bankruptcies": ("bankruptcy", "bankruptcies"),
    "inquiries": ("credit inquiry", "credit inquiries"),
    "collection": ("debt in collection", "debts in collection"),
    "returned_payment": ("returned payment", "returned payments"),
    "repossession": ("repossession", "repossessions"),
    "adverse_entry": ("adverse credit entry", "adverse credit entries"),
    "arrears": ("late payment", "late payments"),
    "default": ("default", "defaults"),
    "adverse_event": ("default", "defaults"),
}
_DRIVERS = {
    "employment_length": "Length of employment",
    "history_length": "Length of credit history",
    "debt_ratio": "Debt burden relative to income",
    "utilisation": "Share of credit in use",
    "ltv": "Loan-to-value ratio",
    "bureau_score": "Credit bureau score",
    "debt": "Debt",
    "income": "Income",
}
# These must be all that a name says.
_OTHERS = {
    "amount loan? granted?": "Amount requested",
    "term loan? granted? months? years? weeks? days?": "Term of the loan",
    "duration loan months? years? weeks? days?": "Term of the loan",
    "instalment_count": "Number of instalments",
    "instalment amount? loan? monthly?": "Instalment",
    "rate loan? percent? basis_points?": "Interest rate",
    "residence_length months? years?": "Time at the present address",
    "savings amount? balance?": "Amount of savings",
    "down_payment amount?": "Amount of the down payment",
    "housing code?": "Housing status",
    "dependants count? number?": "Number of dependants",
    "reason loan": "Purpose of the loan",
    "purpose loan?": "Purpose of the loan",
    "revolving balance amount?": "Revolving balance",
    "verification income status?": "Verification of income",
    "open_lines count? number?": "Number of open credit lines",
    "credit_lines count? number? measure?": "Number of credit lines",
}
_UNITS = {"months": "m", "years": "y", "weeks": "w"}
# Words that leave an event's column a count of it.
_OF_A_COUNT = {*_EVENTS, *_UNITS, "digits", "days", "earlier", "servicing", "measure", "external"}


def subject_label(column: str, kind: ColumnKind = "number") -> str | None:
    """Return the words for what a column holds, or None if its name leaves doubt.

    >>> subject_label("consultas_6m"), subject_label("MthsSinceCCJ")
    ('Number of credit inquiries in the last 6 months', 'Time since the last court judgment')
    """
    expected = expected_sign(column, is_date=kind == "date", is_flag=kind == "flag")
    if expected is None:
        if kind in ("flag", "date"):
            return None
        return next((_OTHERS[words] for words in _OTHERS if consists_of(column, words)), None)
    whose = " of the co-applicant" * mentions(column, "co_applicant")
    event = next((_EVENTS[each] for each in _EVENTS if mentions(column, each)), None)
    if event is None:
        return next(_DRIVERS[each] for each in _DRIVERS if mentions(column, each)) + whose
    one, many = (words + whose for words in event)
    if expected.since_event:
        return f"Time since the last {one}"
    period, words = _period(terms(column))
    if expected.sign < 0:
        is_time = kind == "number" and _has(words, "days", *_UNITS)
        return f"Time without {many}" if is_time else None
    if kind == "flag":
        return f"{one.capitalize()} on file{period}"
    measure = "Record" if kind == "category" else _measure(words)
    return measure and f"{measure} of {many}{period}"


def _measure(words: Sequence[Term]) -> str | None:
    """Say what a column measures of an adverse event."""
    if _has(words, "percent"):
        return "Share"
    if _has(words, "amount", "balance", "size") or any(word.text == "value" for word in words):
        return "Amount"
    if _has(words, "count", "number") and not _has(words, "days", *_UNITS):
        return "Number"
    if _has(words, "arrears") and not _has(words, "adverse_entry"):
        # It may be a count, a sum, or days past due.
        return "Extent"
    return "Number" if all(word.concepts & _OF_A_COUNT for word in words) else None


def _period(words: Sequence[Term]) -> tuple[str, list[Term]]:
    """Write out a period such as ``L6M`` or ``2yrs``, and return the name's other words."""
    for place, (count, unit) in enumerate(pairwise(words)):
        for name, letter in _UNITS.items():
            if count.text.isdecimal() and (name in unit.concepts or unit.text == letter):
                length = name[:-1] if int(count.text) == 1 else f"{int(count.text)} {name}"
                rest = [word for word in words[:place] if word.text != "l"]
                return f" in the last {length}", [*rest, *words[place + 2 :]]
    return "", list(words)


def _has(words: Sequence[Term], *concepts: str) -> bool:
    return any(word.concepts.intersection(concepts) for word in words)
