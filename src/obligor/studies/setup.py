"""The loans that a study runs on, under the published and the sound protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from obligor.base.arrays import Array
from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.base.progress import stage
from obligor.base.settings.study import StudySettings
from obligor.checks.audit import Audit, audit_loans
from obligor.checks.findings import AT_FUNDING
from obligor.features.weights import as_loan_counts
from obligor.loans.book import LoanBook
from obligor.loans.labelling import loan_book
from obligor.loans.tape import Tape
from obligor.reading.columns import matching_columns
from obligor.stats.splits import Fold, holdout, stratified_folds
from obligor.studies.paper import PaperData

DEFAULT_SAMPLE = 200_000
QUICK_FOLDS, BEST_REPEATS = 3, 3
MIN_PER_CLASS = 25

# A sample is enlarged until it holds this many of the minority class.
_MIN_MINORITY_IN_SAMPLE = 60

Value = TypeVar("Value")


@dataclass(frozen=True)
class Cohort:
    """Labelled loans, and the ``columns`` that the audit lets a study use.

    Protected traits are among those, since the papers use them. Free text is not.
    """

    loans: LoanBook
    audit: Audit
    columns: list[str]
    groups: Array | None

    def rows(self, columns: Sequence[str] | None = None) -> Dataset:
        """Return the loans as the runner takes them, with the usual columns or with these."""
        inputs = self.loans.inputs(self.columns if columns is None else columns)
        outcome, weights = self.loans.defaulted, self.loans.weights
        counts = None if weights is None else as_loan_counts(outcome, weights)
        return Dataset(inputs, outcome, counts, self.groups)

    def take(self, positions: Array) -> "Cohort":
        groups = None if self.groups is None else self.groups[positions]
        return replace(self, loans=self.loans.take(positions), groups=groups)

    def sample(self, max_loans: int, seed: int) -> "Cohort":
        """Return about ``max_loans`` of the loans, at their default rate."""
        kept = _sample(self.loans, max_loans, seed)
        return self if kept is None else self.take(kept)


@dataclass(frozen=True)
class Setup:
    """What a recipe builds its experiments from.

    Attributes
    ----------
    closed : Cohort
        The loans that have ended, which is all that the papers look at.
    sound : Cohort
        Matured vintages, or every loan that is old enough for the horizon.
    paper_data : PaperData or None
        Which of the paper's own data sets this is, if it is one.
    available : int
        How many closed loans there were before any sample was drawn.
    """

    settings: StudySettings
    closed: Cohort
    sound: Cohort
    paper_data: PaperData | None
    available: int

    @property
    def tape(self) -> Tape:
        return self.closed.loans.tape

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def quick(self) -> bool:
        return self.settings.effort == "quick"

    @property
    def is_sample(self) -> bool:
        return len(self.closed.loans) < self.available

    @property
    def dropped(self) -> list[str]:
        """The columns that ``--drop`` names."""
        return matching_columns(self.settings.drop, self.tape.table.columns, "--drop")

    @property
    def censoring(self) -> str | None:
        """Why even the sound protocol's loans are censored, or None if they are not."""
        loans = self.sound.loans
        dropped = "Loans that are still open were dropped." if loans.outcome.biased else None
        return loans.problem or loans.censored or dropped

    def by_effort(self, paper: Value, quick: Value) -> Value:
        """Choose between the paper's setting and the one for quick effort."""
        return quick if self.quick else paper

    def sample(self, max_loans: int) -> "Setup":
        """Return the same setup on at most about ``max_loans`` loans."""
        closed, sound = (
            cohort.sample(max_loans, self.seed) for cohort in (self.closed, self.sound)
        )
        return replace(self, closed=closed, sound=sound)

    def folds(self, rows: Dataset, count: int, repeats: int = 1) -> list[Fold]:
        """Return stratified folds: fewer at quick effort, and repeated more often at best."""
        if self.quick:
            count, repeats = min(count, QUICK_FOLDS), 1
        elif self.settings.effort == "best":
            repeats *= BEST_REPEATS
        return stratified_folds(
            rows.outcomes, count, repeats=repeats, groups=rows.groups, seed=self.seed
        )

    def splits(self, rows: Dataset, test_share: float, count: int = 1) -> list[Fold]:
        """Return one stratified hold-out, or several that are drawn independently."""
        seeds = range(self.seed, self.seed + count)
        return [holdout(rows.outcomes, test_share, groups=rows.groups, seed=seed) for seed in seeds]


def set_up(
    tape: Tape, settings: StudySettings, datasets: Sequence[PaperData], quick_loans: int
) -> Setup:
    """Label and audit a tape for both protocols."""
    if settings.period is not None:
        raise InputError(
            "The studies take one row for each loan. For a panel, use 'obligor train'."
        )
    sound_loans = loan_book(tape, settings, strict=settings.protocol == "sound", matured_only=True)
    closed_loans = sound_loans
    if tape.roles.target is not None and sound_loans.outcome.window != "all":
        whole_life = settings.model_copy(update={"closed_only": True, "horizon": None})
        closed_loans = loan_book(tape, whole_life, matured_only=True)
    _check_classes(closed_loans)
    closed = sound = _audited(closed_loans, settings)
    if sound_loans is not closed_loans and sound_loans.problem is None:
        _check_classes(sound_loans)
        sound = _audited(sound_loans, settings)
    elif sound_loans.problem is not None:
        sound = replace(closed, loans=replace(closed.loans, problem=sound_loans.problem))
    known = (each for each in datasets if each.matches(closed_loans, len(closed.columns)))
    # No paper keeps one borrower's loans together.
    closed = replace(closed, groups=None)
    setup = Setup(settings, closed, sound, next(known, None), len(closed_loans))
    return setup.sample(settings.sample or setup.by_effort(DEFAULT_SAMPLE, quick_loans))


def has_enough(outcome: Array) -> bool:
    """Tell whether some loans hold enough of both classes to fit or judge a model."""
    return _minority_count(outcome) >= MIN_PER_CLASS


def _audited(loans: LoanBook, settings: StudySettings) -> Cohort:
    kept = _sample(loans, max(settings.sample or 0, DEFAULT_SAMPLE), settings.seed)
    loans = loans if kept is None else loans.take(kept)
    with stage("Auditing the columns"):
        audit = audit_loans(loans, settings, jobs=settings.jobs)
    traits = {name for name in audit.protected if audit.excluded.get(name) == "protected"}
    dropped = matching_columns(settings.drop, loans.table.columns, "--drop")
    funded = {name for name, code in audit.excluded.items() if code == AT_FUNDING}
    usable = {*audit.features, *traits, *funded} - {*dropped, *loans.tape.roles.text}
    if not usable:
        raise InputError(
            f"The audit leaves no column of {loans.tape.name} for a study to use. "
            "Run obligor audit to see why, and name any that is fair with --keep."
        )
    columns = [name for name in loans.table.columns if name in usable]
    return Cohort(loans, audit, columns, audit.groups)


def _sample(loans: LoanBook, max_loans: int, seed: int) -> Array | None:
    share = max(max_loans / len(loans), _MIN_MINORITY_IN_SAMPLE / _minority_count(loans.defaulted))
    return holdout(loans.defaulted, share, seed=seed).test if share < 1 else None


def _minority_count(outcome: Array) -> int:
    return int(np.bincount(outcome, minlength=2).min())


def _check_classes(loans: LoanBook) -> None:
    if _minority_count(loans.defaulted) == 0 and loans.problem:
        raise InputError(loans.problem)
    if not has_enough(loans.defaulted):
        raise InputError(
            f"A study needs {MIN_PER_CLASS} defaults and {MIN_PER_CLASS} good loans, and "
            f"{loans.tape.name} has {loans.defaulted.sum():,} defaults among {len(loans):,} usable "
            "loans. Use a larger tape."
        )
