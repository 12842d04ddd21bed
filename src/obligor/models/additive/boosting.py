"""One LightGBM booster on the table as it is."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from lightgbm import Booster

from obligor.base.dataset import Dataset, Validation
from obligor.base.errors import InputError
from obligor.features.inputs import input_names
from obligor.models.additive.base import SumClassifier
from obligor.models.additive.fitting.sampling import (
    base_log_odds,
    class_weighted,
    subsample,
    total_loss,
)
from obligor.models.additive.fitting.tree_text import joined
from obligor.models.additive.fitting.trees import (
    MAX_CELLS,
    MAX_DEPTH,
    BinnedLoans,
    grow,
    held_log_odds,
)
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.stats.splits import holdout

_ROUNDS_PER_CHECKPOINT = 10
_PATIENCE = 2


@dataclass(kw_only=True, eq=False, repr=False)
class LightGBMClassifier(SumClassifier):
    """Gradient-boosted trees, with categories and text entering as numbers.

    Parameters
    ----------
    n_estimators, learning_rate, num_leaves, max_depth, min_child_samples, reg_lambda, max_bin
        As in LightGBM. Trees deeper than 12 may not run as SQL.
    colsample_bytree, class_weight
        Likewise.
    validation_share : float
        The share of loans that is held out to choose the number of trees, up to
        ``n_estimators``. 0 grows them all.
    special_codes, monotone, text
        As in :class:`~obligor.models.additive.logistic.LogisticClassifier`.
    random_state : int
        Fixes every random choice.

    Attributes
    ----------
    feature_importances_ : array
        Each column's share of the gain from all splits.
    n_estimators_ : int
        The number of trees kept.
    """

    n_estimators: int = 500
    learning_rate: float = 0.08
    num_leaves: int = 12
    max_depth: int = MAX_DEPTH
    min_child_samples: int = 20
    reg_lambda: float = 10.0
    colsample_bytree: float = 0.4
    max_bin: int = 63
    class_weight: str | dict | None = None
    validation_share: float = 0.15
    random_state: int = 0

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        validation: Validation | None = None,
    ) -> Self:
        """Fit the model, stopping on ``validation`` (loans, 0/1 outcomes, weights) if given."""
        if self.n_estimators < 1 or not 0 <= self.validation_share < 1:
            raise InputError(
                "LightGBM needs n_estimators of 1 or more, and validation_share from 0 to below 1."
            )
        loans = subsample(self._dataset(X, y, sample_weight, groups))
        train, held = self._split(loans, validation)
        encoding = self._encoding(self.random_state)
        binned = BinnedLoans(encoding.features(train), train, held, self.max_bin, self.random_state)
        start = base_log_odds(train)
        booster = binned.booster(self._tree_parameters(), start)
        self._grow(booster, start, held)
        trees = binned.trees(booster)
        values = [feature.value for feature in binned.features]
        self.sum_ = LogOddsSum(intercept=start, trees=joined(trees, values))
        self.n_estimators_ = len(trees)
        gains = booster.feature_importance("gain")
        by_column = {value.columns[0]: gain for value, gain in zip(values, gains, strict=False)}
        shares = [by_column.get(name, 0.0) for name in input_names(self)]
        self.feature_importances_ = np.array(shares) / (gains.sum() or 1.0)
        return self

    def _split(
        self, loans: Dataset, validation: Validation | None
    ) -> tuple[Dataset, Dataset | None]:
        train, held = loans, None
        if self.validation_share and validation is not None:
            held = self._validation_set(validation)
        elif self.validation_share:
            fold = holdout(
                loans.outcomes, self.validation_share, groups=loans.groups, seed=self.random_state
            )
            if all(len(np.unique(loans.outcomes[part])) == 2 for part in fold):
                train, held = loans.take(fold.train), loans.take(fold.test)
        train = subsample(train, MAX_CELLS // loans.inputs.width, self.random_state)
        weighting = (self.class_weight, self.classes_)
        return class_weighted(train, *weighting), held and class_weighted(held, *weighting)

    def _tree_parameters(self) -> dict[str, Any]:
        names = "learning_rate num_leaves max_depth min_child_samples reg_lambda colsample_bytree"
        return {name: getattr(self, name) for name in names.split()}

    def _grow(self, booster: Booster, start: float, held: Dataset | None) -> None:
        """Stop early on the validation loss, and roll back to the best checkpoint."""
        if held is None:
            grow(booster, self.n_estimators)
            return
        losses, sizes = [], []
        for done in range(0, self.n_estimators, _ROUNDS_PER_CHECKPOINT):
            grow(booster, min(_ROUNDS_PER_CHECKPOINT, self.n_estimators - done))
            losses.append(total_loss(held, start + held_log_odds(booster)))
            sizes.append(booster.num_trees())
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
        for _ in range(sizes[-1] - sizes[np.argmin(losses)]):
            booster.rollback_one_iter()
