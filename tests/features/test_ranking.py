import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.preprocessing import minmax_scale

from obligor.features.ranking import CompositeRanking, ranking_table


@pytest.fixture(scope="module")
def sample():
    random = np.random.default_rng(0)
    y = (random.random(3000) < 0.2).astype(int)
    columns = [
        random.normal(0.1 * y),
        random.lognormal(10 - 0.6 * y),
        random.poisson(0.3 + 0.3 * y),
        random.random(3000) < 0.3 + 0.1 * y,
        random.normal(size=3000).round(1),
        1e9 + random.integers(0, 3 + y),
    ]
    return np.column_stack(columns), y


def test_the_five_tests_agree_with_scikit_learn_and_scipy(sample):
    X, y = sample
    table = ranking_table(X, y, seed=3).sort("position")
    good, bad = X[y == 0], X[y == 1]
    f, f_p = f_classif(X - X.mean(axis=0), y)
    information = mutual_info_classif(X, y, random_state=3)
    ranks = stats.mannwhitneyu(bad, good, method="asymptotic")
    z = stats.norm.isf(stats.mannwhitneyu(bad, good, use_continuity=False).pvalue / 2)
    r, r_p = np.array([stats.pointbiserialr(y, column) for column in X.T]).T
    ks = stats.ks_2samp(good, bad, method="asymp")
    expected = {
        "anova_f": f,
        "anova_f_p": f_p,
        "mann_whitney": z / np.sqrt(len(y)),
        "mann_whitney_u": ranks.statistic,
        "mann_whitney_p": ranks.pvalue,
        "point_biserial": r,
        "point_biserial_p": r_p,
        "ks": ks.statistic,
        "ks_p": ks.pvalue,
    }
    for name, values in expected.items():
        assert_allclose(table[name], values, rtol=1e-4, err_msg=name)
    assert_allclose(table["mutual_information"], information, atol=1e-9)
    scaled = minmax_scale(np.column_stack([f, information, z, abs(r), ks.statistic]))
    assert_allclose(table["composite"], scaled @ [0.25, 0.3, 0.2, 0.15, 0.1], atol=1e-5)
    passed = np.array([f_p, ranks.pvalue, r_p, ks.pvalue]) < 0.05
    assert_array_equal(table["significant_tests"], passed.sum(axis=0))


def test_a_constant_comes_last_and_a_copy_of_the_outcome_first(sample):
    X, y = sample
    table = ranking_table(np.column_stack([np.full(len(y), 0.1), X, y]), y)
    assert table.select("feature", "rank", "composite").row(0) == ("x7", 1, pytest.approx(1))
    assert table.select("feature", "composite", "significant_tests").row(-1) == ("x0", 0, 0)


def test_the_selector_gives_columns_best_first_and_takes_any_k(sample):
    X, y = sample
    order = ranking_table(X, y)["position"].to_list()
    assert order != sorted(order)
    assert_array_equal(CompositeRanking(3).fit_transform(X, y), X[:, order[:3]])
    names = CompositeRanking(64).fit(X, y).get_feature_names_out(list("abcdef"))
    assert list(names) == ["abcdef"[position] for position in order]
