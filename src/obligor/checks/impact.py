"""A small booster's AUC with and without the leaks."""

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.parallel import in_threads
from obligor.checks.audit import Audit
from obligor.checks.columns import as_numbers
from obligor.loans.book import LoanBook
from obligor.stats.discrimination import auc
from obligor.stats.splits import Fold

HONEST, WITH_LEAKS = "The columns kept", "With the leaks too"

_MAX_ROWS, _MAX_CELLS = 15_000, 1_000_000
_MAX_STRONG = 4
_ROUNDS = 40
_BOOSTER = {
    "objective": "binary",
    "learning_rate": 0.15,
    "num_leaves": 8,
    "max_bin": 63,
    "min_data_in_leaf": 10,
    "lambda_l2": 10,
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}
# A level's default rate is pulled towards the overall one as if by this many loans.
_PRIOR_LOANS = 50


def leak_impact(
    loans: LoanBook, audit: Audit, fold: Fold, seed: int = 0, jobs: int | None = None
) -> pl.DataFrame:
    """Return a small booster's AUC on ``fold``, for each of a few sets of ``columns``.

    The sets are the features, the features with the leaks, and the features without each of the
    strongest columns. The frame is empty when there is no leak and no strong column.
    """
    choices = {HONEST: audit.features}
    if audit.leaks:
        choices[WITH_LEAKS] = audit.features + audit.leaks
    for strong in audit.strong[:_MAX_STRONG]:
        choices[f"Without {strong}"] = [name for name in audit.features if name != strong]
    if len(choices) == 1:
        return pl.DataFrame(schema={"columns": pl.String, "auc": pl.Float64})

    import lightgbm

    names, random = audit.features + audit.leaks, np.random.default_rng(seed)
    count = min(_MAX_ROWS, _MAX_CELLS // len(names))
    train, test = (_balanced_sample(rows, loans.defaulted, count, random) for rows in fold)
    values = _encoded(loans, names, train, test)
    outcome = loans.defaulted[train]
    weights = None if loans.weights is None else loans.weights[test]

    def score(chosen: list[str]) -> float:
        if not chosen:
            return 0.5
        matrix = np.column_stack([values[name] for name in chosen])
        parameters = _BOOSTER | {"seed": seed}
        known = lightgbm.Dataset(matrix[: len(train)], outcome, params=parameters)
        booster = lightgbm.train(parameters, known, _ROUNDS)
        risk = booster.predict(matrix[len(train) :], num_threads=1)
        return auc(loans.defaulted[test], np.asarray(risk), weights)

    scores = list(in_threads(score, choices.values(), jobs))
    return pl.DataFrame({"columns": list(choices), "auc": scores})


def _balanced_sample(
    rows: Array, defaulted: Array, count: int, random: np.random.Generator
) -> Array:
    """Keep up to half of ``count`` from each class. AUC does not depend on their balance."""
    shuffled = random.permutation(rows)
    return np.concatenate([shuffled[defaulted[shuffled] == bad][: count // 2] for bad in (0, 1)])


def _encoded(loans: LoanBook, names: list[str], train: Array, test: Array) -> dict[str, Floats]:
    rows = np.r_[train, test]
    dates = None if loans.dates is None else loans.dates[rows]
    values = {}
    for name, column in columns_of(loans.table, names).items():
        values[name] = as_numbers(column.gather(rows), dates)
        if column.dtype == pl.Categorical:
            values[name] = _level_rates(values[name], loans.defaulted[train])
    return values


def _level_rates(codes: Floats, outcome: Array) -> Floats:
    """Replace each level by its default rate in training, and rare ones by the overall rate."""
    level = np.nan_to_num(codes + 1).astype(np.intp)
    seen = np.bincount(level[: len(outcome)], minlength=level.max() + 1)
    excess = np.bincount(level[: len(outcome)], outcome - outcome.mean(), len(seen))
    return np.where(seen >= _PRIOR_LOANS / 5, excess / (seen + _PRIOR_LOANS), 0)[level]
