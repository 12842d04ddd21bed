"""The audit: which columns a model may use, why not the others, and what else is amiss."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from obligor.base.arrays import Array
from obligor.base.errors import InputError, listing
from obligor.base.parallel import in_threads
from obligor.base.settings.audit import AuditSettings
from obligor.checks import unusable
from obligor.checks.columns import columns_of, figure
from obligor.checks.findings import LEAK_CODES, Finding, leak, note, warning
from obligor.checks.leaks.earlier import compare_extracts
from obligor.checks.leaks.hunt import hunt_leaks
from obligor.checks.outcome import outcome_findings
from obligor.checks.protected import POSTCODE, protected_trait
from obligor.checks.repeats import copies, joined, repeat_findings, same_value
from obligor.checks.special_codes import find_special_codes
from obligor.checks.vintages import vintage_findings
from obligor.tape.columns import find_column
from obligor.tape.loans import Loans

_SEVERITIES = ("error", "warning", "note")
# --keep cannot make a model input out of these.
_BEYOND_USE = ("empty", "undated")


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
        The gravest first.
    leaks : list of str
        The columns left out because they were written after the decision.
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
    strong: list[str]
    protected: list[str]
    special_codes: dict[str, tuple[float, ...]]
    groups: Array | None
    rows_read: int
    rows_used: int
    set_aside: dict[str, int]
    defaults: int

    def to_dict(self) -> dict[str, Any]:
        """Return what ``obligor audit --json`` prints."""
        return {
            "rows": {"read": self.rows_read, "used": self.rows_used, "set_aside": self.set_aside},
            "defaults": self.defaults,
            "features": self.features,
            "excluded": self.excluded,
            "leaks": self.leaks,
            "strong": self.strong,
            "protected": self.protected,
            "special_codes": {name: list(codes) for name, codes in self.special_codes.items()},
            "findings": [asdict(finding) for finding in self.findings],
        }


def audit_loans(loans: Loans, settings: AuditSettings, *, jobs: int | None = None) -> Audit:
    """Decide which columns a model may use. The audit only ever removes columns."""
    columns, roles = columns_of(loans.table, loans.table.columns), loans.tape.roles
    keep, drop, declared = (
        [find_column(name, list(columns), f"--{option}") for name in getattr(settings, option)]
        for option in ("keep", "drop", "protected")
    )
    reasons, findings = _reasons_to_leave_out(loans, columns, settings, drop)
    traits = _protected_traits(columns, reasons, declared)
    _add(reasons, _choices(loans, settings, drop, traits))
    kept = list(_kept_findings(keep, drop, reasons, roles.target))
    kept_leaks = [f.column for f in kept if f.column and reasons[f.column].code in LEAK_CODES]
    reasons = {name: reasons[name] for name in columns if name in reasons and name not in keep}
    features = {name: column for name, column in columns.items() if name not in reasons}

    findings = [f for f in findings if f.column is None or f.column in features]
    strong = [f.column for f in findings if f.code == "strong" and f.column is not None]
    codes, code_findings = _special_codes(features, list(columns), settings, jobs)
    repeated = joined([copies(loans.table, list(features)), same_value(loans.table, roles.id)])
    borrowers = same_value(loans.table, roles.borrower)
    findings += [
        *kept,
        *outcome_findings(loans, features),
        *repeat_findings(repeated, borrowers),
        *code_findings,
        *vintage_findings(features, loans.dates),
        *(note("reading", None, text) for text in loans.tape.notes),
        *reasons.values(),
    ]
    return Audit(
        features=list(features),
        excluded={name: finding.code for name, finding in reasons.items()},
        findings=sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity)),
        leaks=[name for name, finding in reasons.items() if finding.code in LEAK_CODES],
        strong=kept_leaks + strong,
        protected=[name for name, trait in traits.items() if trait != POSTCODE],
        special_codes=codes,
        groups=joined([repeated, borrowers]),
        rows_read=loans.rows_read,
        rows_used=len(loans),
        set_aside=dict(loans.set_aside),
        defaults=int(loans.defaulted.sum()),
    )


def _add(reasons: dict[str, Finding], findings: Iterable[Finding]) -> None:
    """Record each column's first reason."""
    for finding in findings:
        if finding.column is not None:
            reasons.setdefault(finding.column, finding)


def _reasons_to_leave_out(
    loans: Loans, columns: Mapping[str, pl.Series], settings: AuditSettings, drop: list[str]
) -> tuple[dict[str, Finding], list[Finding]]:
    """Return what the data says against each column, and the findings that exclude nothing."""
    reasons: dict[str, Finding] = {}
    roles = loans.tape.roles

    def remaining() -> dict[str, pl.Series]:
        return {name: column for name, column in columns.items() if name not in reasons}

    _add(reasons, unusable.role_columns(loans, columns))
    _add(reasons, unusable.flat_columns(remaining()))
    evidence = "LendingClub writes it after the decision."
    known = [
        leak("post-origination", n, evidence) for n in remaining() if n in roles.post_origination
    ]
    _add(reasons, known)
    _add(reasons, unusable.label_columns(loans, remaining()))
    # A copy of a dropped column is the one that the user meant to use.
    originals = {name: columns[name] for name in (*(f.column or "" for f in known), *remaining())}
    _add(reasons, unusable.duplicate_columns({n: c for n, c in originals.items() if n not in drop}))

    findings = []
    if settings.earlier is not None:
        labels = [name for name, finding in reasons.items() if finding.code == "identifier"]
        findings = compare_extracts(loans, list(remaining()), labels, settings)
    known += [finding for finding in findings if finding.code in LEAK_CODES]
    findings += hunt_leaks(loans, list(remaining()), known)
    _add(reasons, (finding for finding in findings if finding.code in LEAK_CODES))
    _add(reasons, unusable.undated_columns(loans, remaining()))
    return reasons, [finding for finding in findings if finding.code not in LEAK_CODES]


def _protected_traits(
    columns: Mapping[str, pl.Series], reasons: Mapping[str, Finding], declared: list[str]
) -> dict[str, str]:
    found = {name: protected_trait(name, columns[name]) for name in columns if name not in reasons}
    traits = {name: trait for name, trait in found.items() if trait is not None}
    return traits | dict.fromkeys(declared, "a trait named by --protected")


def _choices(
    loans: Loans, settings: AuditSettings, drop: list[str], traits: Mapping[str, str]
) -> Iterator[Finding]:
    """Find the columns that are sound, but that the user or the law rules out."""
    for name, trait in traits.items():
        yield note("protected", name, f"It holds {trait}. Use --keep only where the law allows.")
    for name in drop:
        yield note("dropped", name, "It was named by --drop.")
    if settings.moment == "application":
        for name in loans.tape.roles.lender_view:
            yield note("lender-view", name, "The lender sets it after the application.")


def _kept_findings(
    keep: list[str], drop: list[str], reasons: Mapping[str, Finding], target: str | None
) -> Iterator[Finding]:
    if both := [name for name in keep if name in drop]:
        raise InputError(f"Both --keep and --drop name {listing(both)}. Choose one.")
    if target in keep:
        raise InputError(f"{target!r} is the outcome, so it cannot be a feature. Do not --keep it.")
    for name in dict.fromkeys(name for name in keep if name in reasons):
        reason = reasons[name]
        if reason.code in _BEYOND_USE:
            raise InputError(f"--keep names {name!r}, which cannot be used. {reason.evidence}")
        yield warning(
            "kept", name, f"--keep overrides the finding {reason.code!r}: {reason.evidence}"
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
