"""The out-of-time check of a live book: train again on the book as it stood at an earlier date."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obligor.base.arrays import Array
from obligor.base.settings import TrainingSettings
from obligor.loans.book import LoanBook
from obligor.stats.samples import fixed_sample
from obligor.stats.splits import stratified_folds
from obligor.training.comparison import Finalist, compare_candidates
from obligor.training.split import MIN_ON_TAPE, MIN_TO_TEST
from obligor.training.testing import HeldOut, evaluate_champion

# The loans made after the earlier date hold this share of the defaults seen so far.
_LATER_DEFAULTS = 0.3
_MAX_LOANS, _FOLDS = 50_000, 3


@dataclass(frozen=True)
class Rewound:
    """The champion's recipe, fitted on the book of ``as_of`` and tested on the loans made since."""

    as_of: datetime.date
    months: int
    finalist: Finalist
    test: HeldOut

    def to_dict(self) -> dict[str, Any]:
        return {
            "as_of": self.as_of.isoformat(),
            "trained_on": len(self.finalist.out_of_fold.loans),
            "test": self.test.metrics,
            "baseline": self.test.baseline and self.test.baseline.to_dict(),
        }


def rewind(
    loans: LoanBook,
    features: Sequence[str],
    groups: Array | None,
    champion: str,
    own: Mapping[str, Any],
    settings: TrainingSettings,
) -> Rewound | None:
    """Run the check, or return None if either side would hold too few defaults."""
    age = loans.histories.age
    months = int(np.ceil(np.quantile(age[loans.defaulted > 0], _LATER_DEFAULTS)))
    past, later = loans.rewound(months), age < months
    earlier_rows = np.flatnonzero(~later)
    if groups is not None:
        later &= ~np.isin(groups, groups[earlier_rows])
    earlier_rows, later_rows = (
        rows[fixed_sample(len(rows), _MAX_LOANS)] for rows in (earlier_rows, np.flatnonzero(later))
    )
    as_of = past.as_of
    past, test = past.take(earlier_rows), loans.take(later_rows)
    if as_of is None or min(_rarer(past) - MIN_ON_TAPE, _rarer(test) - MIN_TO_TEST) < 0:
        return None
    past, groups = past.with_own_curves(), None if groups is None else groups[earlier_rows]
    folds = stratified_folds(past.defaulted, _FOLDS, groups=groups, seed=settings.seed)
    settings = settings.model_copy(
        update={"champion": champion, "tune": "none", "anchor_rate": None}
    )
    own = {champion: own[champion]} if champion in own else {}
    names = [] if own else [champion]
    finalist = compare_candidates(names, own, past, features, groups, folds, settings).finalist(
        champion
    )
    scored = finalist.score(replace(test, outcome=past.outcome))
    return Rewound(
        as_of, months, finalist, evaluate_champion(champion, finalist.out_of_fold, scored)
    )


def _rarer(loans: LoanBook) -> int:
    return int(np.bincount(loans.defaulted, minlength=2).min())
