"""Which loans train the model, which test it, and how the training loans are folded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.dataset import Dataset
from obligor.base.errors import InputError, listing
from obligor.base.settings import TrainingSettings
from obligor.checks.audit import Audit
from obligor.checks.repeats import loan_groups
from obligor.features.weights import as_loan_counts
from obligor.loans.book import LoanBook, loan_book
from obligor.loans.tape import load_tape
from obligor.stats.rates import weights_or_ones
from obligor.stats.splits import (
    Fold,
    holdout,
    out_of_time,
    rolling_folds,
    start_of_latest,
    stratified_folds,
)

# Of each outcome: on the whole tape, among the training loans, and among the test loans.
LEAST_ON_TAPE, LEAST_TO_TRAIN, LEAST_TO_TEST = 25, 15, 5
# From this many training loans on, three folds tell models apart as well as five.
MANY_LOANS = 300_000


@dataclass(frozen=True)
class Split:
    """The two sides. ``fold`` gives their positions, unless the test loans came from a file.

    ``neither`` counts loans on no side, because their borrower or their twin is on the other.
    """

    train: LoanBook
    test: LoanBook
    groups: Array | None
    kind: str
    description: str
    neither: int
    fold: Fold | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "description": self.description,
            "train": len(self.train),
            "test": len(self.test),
            "neither": self.neither,
        }


def require_both_outcomes(defaulted: Array, least: int, which: str, advice: str) -> None:
    """Stop unless there are ``least`` defaults and as many good loans."""
    defaults = int(defaulted.sum())
    if min(defaults, len(defaulted) - defaults) < least:
        lacking = "defaults" if 2 * defaults < len(defaulted) else "good loans"
        raise InputError(
            f"Too few {lacking}: {which} hold {defaults:,} defaults and "
            f"{len(defaulted) - defaults:,} good loans, and at least {least} of each are needed. "
            + advice
        )


def split_loans(loans: LoanBook, audit: Audit, settings: TrainingSettings) -> Split:
    """Set the test loans apart: those asked for, else the latest, else a stratified draw."""
    if settings.test is not None and settings.test_from is not None:
        raise InputError("--test and --test-from each choose the test loans. Give only one.")
    if settings.test is not None:
        split = _by_file(loans, audit, settings)
    elif settings.test_from is not None:
        start = np.datetime64(settings.test_from)
        fold = out_of_time(_dates(loans, "--test-from"), start, groups=audit.groups)
        split = _by_fold(loans, audit, fold, "out-of-time", f"the loans made from {start} on")
    else:
        split = _by_default(loans, audit, settings)
    advice = "Choose other test loans with --test, --test-from or --test-share."
    require_both_outcomes(split.train.defaulted, LEAST_TO_TRAIN, "the training loans", advice)
    require_both_outcomes(split.test.defaulted, LEAST_TO_TEST, "the test loans", advice)
    return split


def fold_count(split: Split, settings: TrainingSettings) -> int:
    """Return the number of folds asked for, or the one that suits the effort and the size."""
    return settings.folds or (
        3 if settings.effort == "quick" or len(split.train) > MANY_LOANS else 5
    )


def comparison_folds(split: Split, settings: TrainingSettings) -> list[Fold]:
    """Divide the training loans into the folds that all models share."""
    outcome, count = split.train.defaulted, fold_count(split, settings)
    if settings.validation == "rolling":
        dates = _dates(split.train, "--validation rolling")
        folds = rolling_folds(dates, count, groups=split.groups)
    elif settings.validation == "holdout":
        seeds = range(settings.seed, settings.seed + settings.repeats)
        folds = [holdout(outcome, 1 / count, groups=split.groups, seed=seed) for seed in seeds]
    else:
        folds = stratified_folds(
            outcome, count, repeats=settings.repeats, groups=split.groups, seed=settings.seed
        )
    if not folds:
        raise InputError("The training loans share one date, so use --validation stratified.")
    for side in (side for fold in folds for side in fold):
        require_both_outcomes(outcome[side], 2, "the loans of one fold", "Ask for fewer --folds.")
    return folds


def rows_of(loans: LoanBook, audit: Audit, groups: Array | None) -> Dataset:
    """Return the loans as the runner takes them."""
    return _weighted(loans.inputs(audit.features), loans.defaulted, loans.weights, groups)


def all_rows(loans: LoanBook, audit: Audit, split: Split) -> Dataset:
    """Return the training and the test loans together."""
    if split.fold is not None:
        return rows_of(loans, audit, audit.groups)
    sides = (split.train, split.test)
    inputs = _stacked(*(side.inputs(audit.features) for side in sides))
    weights = np.concatenate([weights_or_ones(side.weights, len(side)) for side in sides])
    outcome = np.concatenate([side.defaulted for side in sides])
    groups = loan_groups(inputs, audit.features, None)
    return _weighted(inputs, outcome, None if loans.weights is None else weights, groups)


def _weighted(
    inputs: pl.DataFrame, outcome: Array, weights: Array | None, groups: Array | None
) -> Dataset:
    # Other libraries' penalties count a weight as so many loans.
    return Dataset(
        inputs, outcome, None if weights is None else as_loan_counts(outcome, weights), groups
    )


def _stacked(training: pl.DataFrame, test: pl.DataFrame) -> pl.DataFrame:
    """Join two tapes' rows. Only the training tape knows the order of a category's levels."""
    columns = [
        theirs.cast(pl.String).cast(ours.dtype, strict=False) if ours.dtype == pl.Enum else theirs
        for ours, theirs in zip(training, test, strict=True)
    ]
    return pl.concat([training, pl.DataFrame(columns)], how="vertical_relaxed")


def _by_default(loans: LoanBook, audit: Audit, settings: TrainingSettings) -> Split:
    why_not_latest = ""
    if loans.dates is not None:
        start = start_of_latest(loans.dates, settings.test_share)
        fold = out_of_time(loans.dates, start, groups=audit.groups)
        if _is_usable(fold, loans.defaulted, settings.test_share):
            return _by_fold(loans, audit, fold, "out-of-time", f"the latest loans, from {start} on")
        why_not_latest = ", since no date divides the loans into two usable parts"
    fold = holdout(loans.defaulted, settings.test_share, groups=audit.groups, seed=settings.seed)
    description = f"a stratified random {settings.test_share:.0%} of the loans{why_not_latest}"
    return _by_fold(loans, audit, fold, "stratified", description)


def _is_usable(fold: Fold, defaulted: Array, share: float) -> bool:
    """Tell whether a division by date leaves each side enough of both outcomes."""
    train, test = (np.bincount(defaulted[side], minlength=2) for side in fold)
    sizeable = train.sum() >= (1 - share) / 2 * len(defaulted) and test.sum() >= share / 5 * len(
        defaulted
    )
    return bool(sizeable and train.min() >= LEAST_TO_TRAIN and test.min() >= LEAST_TO_TEST)


def _by_fold(loans: LoanBook, audit: Audit, fold: Fold, kind: str, description: str) -> Split:
    groups = None if audit.groups is None else audit.groups[fold.train]
    neither = len(loans) - len(fold.train) - len(fold.test)
    return Split(
        loans.take(fold.train), loans.take(fold.test), groups, kind, description, neither, fold
    )


def _by_file(loans: LoanBook, audit: Audit, settings: TrainingSettings) -> Split:
    """Test on another tape, and keep its borrowers and its loans out of training."""
    same_outcome = settings.model_copy(update=loans.outcome.as_options())
    tape = load_tape(settings.test, same_outcome, loans.tape.rules, loans.tape.terms)
    test = loan_book(tape, same_outcome)
    if absent := [column for column in audit.features if column not in test.table.columns]:
        raise InputError(
            f"The test tape lacks the columns {listing(absent)}. Add them, or --drop them."
        )
    borrower = (
        loans.tape.roles.borrower if loans.tape.roles.borrower in test.table.columns else None
    )
    compared = [*audit.features, *([borrower] if borrower else [])]
    both = _stacked(loans.table[compared], test.table[compared])
    shared = loan_groups(both, audit.features, borrower)
    kept = np.arange(len(loans))
    if shared is not None:
        kept = np.flatnonzero(~np.isin(shared[: len(loans)], shared[len(loans) :]))
    groups = None if audit.groups is None else audit.groups[kept]
    description = f"the loans of {test.tape.name}"
    return Split(loans.take(kept), test, groups, "file", description, len(loans) - len(kept))


def _dates(loans: LoanBook, option: str) -> Array:
    if loans.dates is None:
        raise InputError(f"{option} needs each loan's date. Name its column with --date.")
    return loans.dates
