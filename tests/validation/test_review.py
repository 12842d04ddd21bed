import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from scipy.stats.contingency import association, crosstab
from sklearn.metrics import roc_auc_score

import obligor
from obligor.base.exhibits import Chart, exhibits_in
from obligor.base.outputs import to_json
from obligor.base.settings import TrainingSettings
from obligor.lending.fitting import fit_policy
from obligor.lending.strategies import EVERYONE, GRADE, MODEL, RANDOM
from obligor.models.additive.logistic import LogisticClassifier
from obligor.report.fairness import fairness_check
from obligor.report.lending import lending_checks, lending_sections
from obligor.validation.fairness import cramers_v, fairness_table, trait_groups
from obligor.validation.review import review_lending

COLUMNS = ["bureau_low", "income", "debt", "purpose", "height", "own_grade"]


@pytest.fixture(scope="module")
def reviewed(book, as_scored):
    first = as_scored(book.head(3_000))
    model = LogisticClassifier().fit(first.loans.inputs(COLUMNS), first.defaulted).sum_

    def review(frame, **options):
        options = {
            "lender_view": "own_grade",
            "received": "cash",
            "segment": ["purpose", "debt"],
        } | options
        train, test = (as_scored(half, **options) for half in (frame[:3_000], frame[3_000:]))
        settings = TrainingSettings(**options)
        policy = fit_policy(train, model, train.loans.inputs(COLUMNS), settings)
        return review_lending(model, policy, train, test, ["sex", "age"], settings)

    return review


@pytest.fixture(scope="module")
def review(book, reviewed):
    return reviewed(book)


@pytest.fixture(scope="module")
def test_loans(book, review):
    approved = pl.col("truth") < review.policy.cutoff
    return book[3_000:].with_columns(approved=approved, profit=pl.col("cash") - pl.col("amount"))


def first_screen(review):
    return " ".join(check.text for check in lending_checks(review))


def outcome(review, strategy):
    return review.strategies.outcomes.filter(strategy=strategy).row(0, named=True)


def test_profit_is_the_cash_of_the_approved_loans(review, test_loans):
    assert outcome(review, MODEL)["profit"] == approx(test_loans.filter("approved")["profit"].sum())
    assert outcome(review, EVERYONE)["profit"] == approx(test_loans["profit"].sum())


def test_the_grade_gets_the_average_over_ways_of_breaking_its_ties(review, test_loans):
    count = test_loans["approved"].sum()
    shuffles = (test_loans.sample(fraction=1, shuffle=True, seed=seed) for seed in range(100))
    draws = [
        each.sort("own_grade", maintain_order=True)["profit"][:count].sum() for each in shuffles
    ]
    grade = outcome(review, GRADE)
    assert grade["loans"] == approx(count)
    assert grade["profit"] == approx(np.mean(draws), abs=np.std(draws) * 0.4)


def test_the_swapped_loans_account_for_the_gain(review):
    gained, lost = review.strategies.swaps.iter_rows(named=True)
    assert gained["loans"] == approx(lost["loans"])
    assert gained["default_rate"] < lost["default_rate"]
    assert gained["profit"] - lost["profit"] == approx(outcome(review, GRADE)["gain"])


def test_the_profit_interval_matches_the_bootstrap(review, test_loans):
    each = (test_loans["profit"] * test_loans["approved"]).to_numpy()
    totals = np.random.default_rng(0).choice(each, (1_000, len(each))).sum(axis=1)
    row = outcome(review, MODEL)
    assert row["profit_high"] - row["profit_low"] == approx(3.92 * totals.std(), rel=0.08)


def test_random_approval_earns_its_share_of_the_whole(review, test_loans):
    share = test_loans["approved"].mean()
    assert outcome(review, RANDOM)["profit"] == approx(share * test_loans["profit"].sum())


def test_no_gain_is_claimed_over_a_grade_that_earns_less_than_chance(book, reviewed):
    # The grade sets the price, so the worst grades pay best.
    priced = pl.col("cash") + pl.col("amount") * pl.col("own_grade") * (1 - pl.col("bad"))
    review = reviewed(book.with_columns(cash=priced))
    gains = dict(review.strategies.trade_off.filter(approval_rate=0.8)["strategy", "gain"].rows())
    assert gains[GRADE] > gains[RANDOM] > 0
    verdict = first_screen(review)
    assert f"it gains {gains[RANDOM]:,.0f}" in verdict and f"{gains[GRADE]:,.0f}" not in verdict


def test_assumed_terms_choose_a_cutoff_but_give_no_money(book, reviewed):
    review = reviewed(book, received=None)
    assert review.strategies.outcomes["profit", "gain", "lent"].count().row(0) == (0, 0, 0)
    assert "profit" not in review.segments.columns
    verdict = first_screen(review)
    assert (
        "rests on assumptions: interest of 15% a year" in verdict
        and "the model gains" not in verdict
    )
    assert "approval_profit" not in [each.name for each in exhibits_in(lending_sections(review))]


def test_the_users_terms_give_money_and_the_assumed_loss_is_named(book, reviewed):
    review = reviewed(book, received=None, assumed_rate=0.15, assumed_term=36)
    assert outcome(review, MODEL)["profit"] > 0
    assert "assuming a loss given default of 90%" in first_screen(review)


def test_the_cutoff_ignores_the_test_loans(book, reviewed, review):
    ruined = pl.concat([book[:3_000], book[3_000:].with_columns(pl.col("cash") / 9)])
    assert reviewed(ruined).policy == review.policy


def test_scaling_all_weights_changes_nothing(book, reviewed):
    light, heavy = (
        reviewed(book.with_columns(w=scale * (3 - 2 * pl.col("bad"))), weight="w")
        for scale in (1, 10)
    )
    assert light.policy.cutoff == heavy.policy.cutoff
    for pick in (
        lambda review: review.strategies.trade_off,
        lambda review: review.backtests.tests,
        lambda review: review.fairness,
        lambda review: review.segments,
        lambda review: review.drivers.effects,
    ):
        assert_frame_equal(pick(light), pick(heavy))
    rate = np.average(book["bad"][3_000:], weights=3 - 2 * book["bad"][3_000:])
    assert outcome(light, EVERYONE)["default_rate"] == approx(rate)


def test_a_segment_is_measured_on_its_own_loans(review, test_loans):
    row = review.segments.filter(group="venture").row(0, named=True)
    own = test_loans.filter(purpose="venture")
    assert row["auc"] == approx(roc_auc_score(own["bad"], own["truth"]))
    assert (row["loans"], row["approval_rate"]) == (own.height, approx(own["approved"].mean()))
    assert review.segments.filter(column="debt")["loans"].sum() == 3_000


def test_drivers_follow_the_true_effects(review):
    assert review.drivers.importance["column"][0] == "bureau_low"
    assert set(review.drivers.importance["column"][-2:]) == {"height", "own_grade"}
    bureau = review.drivers.effects.filter(column="bureau_low")
    assert bureau["effect"].is_sorted(descending=True)
    assert bureau["observed"][0] > 3 * bureau["observed"][-1]


def test_height_is_found_to_stand_in_for_sex(review):
    links = review.proxies.filter(trait="sex")
    assert links["column"][0] == "height"
    assert links["cramers_v"][0] > 0.6 and links["cramers_v"][1] < 0.1


def test_cramers_v_agrees_with_scipy_on_many_loans():
    random = np.random.default_rng(0)
    first = random.integers(0, 3, 50_000)
    second = first + random.integers(0, 4, 50_000)
    expected = association(crosstab(first, second).count)
    assert cramers_v(first, second, np.ones(50_000)) == approx(expected, abs=1e-3)


def test_four_fifths_ratio(as_loans):
    groups = pl.Series(["a"] * 100 + ["b"] * 200 + ["c"] * 3)
    approved = np.r_[np.arange(100) < 45, np.arange(200) < 120, [1, 1, 1]].astype(float)
    loans = as_loans(pl.DataFrame({"trait": groups, "bad": np.arange(303) % 2}))
    table = fairness_table(["trait"], loans, np.full(303, 0.3), approved).sort("group")
    assert table["ratio"][:2].to_list() == approx([0.75, 1])
    assert table["screen"].to_list() == ["below", "pass", "too few"]
    # Katz's interval, by hand: 0.75 * exp(1.96 * sqrt(.55 / 45 + .4 / 120)) either way.
    assert table["ratio_low", "ratio_high"].row(0) == approx((0.587, 0.958), abs=2e-3)
    assert table["good_declined"][0] == approx(27 / 50)


def test_a_gap_that_only_a_tighter_cutoff_shows_is_reported(as_loans):
    # Group a holds 60 of the safer 200 loans, and group b 140.
    groups = np.repeat(["a", "b", "a", "b"], [60, 140, 140, 60])
    loans = as_loans(pl.DataFrame({"trait": groups, "bad": np.arange(400) % 2}))
    table = fairness_table(["trait"], loans, np.repeat([0.1, 0.2], 200), np.ones(400)).sort("group")
    assert table["ratio", "ratio_at_50"].row(0) == approx((1, 60 / 140))
    assert fairness_check(table).text.startswith("If 70% were approved")


def test_ages_fall_in_bands_and_postcodes_in_regions(book, as_loans):
    codes = pl.Series([f"{number % 1_000:03}xx" for number in range(book.height)])
    loans = as_loans(book.with_columns(zip_code=codes))
    ages = trait_groups(loans, "age").unique().sort().to_list()
    assert ages == ["19 to 24", "25 to 34", "35 to 44", "45 to 61", "62 to 79"]
    assert set(trait_groups(loans, "zip_code")) == {f"starts with {digit}" for digit in range(10)}


def test_the_report_states_the_money_and_its_limits(review):
    gain = min(outcome(review, each)["gain"] for each in (GRADE, RANDOM, EVERYONE))
    assert f"the model gains {gain:,.0f}" in first_screen(review)
    sections = lending_sections(review)
    text = " ".join(part for each in sections for part in each.parts if isinstance(part, str))
    for words in ("booked loans only", "--moment application", "not a legal verdict"):
        assert words in text
    assert sum(isinstance(part, Chart) for part in exhibits_in(sections)) <= 4
    assert json.loads(to_json(review.to_dict()))["cutoff"] == review.policy.cutoff


@pytest.mark.parametrize("cutoff", [1e-9, 1])
def test_a_cutoff_may_decline_or_approve_everyone(book, reviewed, cutoff):
    review = reviewed(book, cutoff=cutoff)
    assert outcome(review, MODEL)["approval_rate"] == approx(round(cutoff))
    assert review.strategies.outcomes.filter(strategy=RANDOM)["gain"][0] == approx(0)
    assert review.screen_approval == 0.8
    assert len(lending_sections(review)) == 5


def test_a_monotone_column_is_monotone_in_every_member_of_the_champion(book):
    # Risk truly rises and falls with debt, so only the setting can make its effect monotone.
    wavy = (pl.col("debt") % 20 > 10) & (pl.col("age") % 3 == 0)
    tape = book.head(3_000).select(
        "bureau_low", "income", "debt", bad=pl.col("bad").cast(bool) | wavy
    )
    options = {"models": "blend", "effort": "quick", "jobs": 1}
    blend = obligor.train(tape, target="bad", monotone="debt=ascending", **options).model.predictor
    grid = (
        tape.head(40).drop("debt").join(pl.DataFrame({"debt": np.arange(-1, 42, 0.5)}), how="cross")
    )
    members = [trees.predict(grid) for trees in blend.trees]
    members.append(blend.model_copy(update={"trees": ()}).log_odds(grid))
    assert all(np.diff(member.reshape(40, -1)).min() >= -1e-12 for member in members)
    assert np.ptp(blend.log_odds(grid)[:86]) > 0.3


def test_weights_and_an_anchor_set_the_level_of_the_probabilities(book):
    sampled = book.filter((pl.col("bad") == 1) | (pl.int_range(pl.len()) % 4 == 0))
    tape = sampled.select("bureau_low", "income", "debt", "bad", w=4 - 3 * pl.col("bad"))

    def mean_probability(**options):
        model = obligor.train(
            tape, target="bad", weight="w", models="logistic", jobs=1, **options
        ).model
        return model.predict(book)["default_probability"].mean()

    assert mean_probability() == approx(book["truth"].mean(), rel=0.08)
    assert mean_probability(anchor_rate=0.05) == approx(0.05, rel=0.08)
