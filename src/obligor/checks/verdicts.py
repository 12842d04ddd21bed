"""The verdict on each column: what the data says, then what the law and the user say."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from obligor.base.cells import columns_of
from obligor.base.errors import InputError, listing
from obligor.base.settings.audit import AuditSettings
from obligor.checks.findings import AT_FUNDING, DOUBTFUL, LEAK_CODES, Finding, leak, note, warning
from obligor.checks.inputs import unusable
from obligor.checks.inputs.funding import set_at_funding
from obligor.checks.inputs.lender_view import lender_view_findings
from obligor.checks.inputs.protected import protected_traits, unread_names
from obligor.checks.leaks.earlier import compare_extracts
from obligor.checks.leaks.find_leaks import find_leaks
from obligor.checks.leaks.panel import layout_findings, orphaned_summaries, panel_leaks
from obligor.checks.leaks.present_state import present_states
from obligor.checks.related import summary_traits, uncut_findings, with_summaries
from obligor.checks.repeats.groups import Repeats, find_repeats
from obligor.loans.book import LoanBook
from obligor.loans.moments import MOMENTS
from obligor.loans.panel.book import PanelBook
from obligor.reading.columns import find_column, match_names, matching_columns

# --keep cannot make a model input out of these.
_UNUSABLE_CODES = ("empty", "undated")


@dataclass(frozen=True)
class Verdicts:
    """The features, a reason for each other column, and remarks on the features or the tape."""

    features: list[str]
    reasons: dict[str, Finding]
    remarks: list[Finding]
    strong: list[str]
    protected: list[str]
    kept: list[str]
    repeats: Repeats

    @property
    def leaks(self) -> list[str]:
        return [name for name, finding in self.reasons.items() if finding.code in LEAK_CODES]

    @property
    def doubtful(self) -> list[str]:
        return [name for name, finding in self.reasons.items() if finding.code == DOUBTFUL]

    def leaving_out(self, findings: list[Finding]) -> "Verdicts":
        """Return the verdicts without the features that these findings are about."""
        gone = {str(finding.column): finding for finding in findings}
        return replace(
            self,
            features=[name for name in self.features if name not in gone],
            reasons=self.reasons | gone,
            remarks=[finding for finding in self.remarks if finding.column not in gone],
            strong=[name for name in self.strong if name not in gone],
        )


class _Selection:
    """The tape's columns, and the first reason found for leaving each one out."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.columns = columns_of(table, table.columns)
        self.reasons: dict[str, Finding] = {}

    @property
    def remaining(self) -> dict[str, pl.Series]:
        return {name: self.columns[name] for name in self.columns if name not in self.reasons}

    def leave_out(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.column is not None:
                self.reasons.setdefault(finding.column, finding)

    def left_out_as(self, *codes: str) -> list[str]:
        return [name for name, finding in self.reasons.items() if finding.code in codes]


def judge_columns(loans: LoanBook, settings: AuditSettings) -> Verdicts:
    """Run every check that can leave a column out, and apply --keep and --drop."""
    selection = _Selection(loans.table)
    options = {name: getattr(settings, name) for name in ("keep", "drop", "protected")}
    settings = settings.model_copy(
        update={option: with_summaries(names, loans.tape) for option, names in options.items()}
    )
    declared = [find_column(name, selection.columns, "--protected") for name in settings.protected]
    keep, drop, named = _choices(settings, loans)
    _leave_out_unusable(selection, loans)
    labels = selection.left_out_as("identifier", "free-text")
    repeats = find_repeats(loans, selection.remaining, labels)
    selection.leave_out(repeats.findings)
    traits = protected_traits(selection.remaining)
    traits |= summary_traits(loans.tape)
    traits |= dict.fromkeys(declared, "a trait named by --protected")
    unread = [] if declared else list(unread_names(selection.remaining))
    running = MOMENTS[loans.outcome.moment].mid_life or repeats.period
    states = [] if running else list(present_states(loans, selection.remaining))
    originals = [*selection.left_out_as(*LEAK_CODES), *(str(each.column) for each in states)]
    _leave_out_copies(selection, first=[*originals, *traits], drop=drop)
    remarks = _leave_out_leaks(selection, loans, settings)
    selection.leave_out(finding for finding in states if finding.code in LEAK_CODES)
    remarks += [finding for finding in states if finding.code == DOUBTFUL]
    remarks += [finding for finding in repeats.findings if finding.column is None] + unread
    remarks += uncut_findings(loans, selection.remaining, selection.left_out_as(*LEAK_CODES))
    selection.leave_out(unusable.undated_columns(loans, selection.remaining))
    protected = [name for name in selection.remaining if name in traits]
    selection.leave_out(_ruled_out(drop, traits))
    if not MOMENTS[settings.moment].knows_lender_view:
        views = list(lender_view_findings(loans, selection.remaining))
        selection.leave_out(views)
        remarks += [finding for finding in views if finding.column is None]
    selection.leave_out(finding for finding in remarks if finding.code == DOUBTFUL)
    if not MOMENTS[loans.outcome.moment].mid_life:
        selection.leave_out(set_at_funding(selection.remaining, loans.dates))

    # A pattern brings back no protected trait, identifier or empty column.
    by_pattern = set(selection.left_out_as(*LEAK_CODES, DOUBTFUL, AT_FUNDING, "lender-view"))
    restored = [name for name in keep if name in named or (name in by_pattern - set(traits))]
    overridden = {
        name: selection.reasons.pop(name) for name in restored if name in selection.reasons
    }
    if isinstance(loans, PanelBook):
        orphans = orphaned_summaries(loans, selection.reasons)
        selection.leave_out(finding for finding in orphans if finding.column not in keep)
    features = selection.remaining
    remarks = [
        finding
        for finding in remarks
        if finding.column in (None, *features) and finding.code != DOUBTFUL
    ]
    strong = [name for name, reason in overridden.items() if reason.code in (*LEAK_CODES, DOUBTFUL)]
    strong += [f.column for f in remarks if f.code == "strong" and f.column is not None]
    return Verdicts(
        features=list(features),
        reasons={
            name: selection.reasons[name] for name in selection.columns if name not in features
        },
        remarks=[*(_kept(name, reason) for name, reason in overridden.items()), *remarks],
        strong=strong,
        protected=protected,
        kept=keep,
        repeats=repeats,
    )


def _choices(settings: AuditSettings, loans: LoanBook) -> tuple[list[str], list[str], list[str]]:
    """Return the columns to keep and to drop, and those named in full, which beat a pattern."""
    columns, target = loans.table.columns, loans.tape.roles.target
    keep = matching_columns(settings.keep, columns, "--keep")
    drop = matching_columns(settings.drop, columns, "--drop")
    kept, dropped = (
        list(match_names(names, columns).values()) for names in (settings.keep, settings.drop)
    )
    if both := [name for name in keep if name in drop and (name in kept) == (name in dropped)]:
        raise InputError(f"Both --keep and --drop name {listing(both)}. Choose one.")
    if target in kept:
        raise InputError(f"{target!r} is the outcome, so it cannot be a feature. Do not --keep it.")
    keep = [name for name in keep if name not in dropped]
    return keep, [name for name in drop if name not in kept], kept


def _leave_out_unusable(selection: _Selection, loans: LoanBook) -> None:
    if isinstance(loans, PanelBook):
        selection.leave_out(layout_findings(loans))
    selection.leave_out(unusable.role_columns(loans, selection.columns))
    selection.leave_out(unusable.constant_columns(selection.remaining))
    selection.leave_out(
        leak("post-origination", name, "LendingClub writes it after the decision.")
        for name in loans.tape.roles.post_origination
    )
    selection.leave_out(unusable.label_columns(loans, selection.remaining))


def _leave_out_copies(selection: _Selection, first: list[str], drop: list[str]) -> None:
    """Count the ``first`` columns as originals, so that they cannot return under another name.

    A copy of a dropped column stays: it is the one that the user meant to use.
    """
    names = [name for name in (*first, *selection.remaining) if name not in drop]
    selection.leave_out(
        unusable.duplicate_columns({name: selection.columns[name] for name in names})
    )


def _leave_out_leaks(
    selection: _Selection, loans: LoanBook, settings: AuditSettings
) -> list[Finding]:
    """Return the doubts and the notes."""
    findings = []
    if settings.earlier is not None:
        labels = selection.left_out_as("identifier")
        findings += compare_extracts(loans, list(selection.remaining), labels, settings)
        selection.leave_out(finding for finding in findings if finding.code in LEAK_CODES)
    names, known = list(selection.remaining), selection.left_out_as(*LEAK_CODES)
    if isinstance(loans, PanelBook):
        findings += panel_leaks(loans, names, known)
    else:
        findings += find_leaks(loans, names, known)
    selection.leave_out(finding for finding in findings if finding.code in LEAK_CODES)
    return [finding for finding in findings if finding.code not in LEAK_CODES]


def _ruled_out(drop: list[str], traits: Mapping[str, str]) -> Iterator[Finding]:
    """Find the columns that are sound, but that the law or the user rules out."""
    for name, trait in traits.items():
        yield note("protected", name, f"It holds {trait}. Use --keep only where the law allows.")
    for name in drop:
        yield note("dropped", name, "It was named by --drop.")


def _kept(name: str, reason: Finding) -> Finding:
    if reason.code in _UNUSABLE_CODES:
        raise InputError(f"--keep names {name!r}, which cannot be used. {reason.evidence}")
    return warning("kept", name, f"--keep overrides the finding {reason.code!r}: {reason.evidence}")
