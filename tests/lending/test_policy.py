import numpy as np
import polars as pl
import pytest
from pytest import approx

from obligor.base.errors import InputError
from obligor.base.settings.file import resolve
from obligor.base.settings.lending import LendingSettings
from obligor.lending.cutoff import choose_cutoff
from obligor.lending.grades import fit_grades, supplied_grades
from obligor.lending.policy import Grades, Policy
from obligor.lending.profit import loan_money
from obligor.stats.discrimination import auc
from obligor.stats.odds import logit
from obligor.validation.baseline import lender_score

POLICY = Policy(
    grades=Grades(names=["A", "B"], edges=[0.5]),
    cutoff=0.5,
    terms={"amount": "lent"},
    loss_share=0.6,
)


def test_expected_loss_is_probability_times_loss_times_exposure():
    decided = POLICY.decide(logit([0.02, 0.02]), pl.DataFrame({"lent": [-10_000, None]}))
    assert decided["expected_loss"].to_list() == [approx(120), None]


def test_a_probability_on_an_edge_is_declined_and_takes_the_riskier_grade():
    decided = POLICY.decide(np.array([-1e-9, 0]), pl.DataFrame())
    assert decided["grade", "decision", "expected_loss"].rows() == [
        ("A", "approve", None),
        ("B", "decline", None),
    ]
    assert POLICY.decide(np.zeros(1), pl.DataFrame()).equals(decided.tail(1))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("signal", [0, 1])
def test_fitted_grades_have_rising_default_rates(as_scored, seed, signal):
    random = np.random.default_rng(seed)
    probability, weights = random.beta(2, 9, 300).round(2), random.uniform(0.5, 2, 300)
    defaulted = random.random(300) < (probability if signal else 0.2)
    frame = pl.DataFrame({"bad": defaulted, "truth": probability, "w": weights})
    grades = fit_grades(as_scored(frame, weight="w"), 10)
    grade = grades.positions(probability)
    rates = np.bincount(grade, weights * defaulted) / np.bincount(grade, weights)
    assert len(rates) == len(grades.names) and np.all(np.diff(rates) > 0)


def test_a_supplied_scale_is_ordered_by_its_bounds():
    grades = supplied_grades({"junk": 1, "prime": 0.05}, np.array([0.01, 0.05, 0.3, 1]), np.ones(4))
    assert (grades.names, grades.edges, grades.shares) == (("prime", "junk"), (0.05,), (0.25, 0.75))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grades": ["A=0.1", "B=0.3"]}, "the last 1"),
        ({"cutoff": 0.1, "target_approval": 0.5}, "only one of"),
        ({"lgd": 60}, "lgd"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        resolve(LendingSettings, options)


def cutoff_for(train, **options):
    settings = LendingSettings(**options)
    return choose_cutoff(train, loan_money(train.loans, settings), settings)


def test_the_most_profitable_cutoff_is_the_break_even_probability(as_scored):
    truth = np.linspace(0.1, 0.2, 1_000)
    train = as_scored(pl.DataFrame({"truth": truth, "bad": np.arange(1_000) % 7 == 0}))
    # One instalment at 10%, or a loss of 60%: the break-even probability is 0.1 / 0.7.
    terms = {"assumed_rate": 1.2, "assumed_term": 1, "prepayment": 0}
    assert cutoff_for(train, lgd=0.6, balance_at_default=1, **terms) == approx(0.142857, abs=1e-3)


def test_cash_flows_choose_the_cutoff_when_the_tape_has_them(book, as_scored):
    # A good loan gains 20% and a default loses 60%.
    assert cutoff_for(as_scored(book), received="cash") == approx(0.25, abs=0.06)


def test_targets_are_met_on_the_training_loans(book, as_scored):
    train = as_scored(book)
    assert np.mean(train.probability < cutoff_for(train, target_approval=0.7)) == approx(
        0.7, abs=1e-3
    )
    approved = train.probability < cutoff_for(train, target_default_rate=0.1)
    assert 0.098 < train.defaulted[approved].mean() <= 0.1
    assert cutoff_for(train, target_approval=1) == 1


def test_a_default_rate_out_of_reach_is_refused(book, as_scored):
    with pytest.raises(InputError, match="Raise --target-default-rate"):
        cutoff_for(as_scored(book), target_default_rate=1e-5, anchor_rate=0.2)


@pytest.mark.parametrize("rate", [0.12, 12.0])
def test_assumed_profit_follows_the_repayment_schedule(as_loans, rate):
    frame = pl.DataFrame({"amount": 10_000, "apr": rate, "term": 36, "bad": [0, 1]})
    balance, interest = 10_000, []
    for _ in range(12):
        interest.append(balance / 100)
        balance += interest[-1] - 332.1431
    settings = LendingSettings(prepayment=0, lgd=0.5, balance_at_default=balance / 10_000)
    money = loan_money(as_loans(frame), settings)
    assert money.profit == approx([36 * 332.1431 - 10_000, sum(interest) - balance / 2], abs=0.01)
    assert not money.realised


def test_open_loans_cash_flows_are_not_taken_for_losses(as_loans):
    frame = pl.DataFrame(
        {
            "bad": ["Current"] * 8 + ["Charged Off", "Fully Paid"],
            "issued": "2020-01-01",
            "failed": [None] * 8 + ["2020-06-01", None],
            "amount": 1_000,
            "cash": 300,
        }
    )
    loans = as_loans(frame, date="issued", default_date="failed", horizon=12, as_of="2021-06-01")
    money = loan_money(loans, LendingSettings(received="cash", prepayment=0))
    assert not money.realised
    assert 100 < money.profit[0] < 150


def test_a_money_column_must_hold_numbers(book, as_loans):
    with pytest.raises(InputError, match="Give --received one that does"):
        loan_money(as_loans(book.head(100)), LendingSettings(received="purpose"))


@pytest.mark.parametrize(
    "grade",
    [
        pl.col("own_grade"),
        900 - 10 * pl.col("own_grade"),
        pl.col("own_grade").replace_strict(
            dict(enumerate(["gold", "tin", "iron", "clay", "sand"]))
        ),
    ],
)
def test_the_lenders_grade_ranks_risk_however_it_is_written(book, as_loans, grade):
    loans = as_loans(book.with_columns(own_grade=grade), lender_view="own_grade")
    score = lender_score(loans)(loans)
    assert auc(loans.defaulted, score) == approx(auc(loans.defaulted, book["own_grade"].to_numpy()))


def test_a_loan_of_two_weeks_earns_simple_interest(as_loans):
    loans = as_loans(pl.DataFrame({"amount": 500, "apr": 365.25, "term_days": 14, "bad": [0, 1]}))
    assert loan_money(loans, LendingSettings(prepayment=0)).profit[0] == approx(70, rel=1e-3)


def test_short_loans_without_a_rate_keep_their_term(as_loans):
    frame = pl.DataFrame({"amount": 1_000, "term_days": [30, 30, 15], "bad": [0, 1, 0]})
    money = loan_money(as_loans(frame), LendingSettings(prepayment=0))
    assert money.missing == ("rate",)
    assert not any("term" in each for each in money.assumptions)
    # 1,000 lent for 36 months at 15% pays 34.67 a month.
    assert money.if_repaid[0] == approx(36 * 34.67 - 1_000, rel=0.1)
    assert money.if_repaid[2] == approx(money.if_repaid[0] / 2)
