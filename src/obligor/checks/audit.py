"""The audit: which columns a model may use, why not the others, and what else is amiss."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.base.errors import InputError
from obligor.base.parallel import in_threads
from obligor.base.settings.audit import AuditSettings
from obligor.checks.columns import figure
from obligor.checks.findings import Finding, by_severity, note
from obligor.checks.impact import Impact, check_model
from obligor.checks.outcome import outcome_findings
from obligor.checks.repeats import copies, joined, repeat_findings, same_value
from obligor.checks.special_codes import find_special_codes
from obligor.checks.verdicts import judge_columns
from obligor.checks.vintages import vintage_findings
from obligor.loans.book import LoanBook
from obligor.reading.columns import find_column


@dataclass(frozen=True)
class Audit:
    """What the audit decided, and its evidence.

    Attributes
    ----------
    features : list of str
        The columns that a model may use, in the tape's order.
    excluded : dict
        Every other column, with the code of the finding that explains it.
    findings : list of Finding
        The most severe first.
    leaks : list of str
        The columns left out because they were written after the decision.
    doubtful : list of str
        Those left out because they may have been.
    impact : Impact
        What a small model scores with and without them, and the columns that carry it.
    strong : list of str
        Features that predict unusually well, strongest first, after any leak kept on request.
    protected : list of str
        Traits for the fairness table, whether or not a model uses them.
    special_codes : dict
        For each feature, the numbers that are codes and not amounts.
    groups : array or None
        Loans that must stay on one side of a split share a number.
    """

    features: list[str]
    excluded: dict[str, str]
    findings: list[Finding]
    leaks: list[str]
    doubtful: list[str]
    impact: Impact
    strong: list[str]
    protected: list[str]
    special_codes: dict[str, tuple[float, ...]]
    groups: Array | None
    rows_read: int
    rows_used: int
    set_aside: dict[str, int]
    defaults: int

    @property
    def cautions(self) -> list[str]:
        """What a reader must hear first of doubtful and dominant columns."""
        return [finding.evidence for finding in self.impact.findings(self.doubtful)]

    def to_dict(self) -> dict[str, Any]:
        """Return what ``obligor audit --json`` prints."""
        return {
            "rows": {"read": self.rows_read, "used": self.rows_used, "set_aside": self.set_aside},
            "defaults": self.defaults,
            "features": self.features,
            "excluded": self.excluded,
            "leaks": self.leaks,
            "doubtful": self.doubtful,
            "dominant": self.impact.dominant,
            "aucs": self.impact.aucs,
            "strong": self.strong,
            "protected": self.protected,
            "special_codes": {name: list(codes) for name, codes in self.special_codes.items()},
            "findings": [asdict(finding) for finding in self.findings],
        }


def audit_loans(loans: LoanBook, settings: AuditSettings, *, jobs: int | None = None) -> Audit:
    """Decide which columns a model may use. The audit only ever removes columns."""
    verdicts, roles = judge_columns(loans, settings), loans.tape.roles
    described = list(dict.fromkeys(verdicts.features + verdicts.protected))
    repeated = joined([copies(loans.table, described), same_value(loans.table, roles.id)])
    borrowers = same_value(loans.table, roles.borrower)
    groups = joined([repeated, borrowers])
    verdicts, impact = check_model(loans, verdicts, groups)
    features = columns_of(loans.table, verdicts.features)
    codes, code_findings = _special_codes(features, loans.table.columns, settings, jobs)
    findings = [
        *verdicts.remarks,
        *impact.findings(verdicts.doubtful),
        *outcome_findings(loans, features),
        *repeat_findings(repeated, borrowers),
        *code_findings,
        *vintage_findings(features, loans.dates),
        *(note("reading", None, text) for text in loans.tape.notes),
        *verdicts.reasons.values(),
    ]
    return Audit(
        features=verdicts.features,
        excluded={name: finding.code for name, finding in verdicts.reasons.items()},
        findings=by_severity(findings),
        leaks=verdicts.leaks,
        doubtful=verdicts.doubtful,
        impact=impact,
        strong=verdicts.strong,
        protected=verdicts.protected,
        special_codes=codes,
        groups=groups,
        rows_read=loans.rows_read,
        rows_used=len(loans),
        set_aside=dict(loans.set_aside),
        defaults=int(loans.defaulted.sum()),
    )


def _special_codes(
    features: Mapping[str, pl.Series], names: list[str], settings: AuditSettings, jobs: int | None
) -> tuple[dict[str, tuple[float, ...]], list[Finding]]:
    numeric = {name: column for name, column in features.items() if column.dtype.is_numeric()}
    found = dict(zip(numeric, in_threads(find_special_codes, numeric.values(), jobs), strict=True))
    findings = [
        note(
            "special-codes",
            name,
            f"On {sum(counts.values()):,} loans it is {' or '.join(map(figure, counts))}, far from "
            "its other values. Each is treated as a code and not as an amount.",
        )
        for name, counts in found.items()
        if counts
    ]
    codes = {name: set(counts) for name, counts in found.items()}
    for typed, given in settings.special_codes.items():
        name = find_column(typed, names, "special_codes")
        if name in features and name not in numeric:
            raise InputError(f"special_codes names {name!r}, which is not numeric. Remove it.")
        codes.get(name, set()).update(given)
    return {name: tuple(sorted(codes[name])) for name in codes if codes[name]}, findings
