"""What the audit reports. Each code has an entry in docs/audit.md."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

Severity = Literal["error", "warning", "note"]

LEAK_CODES = {
    "post-origination": "Known to be written after the decision",
    "hindsight": "Filled in from the loan's later periods",
    "present-state": "The loan's arrears, stage or balance today",
    "restates-target": "Restates the outcome",
    "too-strong": "Predicts far too well",
    "pure-region": "Part of it gives the outcome away",
    "telling-pair": "Gives the outcome away beside another column",
    "refreshed-score": "A score taken again later",
    "revised-copy": "Revised for loans that went bad",
    "late-date": "Dates after the decision",
    "filled-with-leak": "Filled exactly when a leak is",
    "part-of-leak": "Adds up with a leak",
    "grows-with-age": "Grows with the loan's age",
    "off-schedule": "Follows the contract only for loans that were repaid",
    "changed": "Changed since the earlier extract",
    "suspicious-name": "Named like a leak, and behaves like one",
}
DOUBTFUL, AT_FUNDING = "doubtful", "set-at-funding"
UNUSED_CODES = {
    DOUBTFUL: "Doubtful: it may have been written after the decision",
    AT_FUNDING: "Fixed only when the loan is funded",
    "role": "The outcome, date, id or weight",
    "dropped": "Left out on request",
    "empty": "Empty",
    "constant": "The same for every loan",
    "duplicate": "A copy of another column",
    "from-unused": "Worked out from a column that is left out",
    "identifier": "An identifier",
    "free-text": "Free text",
    "undated": "A date, with no decision date to count from",
    "undated-year": "A calendar year, with no decision date to count from",
    "lender-view": "The lender's own view, unknown on application",
    "protected": "A protected trait",
}
OTHER_CODES = {
    "kept": "Kept on request",
    "doubts": "What the doubtful columns would add",
    "dominant": "A few columns carry the model",
    "near-perfect": "Prediction is all but perfect",
    "strong": "Strong but plausible",
    "small-pure-region": "A small group with one outcome",
    "fixed-date": "A later date that is fixed at the decision",
    "corrected": "A few values changed since the earlier extract",
    "special-codes": "Numbers that are codes",
    "some-vintages": "Exists only in some vintages",
    "repeated-loans": "Repeated loans",
    "repeated-borrowers": "Repeated borrowers",
    "panel": "A row per loan and period",
    "no-lender-view": "The lender's own view was not found",
    "sampled": "Sampled to 50:50",
    "unread-names": "Names that are not understood",
    "inverted-outcome": "The outcome looks inverted",
    "few-defaults": "Few defaults for this many columns",
    "cannot-train": "These loans cannot train a model",
    "censored": "Loans closed before their term could run",
    "closed-only": "Open loans were dropped",
    "drift": "Test loans differ from training loans",
    "summary": "A summary of a related table",
    "reading": "How the tape was read",
    "sample-searched": "A sample was searched for leaks",
    "not-checked": "Could not be checked",
}
CODES = LEAK_CODES | UNUSED_CODES | OTHER_CODES


@dataclass(frozen=True)
class Finding:
    """One thing that the audit saw, about a column or, with None, about the whole tape."""

    code: str
    severity: Severity
    column: str | None
    evidence: str

    @property
    def title(self) -> str:
        return CODES[self.code]


def leak(code: str, column: str, evidence: str) -> Finding:
    """Return the finding that a column was written after the decision."""
    return Finding(code, "error", column, evidence)


def doubt(column: str, evidence: str) -> Finding:
    """Return the finding that a column looks like a leak, as an honest one sometimes does."""
    return Finding(DOUBTFUL, "warning", column, evidence)


def note(code: str, column: str | None, evidence: str) -> Finding:
    """Return a finding that asks for nothing."""
    return Finding(code, "note", column, evidence)


def warning(code: str, column: str | None, evidence: str) -> Finding:
    """Return a finding that someone should look into."""
    return Finding(code, "warning", column, evidence)


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Sort by severity, keeping the order within each."""
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
