import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import obligor
from obligor.base.settings import TrainingSettings
from obligor.features.plan import Derived, TablePlan
from obligor.features.values import Number, Ratio
from obligor.lending.fitting import fit_policy
from obligor.lending.phrases import centred
from obligor.lending.policy import Grades, Policy
from obligor.lending.reasons import REASON_COLUMNS, parts_of_log_odds, possible_reasons, reasons
from obligor.lending.wording import Phrase, Wording
from obligor.models.additive.blend import BlendClassifier
from obligor.models.additive.boosting import LightGBMClassifier
from obligor.models.additive.logistic import LogisticClassifier
from obligor.models.additive.scorecard.classifier import ScorecardClassifier
from obligor.predictors.chain import Chain
from obligor.predictors.log_odds_sum import LogOddsSum, Term

COLUMNS = ["bureau_low", "bureau_high", "income", "debt", "purpose", "own_grade"]


def identity(value):
    """A term whose contribution is the value itself, and 1 for a blank."""
    value = Number(column=value) if isinstance(value, str) else value
    return Term(value=value, shape="lines", knots=(-99, 99), heights=(-99, 99), blank=1)


def scored_reasons(loan, terms=None, **wording):
    model = LogOddsSum(intercept=0, terms=[identity(each) for each in terms or loan])
    policy = Policy(grades=Grades(names=["A"], edges=[]), wording=Wording(**wording))
    table = pl.DataFrame([loan]).cast(pl.Float64)
    return reasons(model, policy, table, table).row(0, named=True)


def reasons_for(loan, terms=None, **wording):
    found = scored_reasons(loan, terms, **wording)
    return [found[name] for name in REASON_COLUMNS if found[name] is not None]


def test_only_shortfalls_are_reasons_and_the_largest_comes_first():
    # Points of 30, 55 and 40 against averages of 50, 50 and 48.
    assert reasons_for({"a": 20, "b": -5, "c": 8}) == ["A (a: 20)", "C (c: 8)"]


def test_there_are_at_most_four_and_ties_go_to_the_earlier_column():
    assert [text[0] for text in reasons_for(dict.fromkeys("edcba", 1))] == list("EDCB")


def test_a_loan_with_nothing_against_it_has_no_reason():
    assert reasons_for({"a": -1, "b": 0}) == []


def test_related_columns_count_together_and_the_larger_speaks():
    loan = {"low": 2, "other": 4, "high": 3}
    assert reasons_for(loan, groups=[["low", "high"]]) == ["High (high: 3)", "Other (other: 4)"]


def test_related_columns_that_help_on_balance_are_no_reason():
    assert reasons_for({"low": 2, "high": -3}, groups=[["low", "high"]]) == []


def test_a_ratio_names_both_columns():
    ratio = Ratio(numerator=Number(column="debt"), denominator=Number(column="net_income"))
    assert reasons_for({"debt": 30, "net_income": 2.5}, [ratio]) == [
        "Debt relative to income (debt: 30; net_income: 2.5)"
    ]


def test_a_ratio_is_a_reason_only_as_a_high_burden():
    ratio, key = (
        Ratio(numerator=Number(column="debt"), denominator=Number(column="pay")),
        ("debt", "pay"),
    )
    phrases = {
        "debt": Phrase(label="Debt", typical=4.0, high_is_risky=True),
        "pay": Phrase(label="Pay", typical=2.0, low_is_risky=True),
    }

    def said(debt, pay, **wording):
        loan = {"debt": debt, "pay": pay}
        texts = reasons_for(loan, [ratio], phrases=phrases, ratios=[key], **wording)
        return [text.split(" (")[0] for text in texts]

    assert said(9, 3, burdens=[key]) == ["Debt is high relative to pay"]
    assert said(1, 1, burdens=[key]) == said(1, 1) == ["Pay is low"]
    assert said(9, None, burdens=[key]) == ["Pay could not be determined"]
    assert said(9, 1) == ["Debt is high", "Pay is low"]


def test_an_average_of_columns_with_the_same_words_is_not_called_a_ratio():
    ends = tuple((0.5, Number(column=name)) for name in ("low", "high"))
    plan = TablePlan(kept=("debt",), derived=(Derived(name="middle", terms=ends),))
    ratio = Ratio(numerator=Number(column="debt"), denominator=Number(column="middle"))
    total = LogOddsSum(intercept=0, terms=[identity("middle"), identity(ratio)])
    wording = Wording(phrases=dict.fromkeys(("low", "high"), Phrase(label="Score")))
    policy = Policy(grades=Grades(names=["A"], edges=[]), wording=wording)
    loan = pl.DataFrame({"low": 4.0, "high": 6.0, "debt": 10.0})
    assert reasons(Chain(tables=[plan], classifier=total), policy, loan, loan).row(0)[:2] == (
        "Score (low: 4; high: 6)",
        "Debt relative to score (debt: 10; low: 4; high: 6)",
    )


@pytest.mark.parametrize(("model", "exact"), [("gbm", True), ("lda", False)])
def test_the_report_says_whether_a_chains_reasons_are_exact(book, model, exact):
    loans = book.head(600).select("income", "debt", "bad")
    result = obligor.train(loans, target="bad", models=model, champion=model, effort="quick")
    assert result.lending.drivers.exact == exact


def test_the_lenders_own_view_is_shown_but_cannot_be_sent():
    found = scored_reasons({"rank": 9, "debt": 1}, lender_view=["rank"])
    assert (found["reason_1"], found["reasons_sendable"]) == ("Rank (rank: 9)", False)
    assert scored_reasons({"rank": -1, "debt": 1}, lender_view=["rank"])["reasons_sendable"]


LOW, HIGH = {"low_is_risky": True}, {"high_is_risky": True}
RECORD = {"label": "Time since the last public record", "since_event": True, "codes": [50]}


@pytest.mark.parametrize(
    ("phrase", "value", "code", "text"),
    [
        (HIGH | {"unit": "%"}, 0.537, "x:high", "Use is high (x: 53.7%)"),
        (HIGH | {"scale": "code"}, 2, "x", "Use (x: 2)"),
        (HIGH | {"scale": "flag"}, 1, "x:high", "Use: yes (x: 1)"),
        (LOW, 0.2, "x:low", "Use is low (x: 0.2)"),
        (LOW | HIGH | {"unit": "months"}, 3, "x:high", "Use is long (x: 3 months)"),
        (HIGH | {"codes": [98]}, 98, "x:missing", "Use could not be determined (x: 98)"),
        (HIGH | {"verbatim": True}, 3, "x", "Use (x: 3)"),
        ({}, None, "x:missing", "Use could not be determined (x: blank)"),
        (RECORD | LOW | HIGH, 80, "x:exists", "A public record is on file (x: 80)"),
        (
            HIGH | {"label": "Number of liens", "limit": 0},
            1,
            "x:high",
            "One or more liens are on file (x: 1)",
        ),
    ],
)
def test_wording(phrase, value, code, text):
    phrases = {"x": Phrase(**{"label": "Use", "typical": 0.5} | phrase)}
    found = scored_reasons({"x": value}, phrases=phrases)
    assert (found["reason_1_code"], found["reason_1"]) == (code, text)
    assert found["reason_1_wording"] == text.split(" (")[0]


@pytest.mark.parametrize(
    ("phrase", "value"), [(LOW, 9), (HIGH, 0.5), (RECORD | LOW, None), (RECORD | LOW | HIGH, 50)]
)
def test_a_good_sign_is_no_reason_even_where_the_model_counts_it(phrase, value):
    phrases = {"x": Phrase(**{"label": "Use", "typical": 0.5} | phrase)}
    found = scored_reasons({"x": value, "debt": 0.1}, phrases=phrases)
    assert (found["reason_1_code"], found["reason_2"]) == ("debt", None)
    assert not found["reasons_sendable"]
    assert scored_reasons({"x": value, "debt": 60}, phrases=phrases)["reasons_sendable"]


def test_known_signs_overrule_a_model_that_contradicts_them(as_scored):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "emp_length": random.integers(0, 11, 400),
            "mths_since_last_record": random.choice([None, None, 20, 90], 400).tolist(),
            "X1": random.random(400),
            "bad": np.arange(400) % 2,
            "truth": 0.5,
        }
    )
    model = LogOddsSum(intercept=0, terms=[identity(name) for name in frame.columns[:3]])
    policy = fit_policy(as_scored(frame), model, frame, TrainingSettings())
    loans = frame.head(2).with_columns(
        emp_length=10, mths_since_last_record=pl.Series([None, 90]), X1=-1
    )
    assert reasons(model, policy, loans, loans)["reason_1_wording"].to_list() == [
        None,
        "A public record is on file",
    ]
    assert policy.wording.unsendable == ("X1",)


def test_the_baseline_is_the_weighted_average_loan():
    loans, model = pl.DataFrame({"x": [1.0, 5.0]}), LogOddsSum(intercept=0, terms=[identity("x")])
    parts = centred(model, loans, np.array([3, 1])).contributions(loans).parts
    assert parts["x",].tolist() == [-1, 3]


@pytest.mark.parametrize("name", ["*", "^x$", "a,b", "{0}", "reason_1"])
def test_any_column_name_stays_text(name):
    assert reasons_for({name: 1, "x": -1})[0].endswith(f"({name}: 1)")


@pytest.fixture(scope="module")
def train(book, as_scored):
    return as_scored(book.head(2_000), lender_view="own_grade")


@pytest.fixture(
    scope="module",
    params=[LogisticClassifier, ScorecardClassifier, LightGBMClassifier, BlendClassifier],
)
def fitted(request, train):
    inputs = train.loans.inputs(COLUMNS)
    model = request.param().fit(inputs, train.defaulted).sum_.calibrated(0.1, 0.9)
    return model, fit_policy(train, model, inputs, TrainingSettings()), inputs.head(250)


def test_contributions_add_up_to_the_log_odds(fitted):
    model, policy, inputs = fitted
    total = sum(parts_of_log_odds(model, policy.wording, inputs).values())
    base = model.contributions(inputs).base
    np.testing.assert_allclose(base + total, model.log_odds(inputs), atol=1e-9)


def test_no_reason_names_a_column_that_helps(fitted):
    model, policy, inputs = fitted
    parts = model.contributions(inputs).parts
    in_ratios = {(name,) for key in policy.wording.ratios for name in key}
    named = [
        (row, tuple(pair.split(": ")[0] for pair in text.split("(")[1].split("; ")))
        for row, texts in enumerate(reasons(model, policy, inputs, inputs)[REASON_COLUMNS].rows())
        for text in filter(None, texts)
    ]
    assert len(named) > 250
    assert all(parts[key][row] > 0 for row, key in named if key not in in_ratios)


def test_every_reason_given_is_listed_with_one_code(fitted):
    model, policy, inputs = fitted
    listed = possible_reasons(model, policy.wording)
    given = reasons(model, policy, inputs, inputs)["reason_2_code", "reason_2_wording"].drop_nulls()
    assert set() < set(given.rows()) <= set(listed["code", "wording"].rows())
    assert listed["code"].n_unique() == listed["wording"].n_unique()


def test_a_loan_has_the_same_reasons_alone_and_in_a_batch(fitted):
    model, policy, inputs = fitted
    alone = pl.concat(reasons(model, policy, inputs[row], inputs[row]) for row in range(15))
    assert_frame_equal(alone, reasons(model, policy, inputs, inputs).head(15))


class Product:
    """A model without contributions: debt matters more for a venture."""

    columns = ("bureau_low", "bureau_high", "debt", "purpose")

    def log_odds(self, inputs):
        venture = (inputs["purpose"] == "venture").to_numpy()
        bureau = inputs["bureau_low"].cast(pl.Float64).to_numpy()
        return inputs["debt"].to_numpy() * (1 + venture) / 10 - bureau / 100

    def contributions(self, inputs):
        return None


def worded_for_product(train, **settings):
    inputs = train.loans.inputs(Product.columns)
    policy = fit_policy(train, Product(), inputs, TrainingSettings(**settings))
    loan = {"bureau_low": 640, "bureau_high": 644, "debt": 39.5, "purpose": "venture"}
    table = pl.DataFrame([loan])
    return policy, reasons(Product(), policy, table, table).row(0)[:4]


def test_other_models_are_compared_with_typical_values(train):
    policy, texts = worded_for_product(train)
    assert policy.wording.groups == (("bureau_low", "bureau_high"),)
    assert set(texts[:2]) == {"Purpose of the loan (purpose: venture)", "Debt is high (debt: 39.5)"}
    assert texts[2:] == ("Bureau low: low (bureau_low: 640)", None)


def test_the_users_words_are_kept_and_decide_what_merges(train):
    words = {"DEBT": "Too much owed", "purpose": "Too much owed", "bureau_low": "Weak record"}
    policy, texts = worded_for_product(train, wording=words)
    assert policy.wording.groups == (("debt", "purpose"),)
    assert texts[0].startswith("Too much owed (")
    assert texts[1:] == ("Weak record (bureau_low: 640)", None, None)


@pytest.mark.parametrize(
    ("name", "words", "wording", "sendable"),
    [
        ("VehicleAge", None, "Vehicle age: high", True),
        ("Indice zona", None, "Indice zona: high", False),
        ("risk_score", None, "Risk score: high", False),
        ("Indice zona", "Value of homes nearby", "Value of homes nearby", True),
        ("Filiale", "Our branch", "Our branch", False),
        ("Saldo revolving", None, "Revolving balance is high", True),
        ("Protesti", None, "One or more adverse credit entries are on file", True),
        ("Ritardi", None, "One or more late payments are on file", True),
    ],
)
def test_a_letter_needs_a_fact_about_the_applicant_in_plain_words(
    as_scored, name, words, wording, sendable
):
    frame = pl.DataFrame({name: [0, 0, 0, 1, 30] * 40, "bad": np.arange(200) % 2, "truth": 0.5})
    model = LogOddsSum(intercept=0, terms=[identity(name)])
    settings = TrainingSettings(wording={name: words} if words else {})
    policy, loan = fit_policy(as_scored(frame), model, frame, settings), frame[3]
    found = reasons(model, policy, loan, loan)
    assert found.select("reason_1_wording", "reasons_sendable").row(0) == (wording, sendable)


def test_a_model_saved_before_keeps_its_words_for_an_extent():
    phrase = Phrase(label="Extent of late payments", limit=0)
    assert phrase.statements()["high"] == "Extent of late payments is high"


@pytest.mark.parametrize("for_blank", [{}, {"RENDA:missing": "Renda não informada"}])
def test_a_blank_under_the_users_words_is_sent_only_with_words_of_its_own(as_scored, for_blank):
    frame = pl.DataFrame({"renda": [1, 2, 3, 4] * 50, "bad": np.arange(200) % 2, "truth": 0.5})
    model = LogOddsSum(intercept=0, terms=[identity("renda")])
    settings = TrainingSettings(wording={"renda": "Renda baixa"} | for_blank)
    blank = fit_policy(as_scored(frame), model, frame, settings).wording.rule(("renda",)).reasons[3]
    assert (blank.wording == "Renda não informada") == blank.sendable == bool(for_blank)


def test_a_model_saved_before_keeps_a_blank_sendable():
    wording = Wording(phrases={"a": Phrase(label="Renda baixa", verbatim=True, typical=1.0)})
    assert wording.rule(("a",)).reasons[3].sendable
