import datetime

import numpy as np
import polars as pl
import pytest

from obligor.base.errors import InputError
from obligor.simulation.book import YOUNG_BOOK_YEARS, simulate_book

DATED = {"target": "status", "date": "made", "default_date": "failed"}


def statuses(values, name="y"):
    return pl.DataFrame({name: values, "x": range(len(values))})


def vintage(made, closed, still_open, term=36):
    states = ["default"] * (closed // 2) + ["paid"] * (closed - closed // 2)
    return pl.DataFrame({"status": states + ["current"] * still_open}).with_columns(
        made=pl.lit(made), term=term
    )


@pytest.mark.parametrize(
    "values",
    [
        [1, 0],
        ["1.0", "0.0"],
        [True, False],
        ["Yes", "NO"],
        ["bad", "good"],
        ["CHARGED OFF", "Fully Paid"],
        ["default", "performing"],
        ["Default", "None"],
    ],
)
def test_telling_values_need_only_the_target(label, values):
    assert label(statuses(values), target="Y").defaulted.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2], {}, "values '1', '2'.*--bad"),
        (["A", "B", "C"], {"bad": "A"}, "--good"),
        (["Charged Off", "Current"], {}, "--good"),
        (["Lost", "Current"], {"bad": "lost"}, "--good"),
        (["A", "B"], {"bad": "Z"}, "no value 'Z'.*'A', 'B'"),
        (["A", "B"], {"bad": "A", "good": "a"}, "both --bad and --good"),
        ([0, 0], {}, "no defaults"),
        ([1, 1], {}, "no good loans"),
        (list(range(200)), {}, "200 different values"),
    ],
)
def test_an_unclear_target_is_refused(label, values, options, message):
    with pytest.raises(InputError, match=message):
        label(statuses(values), target="y", **options)


def test_one_is_not_taken_for_default_in_a_column_called_repaid(label):
    with pytest.raises(InputError, match="name suggests the reverse"):
        label(statuses([1, 0], "repaid"), target="repaid")
    assert label(statuses([1, 0], "repaid"), target="repaid", bad=0).defaulted.tolist() == [0, 1]


def test_a_mistyped_or_missing_target(label):
    with pytest.raises(InputError, match=r"no column 'defualt' \(--target\).*'default'"):
        label(statuses([1, 0], "default"), target="defualt")
    with pytest.raises(InputError, match="--target"):
        label(statuses([1, 0]))


def test_every_row_is_used_or_set_aside_with_its_reason(label):
    rows = ["A,1,1"] * 30 + ["B,1,1"] * 30 + ["C,1,1", ",1,1", "A,0,1", "A,1,9", "Total,63,"]
    options = {"bad": "a", "good": "B", "weight": "w", "where": "X == 1"}
    loans = label("y,w,x\n" + "\n".join(rows), target="y", **options)
    assert loans.set_aside == {
        "stray line": 1,
        "does not meet X == 1": 1,
        "blank outcome": 1,
        "zero weight": 1,
        "still open (C)": 1,
    }
    assert (loans.rows_read, len(loans), loans.defaulted.sum()) == (65, 60, 30)


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("n * n > 10000", [120]),
        ("made >= '2020-01-01' AND kind <> 'boat'", [100, 120]),
        ("kind IN ('car') OR \"a b\" IS NULL", [7, 120]),
    ],
)
def test_where(load, condition, kept):
    text = "n,made,kind,a b\n7,2019-01-01,car,1\n100,2020-01-01,van,1\n120,2021-01-01,van,\n"
    assert load(text, where=condition).table["n"].to_list() == kept


@pytest.mark.parametrize("condition", ["x >", "x + 1", "z = 1", "x > 5", "y > 3", "1 = 1", ""])
def test_an_unusable_condition(load, condition):
    with pytest.raises(InputError, match="--where"):
        load(statuses(["a", "b"]), where=condition)


@pytest.mark.parametrize("weights", [[1, -1], [1, None], ["a", "b"]])
def test_unusable_weights(label, weights):
    with pytest.raises(InputError, match="--weight"):
        label(statuses([1, 0]).with_columns(w=pl.Series(weights)), target="y", weight="w")


def test_each_term_matures_in_its_own_time(label):
    tape = pl.concat(
        [
            vintage("2014-01", 100, 0),
            vintage("2014-01", 98, 2, term=60),
            vintage("2016-01", 97, 3),
            vintage("2016-01", 60, 40, term=60),
            vintage("2018-01", 20, 80),
            vintage("2018-06", 2, 0),
        ]
    )
    loans = label(tape, target="status", date="made")
    assert loans.outcome.window == "matured"
    assert loans.vintages["used"].to_list() == [198, 97, 0, 0]
    assert loans.vintages["open_share"].to_list() == [0.01, 0.215, 0.8, 0]
    assert loans.set_aside == {"still open (current)": 125, "vintage has not run its course": 82}


def test_a_young_book_stops_unless_closed_loans_are_asked_for(label):
    tape, options = vintage("2018-01", 20, 80), {"target": "status", "date": "made"}
    with pytest.raises(InputError, match=r"80% of the loans are still open.*--closed-only"):
        label(tape, **options)
    assert "still open" in label(tape, strict=False, **options).problem
    loans = label(tape, closed_only=True, **options)
    assert (len(loans), loans.outcome.biased) == (20, True)


HISTORIES = """\
case,made,status,failed,next_due
last day of the horizon,2020-01-10,default,2021-01-31,
a day later,2020-01-10,default,2021-02-01,
prepaid,2020-01-10,paid,,
still open,2020-05-31,current,,2030-01-01
young default,2020-06-01,default,2020-08-01,
young and repaid,2020-06-01,paid,,
latest,2021-06-15,current,,2030-01-01
"""


def test_the_horizon_rule(label):
    loans = label(HISTORIES, horizon=12, **DATED)
    assert loans.as_of == datetime.date(2021, 6, 15)
    assert loans.defaulted.tolist() == [1, 0, 0, 0]
    assert loans.ended.tolist() == [True, True, True, False]
    assert loans.set_aside == {"too young for a 12-month horizon": 3}
    later = label(HISTORIES, horizon=12, as_of="2021-06-30", **DATED)
    assert later.defaulted.tolist() == [1, 0, 0, 0, 1, 0]


def test_default_dates_alone_give_an_outcome_under_a_horizon(label):
    loans = label(HISTORIES, horizon=12, date="made", default_date="failed")
    assert loans.defaulted.tolist() == [1, 0, 0, 0]


def test_vintage_curves_stop_where_the_vintage_was_last_seen(label):
    curves = label(HISTORIES, horizon=12, **DATED).vintage_curves.filter(vintage="2020-01")
    assert curves["month"].to_list() == list(range(17))
    assert curves["cumulative_default_rate"][11:14].to_list() == [0, 1 / 3, 2 / 3]


def test_a_horizon_that_cannot_be_applied(label):
    with pytest.raises(InputError, match="--default-date"):
        label(vintage("2018-01", 20, 80), horizon=12, target="status", date="made")
    with pytest.raises(InputError, match="oldest has been watched for 16"):
        label(HISTORIES, horizon=60, **DATED)


def test_the_saved_definition_applies_to_another_tape(label):
    loans = label(HISTORIES, horizon=12, **DATED)
    again = label(HISTORIES, **loans.outcome.as_options())
    assert again.outcome == loans.outcome
    assert loans.take(np.array([2, 0])).defaulted.tolist() == [0, 1]


@pytest.fixture(scope="module")
def young_book():
    book = simulate_book(40_000, seed=1, years=YOUNG_BOOK_YEARS)
    columns = "id loan_status issue_d last_pymnt_d next_pymnt_d term loan_amnt sub_grade".split()
    return book, book.tape[columns].with_row_index("row")


def test_a_horizon_recovers_the_true_rate_of_a_mostly_open_book(label, young_book):
    book, tape = young_book
    loans = label(tape, horizon=18)
    truth = book.probability_within(18)[loans.table["row"].to_numpy()].mean()
    assert len(loans) == tape.height
    assert loans.dataset([]).rate == pytest.approx(truth, rel=0.05)
    assert label(tape, closed_only=True).defaulted.mean() > 1.5 * truth


def test_a_book_that_has_seen_too_little_is_told_which_horizon_to_pass(label):
    tape = simulate_book(8_000, seed=1, years=1).tape[
        "loan_status", "issue_d", "last_pymnt_d", "term", "sub_grade"
    ]
    with pytest.raises(InputError, match=r"Too little has been seen.*Pass --horizon 12"):
        label(tape)
    assert label(tape, horizon=12).is_live


def test_a_tape_from_which_open_loans_were_removed_is_flagged(label, young_book):
    closed = young_book[1].filter(pl.col("loan_status").is_in(["Fully Paid", "Charged Off"]))
    assert "terms that ran past" in label(closed).censored
    assert label(young_book[1], horizon=12).censored is None


def test_hardship_does_not_take_the_issue_date_for_a_plans_start(label, young_book):
    with pytest.raises(InputError, match="plan start dates with --date"):
        label(young_book[1], moment="hardship")


def test_hardship_counts_from_the_plans_start(label):
    book = simulate_book(6_000, seed=2, plan_share=0.15)
    loans = label(book.tape.with_row_index("row"), moment="hardship")
    roles = loans.tape.roles
    assert (roles.date, roles.text) == ("hardship_start_date", ("emp_title",))
    assert "hardship_dpd" not in roles.post_origination
    assert {"hardship_status", "hardship_end_date", "total_pymnt"} <= set(roles.post_origination)
    assert loans.set_aside["no hardship plan"] == book.tape["hardship_start_date"].null_count()
    assert "within 12 months of the hardship plan's start" in loans.outcome.description
    truth = book.plan_probability(12)[loans.table["row"].to_numpy()].mean()
    assert loans.defaulted.mean() == pytest.approx(truth, abs=0.06)


def test_a_minus_sign_can_be_a_class(label):
    assert label(statuses(["+", "-"]), target="y", bad="+").defaulted.tolist() == [1, 0]


def test_rows_that_a_condition_leaves_out_still_date_the_extract(label):
    tape = "made,status,failed\n2020-01-15,default,2020-08-03\n2020-06-30,paid,\n2021-06-30,paid,\n"
    loans = label(tape, **DATED, horizon=12, where="made < '2021-01-01'")
    assert (loans.as_of, loans.defaulted.tolist()) == (datetime.date(2021, 6, 30), [1, 0])


def test_a_young_book_without_defaults_can_be_audited_but_not_trained_on(label):
    tape, options = statuses(["paid"] * 4 + ["current"] * 50), {"target": "y"}
    loans = label(tape, strict=False, **options)
    assert (len(loans), loans.set_aside) == (4, {"still open (current)": 50})
    with pytest.raises(InputError, match="no defaults"):
        label(tape, **options)


@pytest.mark.parametrize("options", [{}, {"bad": "default"}, {"bad": "default", "good": "paid"}])
def test_applications_that_were_never_lent_are_not_open_loans(label, options):
    never_lent = ["Declined", "REJECTED", "withdrawn_by_customer", "Cancelled (expired)"]
    tape = pl.DataFrame({"status": ["default", "paid", "paid", *never_lent], "x": range(7)})
    loans = label(tape, target="status", **options)
    assert loans.defaulted.tolist() == [1, 0, 0]
    assert loans.set_aside == {"declined, withdrawn or cancelled application": 4}
