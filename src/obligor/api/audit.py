"""``obligor audit``."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from obligor.api.provenance import provenance_of
from obligor.api.results import Result
from obligor.base.errors import listing
from obligor.base.exhibits import Document
from obligor.base.settings.audit import RelatedAuditSettings
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import RelatedAuditOptions
from obligor.base.settings.option import lists_options
from obligor.checks.audit import Audit, audit_loans
from obligor.checks.findings import DOUBTFUL, Finding
from obligor.loans.book import LoanBook
from obligor.loans.labelling import loan_book
from obligor.loans.related.joining import load_with_related
from obligor.reading.files.sources import Source
from obligor.report.audit import audit_checks, audit_sections, tape_cautions

_KINDS = {"number": "numbers", "date": "dates", "category": "categories", "text": "text"}
_MAX_LISTED, _WIDTH = 200, 96


@dataclass(frozen=True, repr=False)
class AuditResult(Result):
    """The loans that count, and what the audit found in their columns."""

    loans: LoanBook
    audit: Audit

    @property
    def features(self) -> list[str]:
        """The tape's columns that a model may use."""
        return self.audit.features

    @property
    def excluded(self) -> dict[str, str]:
        """Each column that is left out, with the code of the finding that says why."""
        return self.audit.excluded

    @property
    def findings(self) -> list[Finding]:
        """Each finding, with its evidence."""
        return self.audit.findings

    def to_dict(self) -> dict[str, Any]:
        return self.audit.to_dict() | {"open_statuses": self.loans.open_statuses}

    def document(self) -> Document:
        sections = audit_sections(self.audit, self.loans)
        return Document(
            "Audit",
            self.loans.tape.name,
            sections,
            verdict=self._opening(),
            cautions=tape_cautions(self.audit),
            checks=audit_checks(self.audit),
        )

    def summary(self) -> str:
        lines = self._opening()
        lines += [f"  set aside: {count:,} {why}" for why, count in self.loans.set_aside.items()]
        lines += self.loans.notes
        leaks, doubtful = set(self.audit.leaks), set(self.audit.doubtful)
        by_code = defaultdict(list)
        for column, code in self.excluded.items():
            if column not in leaks | doubtful:
                by_code[code].append(column)
        groups = {
            "A model may use": self._kept(),
            "Left out as leaks": [
                _line(finding)
                for finding in self.findings
                if finding.column in leaks and self.excluded.get(finding.column) == finding.code
            ],
            "Left out as doubtful": [_line(f) for f in self.findings if f.code == DOUBTFUL],
            "Left out otherwise": [f"{code}: {listing(names)}" for code, names in by_code.items()],
            "Also found": [
                _line(each) for each in self.findings if each.column not in self.excluded
            ],
        }
        for title, entries in groups.items():
            if entries:
                lines += ["", title, *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)

    def _kept(self) -> list[str]:
        """List the columns by how they were read, so that a user can spot a weak leak."""
        rules, by_kind = self.loans.tape.rules.columns, defaultdict(list)
        for name in self.features:
            by_kind[_KINDS[rules[name].kind] if name in rules else "others"].append(name)
        lines = []
        for kind, names in by_kind.items():
            lines.append(f"{kind}:")
            for name in names[:_MAX_LISTED]:
                if len(lines[-1]) + len(repr(name)) >= _WIDTH:
                    lines.append(" ")
                lines[-1] += f" {name!r},"
            lines[-1] = lines[-1].removesuffix(",")
            if len(names) > _MAX_LISTED:
                lines[-1] += f" and {len(names) - _MAX_LISTED:,} more (--json lists all)"
        return lines

    def _opening(self) -> list[str]:
        loans = self.loans
        return [
            f"{loans.rows_read:,} rows read, {len(loans):,} {self.audit.unit} used, "
            f"{int(loans.defaulted.sum()):,} defaults.",
            f"Default means that {loans.outcome.description}.",
            f"A model may use {len(self.features):,} columns; {len(self.excluded):,} left out, "
            f"{len(self.audit.leaks):,} of them as leaks.",
        ]


def _line(finding: Finding) -> str:
    subject = "" if finding.column is None else f"{finding.column} "
    return f"{subject}[{finding.code}] {finding.evidence}"


@lists_options
def audit(
    tape: Source, *, config: str | Path | None = None, **options: Unpack[RelatedAuditOptions]
) -> AuditResult:
    """Find which loans and columns of a tape a model may use, and why not the others.

    Parameters
    ----------
    config : path, optional
        A settings file. ``options`` override it.
    **options
        Those of ``obligor audit``, such as ``target``, ``date`` and ``keep``.

    Examples
    --------
    >>> import obligor
    >>> "recoveries" in obligor.audit(obligor.simulate(1000)).excluded
    True
    """
    settings = resolve(RelatedAuditSettings, options, config)
    loans = loan_book(load_with_related(tape, settings), settings, strict=False)
    provenance = provenance_of(settings, tape=tape)
    return AuditResult(loans, audit_loans(loans, settings), provenance=provenance)
