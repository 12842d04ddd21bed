"""The report's sections on the audit: rows in and out, columns left out, and other findings."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Chart, Check, Exhibit, Section, Table
from obligor.checks.audit import Audit
from obligor.checks.findings import CODES, LEAK_CODES, Finding, by_severity
from obligor.checks.impact import KEPT, WITH_LEAKS, Impact
from obligor.loans.book import LoanBook
from obligor.report.formats import counted
from obligor.report.panel import panel_sections
from obligor.report.vintages import SELECTION_NOTE, vintages_to_draw

_MAX_NAMES = 12
# With more columns than this under one finding, the overview names them and the details fold away.
_MAX_ROWS_PER_CODE = 3
_MAX_CURVES = 8
# The first screen gives these as cautions of their own.
_BIAS_CODES = ("censored", "closed-only")


def audit_sections(audit: Audit, loans: LoanBook) -> list[Section]:
    """Arrange an audit for a reader who is no modeller."""
    return [_rows(audit, loans), _columns(audit), _other_findings(audit), *panel_sections(loans)]


def tape_cautions(audit: Audit) -> list[str]:
    """Return the audit's cautions about the tape as a whole."""
    on_columns = [finding.evidence for finding in audit.impact.findings(audit.doubtful)]
    return [caution for caution in audit.cautions if caution not in on_columns]


def audit_checks(audit: Audit) -> list[Check]:
    """Return the first screen's lines on leaks, other warnings, and checks that did not run."""
    doubts = [finding.evidence for finding in audit.impact.findings(audit.doubtful)]
    if kept := [finding.column for finding in audit.findings if finding.code == "kept"]:
        doubts.append(f"--keep overrides the audit for {listing(kept, 3)}.")
    text = counted(len(audit.leaks), "leak")
    if audit.doubtful:
        text += f" and {counted(len(audit.doubtful), 'doubtful column')}"
    names = [*audit.leaks, *audit.doubtful]
    text = f"{text} left out: {listing(names, 3)}." if names else "No leak was found."
    checks = [Check("Columns", "watch" if doubts else "pass", " ".join([text, *doubts]))]
    warned = defaultdict(list)
    for finding in audit.findings:
        is_new = finding.evidence not in audit.cautions and finding.column not in audit.excluded
        if is_new and finding.severity != "note" and finding.code not in ("kept", *_BIAS_CODES):
            warned[finding.title].append(finding)
    if warned:
        lines = (
            f"{title}: {listing((each.column for each in found), 3)}."
            if found[0].column
            else found[0].evidence
            for title, found in warned.items()
        )
        checks.append(Check("Data", "watch", " ".join(lines)))
    unchecked = [finding.evidence for finding in audit.findings if finding.code == "not-checked"]
    if unchecked:
        checks.append(Check("Some leak checks", "not run", " ".join(unchecked)))
    return checks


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
        headings={"default_rate": "Defaulted so far"} if loans.is_live else {},
    )
    folded = Section("Vintages", [table], folded=True)
    if loans.vintage_curves is None or loans.vintage_curves.is_empty():
        return [folded]
    shown = vintages_to_draw(loans.vintages, loans.vintage_curves, _MAX_CURVES)
    curves = Chart(
        "vintage_curves",
        "How defaults build up as each vintage ages",
        "line",
        loans.vintage_curves.filter(pl.col("vintage").is_in(shown)),
        x="month",
        y="cumulative_default_rate",
        series="vintage",
        x_label="Months since the decision",
        y_label="Share defaulted",
        formats={"cumulative_default_rate": ".0%"},
        note="A curve that is still rising belongs to a vintage that has not run its course."
        + SELECTION_NOTE * (len(shown) < loans.vintages.height),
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
    rows = [(f.title, f.column or "", f.severity, f.evidence) for f in findings]
    schema = dict.fromkeys(("finding", "column", "status", "evidence"), pl.String)
    return Table(name, title, pl.DataFrame(rows, schema=schema, orient="row"))


def _names(names: Sequence[str]) -> str:
    rest = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")
