"""The audit: which columns a model may use, why not the others, and what else is amiss."""

from dataclasses import asdict, dataclass
from typing import Any

from obligor.base.arrays import Array
from obligor.base.cells import columns_of
from obligor.base.settings.audit import AuditSettings
from obligor.checks.findings import Finding, by_severity, note
from obligor.checks.impact import Impact, check_model
from obligor.checks.inputs.special_codes import special_code_findings
from obligor.checks.inputs.vintages import vintage_findings
from obligor.checks.leaks.panel import one_row_each
from obligor.checks.outcome import outcome_findings
from obligor.checks.repeats.groups import copies, copy_findings, joined
from obligor.checks.verdicts import judge_columns
from obligor.loans.book import LoanBook
from obligor.loans.panel.book import PanelBook

_TAPE_CAUTIONS = ("inverted-outcome", "panel", "sampled", "unread-names", "no-lender-view")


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
    keys : list of str
        The ids, named or found, of repeat borrowers and of loans with a row per period.
    unit : str
        ``rows`` on a tape with a row per loan and period, and otherwise ``loans``.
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
    keys: list[str]
    unit: str
    rows_read: int
    rows_used: int
    set_aside: dict[str, int]
    defaults: int

    @property
    def cautions(self) -> list[str]:
        """What a reader must hear first: of doubtful and dominant columns, and of the tape."""
        tape = [finding for finding in self.findings if finding.code in _TAPE_CAUTIONS]
        return [finding.evidence for finding in (*self.impact.findings(self.doubtful), *tape)]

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
            "keys": self.keys,
            "special_codes": {name: list(codes) for name, codes in self.special_codes.items()},
            "findings": [asdict(finding) for finding in self.findings],
        }


def audit_loans(loans: LoanBook, settings: AuditSettings, *, jobs: int | None = None) -> Audit:
    """Decide which columns a model may use. The audit only ever removes columns."""
    verdicts = judge_columns(loans, settings)
    copied, groups, summaries = None, verdicts.repeats.groups, {}
    if isinstance(loans, PanelBook):
        # Arrears can make prediction all but perfect, and honestly so.
        current, summaries = one_row_each(loans, loans.state == 0), loans.panel.definitions
        verdicts, impact = check_model(loans.take(current), verdicts, None)
    else:
        copied = copies(loans.table, list(dict.fromkeys(verdicts.features + verdicts.protected)))
        groups = joined([copied, groups])
        verdicts, impact = check_model(loans, verdicts, groups)
    features = columns_of(loans.table, [n for n in verdicts.features if n not in summaries])
    rules = loans.tape.rules.columns
    amounts = {name: column for name, column in features.items() if not rules[name].year}
    codes, code_findings = special_code_findings(amounts, loans.table.columns, settings, jobs)
    findings = [
        *verdicts.remarks,
        *impact.findings(verdicts.doubtful),
        *outcome_findings(loans, features, settings),
        *copy_findings(copied),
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
        keys=verdicts.repeats.keys,
        unit="rows" if verdicts.repeats.period else "loans",
        rows_read=loans.rows_read,
        rows_used=len(loans),
        set_aside=dict(loans.set_aside),
        defaults=int(loans.defaulted.sum()),
    )
