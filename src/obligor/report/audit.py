"""The report's sections on the audit: rows in and out, columns left out, and other findings."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from obligor.base.exhibits import Chart, Exhibit, Section, Table
from obligor.checks.audit import Audit
from obligor.checks.findings import CODES, LEAK_CODES, Finding, by_severity
from obligor.checks.impact import KEPT, WITH_LEAKS, Impact
from obligor.loans.book import LoanBook

_MAX_NAMES = 12
# With more columns than this under one finding, the overview names them and the details fold away.
_MAX_ROWS_PER_CODE = 3
_MAX_CURVES = 8


def audit_sections(audit: Audit, loans: LoanBook) -> list[Section]:
    """Arrange an audit for a reader who is no modeller."""
    return [_rows(audit, loans), _columns(audit), _other_findings(audit)]


def _rows(audit: Audit, loans: LoanBook) -> Section:
    steps = {"Read": audit.rows_read}
    steps |= {f"Set aside: {reason}": count for reason, count in audit.set_aside.items()}
    steps |= {"Used": audit.rows_used, "Defaults among those used": audit.defaults}
    counts = pl.DataFrame({"rows": list(steps), "count": list(steps.values())})
    table = Table("rows", "Every row is either used or set aside", counts, formats={"count": ","})
    return Section(
        "Rows in and out",
        [f"Default means that {loans.outcome.description}.", table, *_vintages(loans)],
    )


def _vintages(loans: LoanBook) -> list[Exhibit | Section]:
    if loans.vintages.height < 2:
        return []
    table = Table(
        "vintages",
        "Loans by vintage, and the share still open",
        loans.vintages,
        note="A vintage with open loans has not yet shown all its defaults.",
        formats={"open_share": ".1%", "default_rate": ".1%"},
    )
    folded = Section("Vintages", [table], folded=True)
    if loans.vintage_curves is None or loans.vintage_curves.is_empty():
        return [folded]
    labels = loans.vintage_curves["vintage"].unique().sort()
    step = -(-len(labels) // _MAX_CURVES)
    shown = labels.reverse().gather_every(step)
    curves = Chart(
        "vintage_curves",
        "How defaults build up as each vintage ages",
        "line",
        loans.vintage_curves.filter(pl.col("vintage").is_in(shown.to_list())),
        x="month",
        y="cumulative_default_rate",
        series="vintage",
        x_label="Months since the decision",
        y_label="Share defaulted",
        formats={"cumulative_default_rate": ".0%"},
        note="A curve that is still rising belongs to a vintage that has not run its course."
        + (f" One vintage in {step} is drawn." if step > 1 else ""),
    )
    return [curves, folded]


def _columns(audit: Audit) -> Section:
    total = len(audit.features) + len(audit.excluded)
    leaks = (
        f"Leaks account for {len(audit.leaks):,} of the others: they were written after the "
        "decision, so no new loan would have them."
        if audit.leaks
        else "None of the others was left out as a leak."
    )
    parts: list[str | Exhibit | Section] = [
        f"A model may use {len(audit.features):,} of the tape's {total:,} columns. {leaks}",
        *_impact(audit.impact),
        _left_out(audit),
    ]
    detailed = [f for f in audit.findings if f.column in audit.excluded and f.code != "empty"]
    details = _findings_table("column_evidence", "Why each column was left out", detailed)
    used = "Columns that a model may use: " + (", ".join(audit.features) or "none") + "."
    parts.append(Section("The evidence, column by column", [details, used], folded=True))
    return Section("What was left out, and why", parts)


def _left_out(audit: Audit) -> Table:
    by_code = defaultdict(list)
    for name, code in audit.excluded.items():
        by_code[code].append(name)
    rows = [
        (f"Leak. {title}" if code in LEAK_CODES else title, len(names), _names(names))
        for code, title in CODES.items()
        if (names := by_code[code])
    ]
    return Table(
        "columns_left_out",
        "Columns left out",
        pl.DataFrame(rows, schema=["reason", "count", "columns"], orient="row"),
        note="If one of these was truly known at the decision, bring it back with --keep.",
    )


def _impact(impact: Impact) -> list[str | Exhibit]:
    if impact.table.is_empty():
        return []
    table = Table(
        "leak_impact",
        "AUC of a small, quick model on each set of columns",
        impact.table,
        note="These figures compare sets of columns, on a random share of the loans and over all "
        "their defaults so far. They are not the final model's.",
        formats={"auc": ".3f"},
    )
    areas = impact.aucs
    if WITH_LEAKS not in areas:
        return [table]
    return [
        f"Given the leaks, a quick model scores an AUC of {areas[WITH_LEAKS]:.3f}. Without them it "
        f"scores {areas[KEPT]:.3f}, and only that figure says anything about new loans.",
        table,
    ]


def _other_findings(audit: Audit) -> Section:
    others = [finding for finding in audit.findings if finding.column not in audit.excluded]
    if not others:
        return Section("Other findings", ["The other checks found nothing."])
    by_code = defaultdict(list)
    for finding in by_severity(others):
        by_code[finding.code].append(finding)
    overview, folded = [], []
    for code, findings in by_code.items():
        names = [finding.column for finding in findings if finding.column is not None]
        if len(names) <= _MAX_ROWS_PER_CODE:
            overview += findings
        else:
            summary = f"{len(names):,} columns: {_names(names)}."
            overview.append(Finding(code, findings[0].severity, None, summary))
            folded += findings
    parts: list[Exhibit | Section] = [
        _findings_table("findings", "What else the audit saw", overview)
    ]
    if folded:
        details = _findings_table("finding_details", "Findings by column", folded)
        parts.append(Section("Details", [details], folded=True))
    return Section("Other findings", parts)


def _findings_table(name: str, title: str, findings: Sequence[Finding]) -> Table:
    rows = [
        (f"Warning. {f.title}" if f.severity == "warning" else f.title, f.column or "", f.evidence)
        for f in findings
    ]
    schema = dict.fromkeys(("finding", "column", "evidence"), pl.String)
    return Table(name, title, pl.DataFrame(rows, schema=schema, orient="row"))


def _names(names: Sequence[str]) -> str:
    rest = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")
