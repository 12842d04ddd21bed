import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from obligor.features.collinearity import VifFilter, vif_table
from obligor.features.screening import (
    Screening,
    Summary,
    chi_square,
    level_table,
    number_tests,
    t_test,
)


@pytest.mark.parametrize(
    ("good", "bad", "published"),
    [
        ([6721, 1997, 5, 519, 100, 10, 10], [236, 3301, 1581, 850, 5, 10, 10], 7731.01),
        ([12, 10, 6381, 2612, 349], [10, 10, 231, 5733, 9], 6798.208),
        (
            [5480, 1231, 1029, 554, 369, 587, 42, 49, 21],
            [1003, 1447, 790, 1158, 839, 482, 143, 126, 5],
            3053.48,
        ),
    ],
)
def test_chi_square_gives_the_values_of_maloney_hong_and_nag(good, bad, published):
    assert chi_square(good, bad).statistic == pytest.approx(published, rel=1e-3)


def test_levels_with_blanks_match_scipy(sample_loans):
    inputs, y = sample_loans
    levels = level_table(inputs["home"], y)
    assert levels["level"].to_list() == ["own", "rent", "MISSING"]
    assert levels["bad"][1] == y[(inputs["home"] == "rent").fill_null(False)].sum()
    peer = stats.chi2_contingency(levels["good", "bad"].to_numpy(), correction=False)
    assert_allclose(levels["expected_good", "expected_bad"], peer.expected_freq)
    assert_allclose(chi_square(levels["good"], levels["bad"])[:3], peer[:3])


@pytest.mark.parametrize("kind", ["pooled", "welch"])
def test_t_tests_match_scipy_and_leave_blanks_out(sample_loans, kind):
    inputs, y = sample_loans
    income = inputs["income"].to_numpy()
    peer = stats.ttest_ind(
        income[y == 1], income[y == 0], equal_var=kind == "pooled", nan_policy="omit"
    )
    assert_allclose(number_tests(inputs, y, kind)["t", "p"].row(0), peer)


def test_t_test_from_summaries_worked_by_hand():
    good, bad = Summary(mean=10, sd=2, loans=4), Summary(mean=15, sd=8, loans=8)
    assert t_test(good, bad, "welch")[0] == pytest.approx(5 / 3)
    assert t_test(good, bad, "pooled")[0] == pytest.approx(5 / np.sqrt(46 * 3 / 8))


def test_screening_drops_noise_constants_and_empties_but_not_text(sample_loans):
    inputs, y = sample_loans
    inputs = inputs.drop("late").with_columns(
        same=0.1, empty=pl.lit(None, pl.Float64), word=pl.lit("x"), job=pl.lit("cook")
    )
    kept = Screening(0.01, text=["job"]).fit_transform(inputs, y)
    assert kept.columns == ["income", "grade", "home", "job"]


def test_screening_keeps_one_column_when_none_passes(sample_loans):
    assert Screening(1e-99).fit_transform(*sample_loans).width == 1


def test_german_vifs_are_the_published_ones(german_credit):
    table = vif_table(german_credit[0])
    published = [7.3588, 4.5758, 7.9587, 7.7354, 10.9257, 6.6793, 8.7906]
    assert table["uncentred"].round(4).to_list() == published
    assert table["centred"].round(2).to_list() == [1.86, 1.99, 1.23, 1.08, 1.12, 1.04, 1.03]


def test_the_vif_filter_drops_what_repeated_regressions_would():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(300, 3)) @ random.normal(size=(3, 9))
    table = left = pl.DataFrame(matrix + random.normal(0, 0.3, matrix.shape))
    while (factors := np.diag(np.linalg.inv(np.corrcoef(left.to_numpy().T)))).max() > 5:
        left = left.drop(left.columns[factors.argmax()])
    assert 1 < left.width < 8
    assert VifFilter(5).fit_transform(table).equals(left)


def test_an_exact_copy_has_an_infinite_vif_and_goes(sample_loans):
    inputs = sample_loans[0].with_columns(twice=2 * pl.col("noise"), same=1)
    factors = dict(vif_table(inputs)["column", "centred"].rows())
    assert factors == pytest.approx(
        {"income": 1, "late": 1, "noise": np.inf, "twice": np.inf}, 0.05
    )
    assert VifFilter().fit(inputs).dropped_ == ["twice"]
