"""The test rows of a panel: other loans than the training rows', and later periods."""

import datetime

import numpy as np

from obligor.base.arrays import Array
from obligor.loans.panel.book import PanelBook
from obligor.stats.splits import Fold, holdout

# The later periods hold about this share of the defaults, where the horizon leaves the choice.
_LATER_SHARE = 0.35
_MIN_LOANS_TO_TRAIN, _MIN_LOANS_TO_TEST = 30, 15


def divide_panel(
    loans: PanelBook, groups: Array | None, share: float, start: datetime.date | None, seed: int
) -> tuple[Fold, int | None, str]:
    """Return the two sides, the first test period if they differ in time, and a description.

    Training outcomes are to be watched up to that period and no further, and the test rows'
    outcomes begin in the next, so that no period's defaults are on both sides.
    """
    by_loan = holdout(loans.defaulted, share, groups=groups, seed=seed)
    drawn, calendar = f"a random {share:.0%} of the loans", loans.panel.calendar
    cut = _usual_cut(loans) if start is None else calendar.period_of(start, "--test-from")
    if cut is not None:
        earlier = loans.period < cut
        fold = Fold(by_loan.train[earlier[by_loan.train]], by_loan.test[~earlier[by_loan.test]])
        if start is not None or _holds_enough(loans, fold, cut):
            return fold, cut, f"{drawn}, from {calendar.label(cut)} on"
    why = "the tape is too short, or has too few defaults, for a test on later periods"
    why = "the periods count each loan's age" if calendar.by_age else why
    return by_loan, None, f"{drawn} in all periods, since {why}"


def _usual_cut(loans: PanelBook) -> int | None:
    """Leave each side some rows that are watched for the whole horizon."""
    earliest, latest = loans.period.min() + loans.horizon, loans.period.max() + 1 - loans.horizon
    if earliest > latest or loans.panel.calendar.by_age:
        return None
    usual = np.quantile(loans.period[loans.defaulted > 0], 1 - _LATER_SHARE, method="lower")
    return int(np.clip(usual, earliest, latest))


def _holds_enough(loans: PanelBook, fold: Fold, cut: int) -> bool:
    train, test = loans.until(cut).take(fold.train), loans.take(fold.test)
    to_train, to_test = (len(np.unique(side.loan[side.defaulted > 0])) for side in (train, test))
    return to_train >= _MIN_LOANS_TO_TRAIN and to_test >= _MIN_LOANS_TO_TEST
