"""From a tape and the user's settings to loans that are fit to train on."""

from dataclasses import replace
from typing import Any

from obligor.base.errors import InputError, listing
from obligor.base.progress import stage
from obligor.base.settings import TrainingSettings
from obligor.checks.audit import Audit, audit_loans
from obligor.checks.inputs.lender_view import own_ranking
from obligor.loans.book import LoanBook
from obligor.loans.labelling import loan_book
from obligor.loans.related.joining import load_with_related
from obligor.losses.fitting import LossData, loss_data
from obligor.reading.columns import find_column
from obligor.training.split import MIN_ON_TAPE, require_both_outcomes
from obligor.validation.review import check_lending_columns

_LARGE_TAPE = 100_000


def audited_loans(source: Any, settings: TrainingSettings) -> tuple[LoanBook, Audit, LossData]:
    """Read and audit a tape, and stop early if no model could come of it."""
    with stage("Reading the tape"):
        loans = loan_book(load_with_related(source, settings), settings)
    # The loans that were set aside only widen the referral limits, and memory may be short.
    if loans.tape.table.height > _LARGE_TAPE:
        loans = replace(loans, tape=replace(loans.tape, table=loans.table))
    advice = "Give a tape with more loans whose outcome is known."
    require_both_outcomes(loans.defaulted, MIN_ON_TAPE, "the loans that can be used", advice)
    check_lending_columns(loans, settings)
    losses = loss_data(loans, settings)
    post_decision = filter(None, (settings.received, losses.columns.loss, losses.columns.balance))
    settings = settings.model_copy(update={"drop": (*settings.drop, *post_decision)})
    with stage("Auditing its columns"):
        audit = audit_loans(loans, settings, jobs=settings.jobs)
    for finding in audit.findings:
        if (finding.code, finding.severity) == ("inverted-outcome", "error"):
            raise InputError(finding.evidence)
    if not audit.features:
        raise InputError(
            f"The audit left out every column: {listing(audit.excluded)}. "
            "See why with 'obligor audit', and --keep any that was known at the decision."
        )
    if audit.impact.unsettled:
        raise InputError(next(f.evidence for f in audit.findings if f.code == "near-perfect"))
    return _with_baseline(loans, audit), audit, losses


def _with_baseline(loans: LoanBook, audit: Audit) -> LoanBook:
    """Name the lender's own ranking, if it has one that was known at the decision."""
    if loans.tape.roles.lender_grade is not None:
        return loans
    unused = [name for name, code in audit.excluded.items() if code in ("lender-view", "dropped")]
    derived = loans.tape.labels
    grade = own_ranking(loans, (name for name in [*audit.features, *unused] if name not in derived))
    roles = loans.tape.roles.model_copy(update={"lender_grade": grade})
    return replace(loans, tape=replace(loans.tape, roles=roles))


def with_column_settings(
    settings: TrainingSettings, loans: LoanBook, audit: Audit
) -> TrainingSettings:
    """Set ``monotone``, ``text`` and ``special_codes``, by the tape's own column names."""

    def feature(name: str, option: str) -> str:
        column = find_column(name, loans.table.columns, option)
        if column not in audit.features:
            raise InputError(
                f"{option} names {column!r}, which the audit left out ({audit.excluded[column]}). "
                "Remove it there, or --keep it."
            )
        return column

    monotone = {feature(name, "--monotone"): trend for name, trend in settings.monotone.items()}
    text = tuple(column for column in loans.tape.roles.text if column in audit.features)
    facts = {"monotone": monotone, "text": text, "special_codes": audit.special_codes}
    return settings.model_copy(update=facts)
