from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from obligor.base.errors import InputError
from obligor.features.binning.bins import Totals
from obligor.features.binning.cuts import readable_cuts
from obligor.features.binning.search import Limits, MinGain, best_partition
from obligor.features.binning.woe import WoeBinner

TRENDS = ("ascending", "descending", "peak", "valley")


def book(*cells, dtype=None):
    """Loans with a column x, from (value, loans, defaults)."""
    values = [value for value, loans, _ in cells for _ in range(loans)]
    outcome = np.concatenate([np.arange(loans) < bads for _, loans, bads in cells])
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype)}), outcome.astype(int)


def woe_of(binner, *values):
    return binner.transform(pl.DataFrame({"x": list(values)}, strict=False)).ravel()


def merged(counts, borders):
    return np.add.reduceat(counts, [0, *borders]).astype(float)


def information_value(goods, bads):
    goods, bads = goods / goods.sum(), bads / bads.sum()
    return np.sum((goods - bads) * np.log(goods / bads))


def follows(rates, trend):
    moves = np.sign(np.diff(rates))
    return (
        moves.all()
        and {
            "ascending": (moves > 0).all(),
            "descending": (moves < 0).all(),
            "peak": (np.diff(moves) <= 0).all(),
            "valley": (np.diff(moves) >= 0).all(),
        }[trend]
    )


def pre_bins(seed, count):
    random = np.random.default_rng(seed)
    loans = random.integers(80, 400, count)
    bads = random.binomial(loans, random.uniform(0.1, 0.4, count))
    return (loans - bads).astype(float), bads.astype(float)


@pytest.mark.parametrize("trend", TRENDS)
@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_best_of_all_partitions(seed, trend):
    goods, bads = pre_bins(seed, 8)
    totals = Totals(goods.sum(), bads.sum())

    def worth(borders):
        good, bad = merged(goods, borders), merged(bads, borders)
        if (good + bad).min() < 200 or not follows(bad / (good + bad), trend):
            return -np.inf
        scale = totals.goods * totals.bads / totals.loans
        return information_value(good, bad) * scale - 3 * len(good)

    every = [choice for size in range(8) for choice in combinations(range(1, 8), size)]
    borders, _ = best_partition(goods, bads, totals, trend, Limits(200, MinGain(chi_square=3)))
    assert worth(borders) == pytest.approx(max(map(worth, every)))


# optbinning writes a label into a numeric column of its table.
@pytest.mark.filterwarnings("ignore:Setting an item of incompatible dtype")
@pytest.mark.parametrize("trend", TRENDS)
def test_the_search_reaches_optbinnings_information_value(trend):
    from optbinning import OptimalBinning

    goods, bads = pre_bins(7, 12)
    loans, outcome = book(*zip(range(12), (goods + bads).astype(int), bads, strict=True))
    oracle = OptimalBinning(
        user_splits=np.arange(1.0, 12), monotonic_trend=trend, min_bin_size=0.08
    ).fit(loans["x"].to_numpy(), outcome)
    oracle.binning_table.build()
    limits = Limits(min_loans=0.08 * len(outcome))
    borders, _ = best_partition(goods, bads, Totals(goods.sum(), bads.sum()), trend, limits)
    ours = information_value(merged(goods, borders), merged(bads, borders))
    assert ours == pytest.approx(oracle.binning_table.iv, abs=1e-5)


def test_weights_of_evidence_equal_optbinnings_on_the_same_cuts():
    from optbinning import OptimalBinning

    random = np.random.default_rng(0)
    values = random.normal(size=4000)
    outcome = random.random(4000) < 1 / (1 + np.exp(1 - 0.6 * values))
    values[:300], values[300:500] = np.nan, -999
    binner = WoeBinner(special_codes={"x0": [-999]}).fit(values[:, None], outcome)
    cuts = binner.binnings_["x0"].bins.cuts
    oracle = OptimalBinning(user_splits=list(cuts), special_codes=[-999], monotonic_trend=None)
    expected = oracle.fit(values, outcome).transform(
        values, metric_missing="empirical", metric_special="empirical"
    )
    assert len(cuts) > 3
    np.testing.assert_allclose(binner.transform(values[:, None]).ravel(), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("rates", "trend"),
    [
        ((5, 10, 20, 30, 45), "ascending"),
        ((45, 30, 20, 10, 5), "descending"),
        ((5, 20, 45, 20, 5), "peak"),
        ((45, 20, 5, 20, 45), "valley"),
        ((11, 10, 20, 30, 45), "ascending"),
    ],
)
def test_the_automatic_trend_turns_only_on_clear_evidence(rates, trend):
    loans = book(*((value, 300, 3 * rate) for value, rate in enumerate(rates)))
    assert WoeBinner().fit(*loans).binnings_["x"].found.trend == trend


@pytest.mark.parametrize("code", [-999, 0])
def test_blanks_and_special_codes_score_as_their_own_bins(code):
    loans = book((1, 200, 10), (2, 200, 30), (None, 100, 40), (code, 100, 30))
    binner = WoeBinner(special_codes={"x": [code]}).fit(*loans)
    assert woe_of(binner, None, code) == pytest.approx([-1.0885, -0.6466], abs=5e-5)


def test_a_lone_interval_still_leaves_blanks_and_codes_apart():
    binner = WoeBinner(special_codes={"x": [0]}).fit(
        *book((1, 400, 40), (None, 100, 40), (0, 100, 30))
    )
    assert binner.binnings_["x"].bins.members() == [["any number"], ["0 (special)"], ["(blank)"]]
    assert woe_of(binner, None, 0) == pytest.approx([-1.0885, -0.6466], abs=5e-5)


def test_a_value_on_a_cut_goes_up_and_close_cuts_print_apart():
    loans = book((0.01, 300, 15), (0.012, 300, 60), (0.02, 300, 120))
    binner = WoeBinner(bins={"x": {"cuts": [0.0112, 0.0138]}}).fit(*loans)
    binning = binner.binnings_["x"]
    assert binning.bins.members()[:3] == [["< 0.0112"], ["0.0112 to < 0.0138"], ["≥ 0.0138"]]
    for below, cut in enumerate([0.0112, 0.0138]):
        found = woe_of(binner, np.nextafter(cut, 0), cut, np.nextafter(cut, 1))
        assert list(found) == list(binning.woe[[below, below + 1, below + 1]])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e5, -3])
def test_cuts_have_few_digits_at_any_scale(scale):
    cuts = readable_cuts(scale * np.random.default_rng(0).lognormal(size=5000))
    assert len(cuts) >= 25
    assert all(cut == float(f"{cut:.3g}") for cut in cuts)


def test_neighbouring_floats_can_be_cut_apart():
    above = np.nextafter(0.1, 1)
    assert readable_cuts(np.repeat([0.1, above, np.inf], 50)) == (above,)


def test_a_bin_without_defaults_has_a_finite_weight():
    binner = WoeBinner().fit(*book((0, 30, 0), (1, 170, 60), (None, 30, 0)))
    assert (woe_of(binner, 0, None) > 1).all()
    assert (woe_of(binner, 0, None) < 4).all()


def test_zero_gets_its_own_bin_when_most_loans_have_it():
    loans = book((0, 1400, 70), *((count, 60, 15) for count in range(1, 11)))
    assert WoeBinner().fit(*loans).binnings_["x"].bins.cuts == (1,)


def test_two_blank_defaults_do_not_make_blanks_the_worst_bin():
    binner = WoeBinner().fit(*book((0, 900, 45), (1, 100, 40), (None, 2, 2)))
    assert woe_of(binner, 1) < woe_of(binner, None) < 0


def test_no_searched_bin_is_under_the_least_share():
    random = np.random.default_rng(1)
    values = random.normal(size=(20_000, 1))
    outcome = random.random(20_000) < 1 / (1 + np.exp(2 - 2 * values[:, 0]))
    woe = WoeBinner(min_bin_share=0.15).fit_transform(values, outcome)
    assert 3000 <= np.unique(woe, return_counts=True)[1].min() < 6000


LEVELS = [("car", 300, 30), ("debt", 300, 90), ("home", 300, 31), ("tax", 300, 92)]


def test_levels_of_like_risk_are_grouped_and_the_unseen_are_neutral():
    binner = WoeBinner().fit(*book(*LEVELS))
    assert binner.binnings_["x"].found.groups == (("car", "home"), ("debt", "tax"))
    assert list(woe_of(binner, "boat", None)) == [0, 0]


def test_rare_levels_share_a_bin_with_unseen_ones():
    rare = [(f"shop {number}", 2, 1) for number in range(100)]
    binner = WoeBinner().fit(*book(*LEVELS, *rare, dtype=pl.Categorical))
    assert woe_of(binner, "shop 1", "boat") == pytest.approx([np.log(343 / 1057)] * 2)


def test_an_ordered_category_merges_only_neighbours():
    cells = [("D", 300, 20), ("C", 300, 70), ("B", 300, 60), ("A", 300, 120)]
    binner = WoeBinner().fit(*book(*cells, dtype=pl.Enum(list("DCBA"))))
    assert binner.binnings_["x"].found.groups == (("D",), ("C", "B"), ("A",))


def test_hundreds_of_levels_fall_into_a_few_groups_by_risk():
    cells = [(f"{number:03}", 60, 6 + 18 * (number % 2)) for number in range(300)]
    safe, *between, risky = WoeBinner().fit(*book(*cells)).binnings_["x"].found.groups
    assert sum(map(len, between)) <= 6
    assert np.mean([int(level) % 2 for level in safe]) < 0.03
    assert np.mean([int(level) % 2 for level in risky]) > 0.97


def test_groups_set_by_hand_are_kept_in_any_letter_case():
    bins = {"X": {"groups": [["CAR", "debt", "boat"], ["home"]]}}
    found = WoeBinner(bins=bins).fit(*book(*LEVELS)).binnings_["x"].found
    assert found.groups == (("car", "debt", "boat"), ("home",))


def test_cuts_set_by_hand_merge_only_for_a_trend_set_by_hand():
    loans = book((0, 300, 20), (1, 300, 70), (2, 300, 60), (3, 300, 120))
    for trend, cuts in [("auto", (1, 2, 3)), ("ascending", (1, 3))]:
        binner = WoeBinner(bins={"x": {"cuts": [1, 2, 3], "trend": trend}}).fit(*loans)
        assert binner.binnings_["x"].bins.cuts == cuts


@pytest.mark.parametrize(
    ("cells", "bins", "message"),
    [
        (LEVELS, {"x": {"cuts": [1]}}, "is a category, so it has no cuts"),
        (LEVELS, {"x": {"trend": "peak"}}, "have no order"),
        (LEVELS, {"x": {"groups": [["hom"]]}}, "Did you mean 'home'"),
        ([(1, 50, 5)], {"x": {"groups": [["a"]]}}, "is a number, so it has no groups"),
        ([(1, 50, 5)], {"y": {"cuts": [1]}}, "'y'"),
    ],
)
def test_bins_that_do_not_suit_the_column_are_refused(cells, bins, message):
    with pytest.raises(InputError, match=message):
        WoeBinner(bins=bins).fit(*book(*cells))


@parametrize_with_checks(
    [WoeBinner()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "a weight never counts as more loans"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
