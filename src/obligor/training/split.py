"""Which loans train the model, which test it, and how the training loans are folded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from obligor.base.arrays import Array
from obligor.base.errors import InputError, listing
from obligor.base.settings import TrainingSettings
from obligor.checks.audit import Audit
from obligor.checks.repeats.groups import loan_groups
from obligor.loans.book import LoanBook
from obligor.loans.events import Histories
from obligor.loans.labelling import loan_book
from obligor.loans.panel.book import PanelBook, saved_panel_book
from obligor.loans.related.joining import load_like
from obligor.loans.vintages import vintage_labels
from obligor.stats.rates import weights_or_ones
from obligor.stats.splits import (
    Fold,
    holdout,
    out_of_time,
    rolling_folds,
    start_of_latest,
    stratified_folds,
)
from obligor.training.panel_split import divide_panel

# Of each outcome: on the whole tape, among the training loans, and among the test loans.
MIN_ON_TAPE, MIN_TO_TRAIN, MIN_TO_TEST = 25, 15, 5
# With this many training loans, or of each outcome, three folds tell models apart as well as five,
# for half the work.
MANY_LOANS, MANY_OF_EACH = 300_000, 1_500
# The latest loans can test a model only if they have had time to show this share of their defaults.
_MIN_MATURITY = 0.8
BY_VINTAGE = "by-vintage"


@dataclass(frozen=True)
class Split:
    """The two sides. ``fold`` gives their positions, unless the test loans came from a file.

    ``neither`` counts loans on no side, because their borrower or their duplicate is on the other.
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
    elif isinstance(loans, PanelBook):
        split = _by_loan_and_period(loans, audit, settings)
    elif settings.test_from is not None:
        start = np.datetime64(settings.test_from)
        fold = out_of_time(_dates(loans, "--test-from"), start, groups=audit.groups)
        split = _by_fold(loans, audit, fold, "out-of-time", f"the loans made from {start} on")
    else:
        split = _by_default(loans, audit, settings)
    advice = "Choose other test loans with --test, --test-from or --test-share."
    require_both_outcomes(split.train.defaulted, MIN_TO_TRAIN, "the training loans", advice)
    require_both_outcomes(split.test.defaulted, MIN_TO_TEST, "the test loans", advice)
    # The curves are part of the model, so they must not see the test loans either.
    return replace(split, train=split.train.with_own_curves())


def fold_count(split: Split, settings: TrainingSettings) -> int:
    """Return the number of folds asked for, or the one that suits the effort and the size."""
    rarer = np.bincount(split.train.defaulted, minlength=2).min()
    many = len(split.train) > MANY_LOANS or (settings.effort != "best" and rarer >= MANY_OF_EACH)
    return settings.folds or (3 if settings.effort == "quick" or many else 5)


def comparison_folds(split: Split, settings: TrainingSettings) -> list[Fold]:
    """Divide the training loans into the folds that all models share."""
    outcome, count = split.train.defaulted, fold_count(split, settings)
    if settings.validation == "rolling" and isinstance(split.train, PanelBook):
        raise InputError(
            "A panel's folds keep each loan whole, and its test is already on later periods. "
            "Remove --validation rolling."
        )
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


def all_loans(loans: LoanBook, audit: Audit, split: Split) -> tuple[LoanBook, Array | None]:
    """Return the training and the test loans together, and their groups."""
    train, test = split.train, split.test
    if split.fold is not None:
        return replace(loans, curves=train.curves), audit.groups
    if isinstance(train, PanelBook):
        raise InputError("--refit cannot join two panels. Put both in one tape, without --test.")
    columns = train.tape.rules.select(audit.features).columns
    table = _stacked(train.table[list(columns)], test.table[list(columns)])
    histories = zip(vars(train.histories).values(), vars(test.histories).values(), strict=True)
    weights = [weights_or_ones(side.sample_weights, len(side)) for side in (train, test)]
    both = replace(
        train,
        table=table,
        histories=Histories(*map(np.concatenate, histories)),
        dates=None,
        sample_weights=None if train.sample_weights is None else np.concatenate(weights),
        outcome=test.outcome if test.is_live else train.outcome,
    )
    return both, loan_groups(table, audit.features, None)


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
        if loans.maturity[loans.dates >= start].mean() < _MIN_MATURITY:
            return _by_vintage(loans, audit, settings)
        if _is_usable(fold, loans.defaulted, settings.test_share):
            return _by_fold(loans, audit, fold, "out-of-time", f"the latest loans, from {start} on")
        why_not_latest = ", since no date divides the loans into two usable parts"
    fold = holdout(loans.defaulted, settings.test_share, groups=audit.groups, seed=settings.seed)
    description = f"a stratified random {settings.test_share:.0%} of the loans{why_not_latest}"
    return _by_fold(loans, audit, fold, "stratified", description)


def _by_vintage(loans: LoanBook, audit: Audit, settings: TrainingSettings) -> Split:
    vintages = vintage_labels(_dates(loans, "A live book")).rank("dense").to_numpy().astype(int)
    share, seed = settings.test_share, settings.seed
    fold = holdout(loans.defaulted, share, groups=audit.groups, seed=seed, periods=vintages)
    description = f"a random {share:.0%} of each vintage, since the latest loans are too young"
    return _by_fold(loans, audit, fold, BY_VINTAGE, description)


def _by_loan_and_period(loans: PanelBook, audit: Audit, settings: TrainingSettings) -> Split:
    fold, cut, description = divide_panel(
        loans, audit.groups, settings.test_share, settings.test_from, settings.seed
    )
    if cut is None:
        return _by_fold(loans, audit, fold, "by-loan", description)
    split = _by_fold(loans, audit, fold, "out-of-time", description)
    return replace(split, train=loans.until(cut).take(fold.train))


def _is_usable(fold: Fold, defaulted: Array, share: float) -> bool:
    """Tell whether a division by date leaves each side enough of both outcomes."""
    train, test = (np.bincount(defaulted[side], minlength=2) for side in fold)
    sizeable = train.sum() >= (1 - share) / 2 * len(defaulted) and test.sum() >= share / 5 * len(
        defaulted
    )
    return bool(sizeable and train.min() >= MIN_TO_TRAIN and test.min() >= MIN_TO_TEST)


def _by_fold(loans: LoanBook, audit: Audit, fold: Fold, kind: str, description: str) -> Split:
    groups = None if audit.groups is None else audit.groups[fold.train]
    neither = len(loans) - len(fold.train) - len(fold.test)
    return Split(
        loans.take(fold.train), loans.take(fold.test), groups, kind, description, neither, fold
    )


def _by_file(loans: LoanBook, audit: Audit, settings: TrainingSettings) -> Split:
    """Test on another tape, and keep its borrowers and its loans out of training."""
    same_outcome = settings.model_copy(update=loans.outcome.as_options())
    tape = load_like(settings.test, same_outcome, loans.tape)
    # The training loans' curves judge a test tape that is too young to give its own.
    test: LoanBook
    if isinstance(loans, PanelBook):
        test = saved_panel_book(tape, same_outcome, loans.panel, loans.outcome)
    else:
        test = loan_book(tape, same_outcome, strict=loans.curves is None)
    test = replace(test, outcome=test.outcome.model_copy(update={"life": loans.outcome.life}))
    if test.problem and not test.is_live:
        raise InputError(test.problem)
    if absent := [column for column in audit.features if column not in test.table.columns]:
        raise InputError(
            f"The test tape lacks the columns {listing(absent)}. Add them, or --drop them."
        )
    keys = [name for name in test.table.columns if name in (loans.tape.roles.borrower, *audit.keys)]
    compared = list(dict.fromkeys([*audit.features, *keys]))
    both = _stacked(loans.table[compared], test.table[compared])
    shared = loan_groups(both, [] if loans.outcome.period else audit.features, *keys)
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
