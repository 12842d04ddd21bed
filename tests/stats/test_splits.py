import numpy as np
import pytest

from obligor.stats.splits import (
    holdout,
    out_of_time,
    rolling_folds,
    start_of_latest,
    stratified_folds,
)

RANDOM = np.random.default_rng(0)
OUTCOME = (RANDOM.random(1000) < 0.1).astype(int)
GROUPS = RANDOM.integers(0, 700, 1000)
DATES = np.datetime64("2015-01-01") + 30 * RANDOM.integers(0, 40, 1000)


def test_folds_cover_each_loan_once_in_each_repeat_with_even_defaults():
    folds = stratified_folds(OUTCOME, 5, repeats=2)
    assert np.bincount(np.concatenate([fold.test for fold in folds])).tolist() == [2] * 1000
    assert np.ptp([OUTCOME[fold.test].sum() for fold in folds]) <= 1
    assert not np.array_equal(folds[0].test, folds[5].test)


def test_a_holdout_takes_its_share_of_each_class():
    tested = OUTCOME[holdout(OUTCOME, 0.3).test]
    assert np.bincount(tested).tolist() == np.round(0.3 * np.bincount(OUTCOME)).tolist()


@pytest.mark.parametrize(
    "folds",
    [
        stratified_folds(OUTCOME, 4, groups=GROUPS),
        [holdout(OUTCOME, 0.25, groups=GROUPS)],
        [out_of_time(DATES, start_of_latest(DATES, 0.25), groups=GROUPS)],
        rolling_folds(DATES, 3, groups=GROUPS),
    ],
)
def test_no_group_is_on_both_sides(folds):
    for train, test in folds:
        assert len(test) and not set(GROUPS[train]) & set(GROUPS[test])


def test_rolling_folds_test_on_later_loans_only():
    folds = rolling_folds(DATES, 4)
    assert len(folds) == 4
    assert all(DATES[train].max() < DATES[test].min() for train, test in folds)


def test_the_latest_loans_are_about_the_share_asked_for():
    assert np.mean(start_of_latest(DATES, 0.25) <= DATES) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_a_holdout_takes_its_share_of_the_loans_however_uneven_the_groups(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(0, random.integers(100, 2000), 1000)
    groups[: random.integers(260, 600)] = -1
    train, test = holdout(OUTCOME, 0.25, groups=groups, seed=seed)
    assert len(test) == pytest.approx(250, abs=15)
    assert not set(groups[train]) & set(groups[test])
