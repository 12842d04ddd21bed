"""The out-of-time check of a live book: train again on the book as it stood at an earlier date."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from obligor.base.arrays import Array
from obligor.base.settings import TrainingSettings
from obligor.base.settings.preparation import PreparationSettings
from obligor.checks.audit import Audit
from obligor.loans.book import LoanBook
from obligor.losses.backtest import LossBacktest, backtest_losses
from obligor.losses.fitting import LossData, fit_losses
from obligor.stats.samples import fixed_sample
from obligor.stats.splits import stratified_folds
from obligor.training.comparison import Finalist, compare_candidates
from obligor.training.split import MIN_ON_TAPE, MIN_TO_TEST
from obligor.training.testing import HeldOut, evaluate_champion

# The loans made after the earlier date hold this share of the defaults seen so far.
_LATER_DEFAULTS = 0.3
_MAX_LOANS, _FOLDS = 50_000, 3
_QUICK_MODEL, _MAX_QUICK_LOANS = "logistic", 20_000


@dataclass(frozen=True)
class Refit:
    """A recipe fitted on the book of ``as_of``. ``today`` holds its loans as they are now."""

    as_of: datetime.date
    finalist: Finalist
    today: LoanBook


@dataclass(frozen=True)
class Rewound(Refit):
    """The champion's recipe, fitted on an earlier book and tested on the loans made since."""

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
    estimators: Mapping[str, Any],
    settings: TrainingSettings,
) -> Rewound | None:
    """Run the check, or return None if either side would hold too few defaults."""
    later = loans.histories.age < _months_back(loans)
    if groups is not None:
        later &= ~np.isin(groups, groups[~later])
    test = loans.take(np.flatnonzero(later)[fixed_sample(int(later.sum()), _MAX_LOANS)])
    if _minority_count(test) < MIN_TO_TEST:
        return None
    if (
        refit := _refit(loans, features, groups, champion, estimators, settings, _MAX_LOANS)
    ) is None:
        return None
    past = refit.finalist.out_of_fold
    scored = refit.finalist.score(replace(test, outcome=past.loans.outcome))
    return Rewound(**vars(refit), test=evaluate_champion(champion, past, scored))


def rewind_losses(
    loans: LoanBook,
    audit: Audit,
    refit: Refit | None,
    data: LossData,
    settings: TrainingSettings,
) -> LossBacktest | None:
    """Back-test the forecast of losses. With no ``refit`` at hand, a quick model is fitted."""
    quick = settings.model_copy(update={"effort": "quick", "prepare": PreparationSettings()})
    refit = refit or _refit(
        loans, audit.features, audit.groups, _QUICK_MODEL, {}, quick, _MAX_QUICK_LOANS
    )
    if refit is None:
        return None
    past, today = refit.finalist.out_of_fold, refit.today
    settings = settings.model_copy(update={"anchor_rate": None})
    losses = fit_losses(past.loans, past.probability, audit.features, data, settings, today)
    return backtest_losses(
        refit.finalist.name, past.loans, past.probability, losses, today, data, settings
    )


def _months_back(loans: LoanBook) -> int:
    return int(np.ceil(np.quantile(loans.histories.age[loans.defaulted > 0], _LATER_DEFAULTS)))


def _refit(
    loans: LoanBook,
    features: Sequence[str],
    groups: Array | None,
    name: str,
    estimators: Mapping[str, Any],
    settings: TrainingSettings,
    max_loans: int,
) -> Refit | None:
    months = _months_back(loans)
    rows = np.flatnonzero(loans.histories.age >= months)
    rows = rows[fixed_sample(len(rows), max_loans)]
    today = loans.take(rows)
    past = today.rewound(months)
    if past.as_of is None or _minority_count(past) < MIN_ON_TAPE:
        return None
    groups = None if groups is None else groups[rows]
    folds = stratified_folds(past.defaulted, _FOLDS, groups=groups, seed=settings.seed)
    settings = settings.model_copy(update={"champion": name, "tune": "none", "anchor_rate": None})
    estimators = {name: estimators[name]} if name in estimators else {}
    compared = compare_candidates(
        [] if estimators else [name],
        estimators,
        past.with_own_curves(),
        features,
        groups,
        folds,
        settings,
        "Fitting the rewound book",
    )
    return Refit(past.as_of, compared.finalist(name), today)


def _minority_count(loans: LoanBook) -> int:
    return int(np.bincount(loans.defaulted, minlength=2).min())
