import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from obligor.base.errors import InputError
from obligor.base.settings.tape import ReadingSettings
from obligor.reading.rules import TapeRules
from obligor.reading.scoring_input import read_batches

TRAINING = (
    "id,issue_date,first_line,rate,dti,term,home,code,flag,zip\n"
    "1,2015-06-01,1990-01-01,13.5%,20.5,36 months,RENT,36,False,02134\n"
    "2,2015-07-01,2001-05-01,9%,11,60 months,OWN,A,True,90210\n"
)
LOAN = {
    "first_line": "Mar-65",
    "rate": "11.22%",
    "dti": "1,234.5",
    "term": "3 years",
    "home": " rent",
    "code": 36.0,
    "flag": False,
    "zip": 2134,
    "issue_date": "Jun-15",
}
JUNE = datetime.date(2015, 6, 1)
TYPED = (datetime.date(1965, 3, 1), 0.1122, 1234.5, 36, "RENT", "36", "false", "02134", JUNE)
LENDINGCLUB = "loan_status,sub_grade,loan_amnt,int_rate,revol_util\nFully Paid,A1,5,0.11,0.5\n"


@pytest.fixture
def rules(load):
    saved = load(TRAINING).rules.select(list(LOAN)[:-1]).model_dump_json()
    return TapeRules.model_validate_json(saved)


def test_a_loan_reads_the_same_alone_and_in_any_batch(batch, rules):
    plain = LOAN | {"dti": 1234.5}
    frame = pl.DataFrame([LOAN] * 40)
    alone = batch(LOAN, rules).table
    assert alone.row(0) == TYPED
    for source in (plain, [plain] * 40, frame, frame[:1], frame.to_pandas(), frame.write_csv()):
        assert_frame_equal(batch(source, rules).table.tail(1), alone, check_exact=True)
    assert_frame_equal(batch(alone, rules).table, alone, check_exact=True)


def test_columns_match_by_name_and_absent_ones_are_all_named(batch, rules):
    shuffled = {name.upper(): LOAN[name] for name in reversed(LOAN)} | {"extra": [1]}
    assert batch(shuffled, rules).table.row(0) == TYPED
    with pytest.raises(InputError, match="'rate', 'zip', which the loan lacks"):
        batch({name: LOAN[name] for name in LOAN if name not in ("rate", "zip")}, rules)


def test_the_decision_date_is_needed_only_for_an_age(load):
    rules = load(TRAINING).rules
    assert list(rules.select(["dti"]).columns) == ["dti"]
    assert list(rules.select(["first_line"]).columns) == ["first_line", "issue_date"]


def test_an_optional_column_may_be_absent_and_an_id_is_unchanged(batch, load):
    rules = load(TRAINING).rules
    needed, optional = rules.select(["dti"]), rules.select(["id"])
    assert batch("dti\n5\n", needed, optional).table.columns == ["dti"]
    assert batch("id,dti\n001.10,5\n", needed, optional).table["id"][0] == "001.10"


def test_what_will_not_parse_is_reported_and_new_levels_survive(batch, rules):
    odd = LOAN | {"dti": "high", "term": "90 days", "first_line": "soon", "home": "Boat"}
    for source in ([LOAN | {"dti": 1}, odd], pl.DataFrame([LOAN] * 30 + [odd])):
        read = batch(source, rules)
        assert {name: cells[-2:].to_list() for name, cells in read.unreadable.items()} == {
            "first_line": [None, "soon"],
            "dti": [None, "high"],
            "term": [None, "90 days"],
        }
        assert read.table[-1].select("dti", "home").row(0) == (None, "Boat")


def test_a_blank_loan_in_a_frame_keeps_its_row(batch, rules):
    frame = pl.DataFrame([LOAN] * 20 + [dict.fromkeys(LOAN)])
    assert batch(frame, rules).table.row(20) == (None,) * len(LOAN)


def test_a_bare_number_keeps_the_models_unit_until_one_is_declared(batch, load):
    rules = load(TRAINING).rules.select(["rate", "dti"])
    assert batch({"rate": 13.5, "dti": "20.5%"}, rules).table.row(0) == (13.5, 20.5)
    units = {"rate": "percent", "dti": "fraction"}
    assert batch({"rate": 13.5, "dti": 0.205}, rules, unit=units).table.row(0) == (0.135, 20.5)
    declared = load("x\n13.5\n", unit="x=percent").rules
    assert batch({"x": 9}, declared).table.item() == 0.09


def test_another_separator_decimal_mark_and_date_spelling(batch, load):
    rules = load(TRAINING).rules.select(["rate", "dti", "first_line"])
    text = "rate;dti;first_line;issue_date\n9,5%;1.234;25/03/1999;01/06/2015\n"
    assert batch(text, rules).table.row(0) == (0.095, 1234, datetime.date(1999, 3, 25), JUNE)
    unordered = text.replace("25/03", "02/03")
    assert list(batch(unordered, rules).unreadable) == ["first_line", "issue_date"]
    with pytest.raises(InputError, match=r"line 2: the date '01/06/2015'.*--date-order"):
        batch(unordered, rules, refers=False)


def test_the_training_tapes_spelling_settles_what_one_loan_cannot(batch, load):
    rules = load("made;amount\n25/03/2015;1.200,5\n").rules
    assert batch({"made": "01/06/2015", "amount": "1.234"}, rules).table.row(0) == (JUNE, 1234)
    assert batch({"made": JUNE, "amount": 1.234}, rules).table.row(0) == (JUNE, 1.234)


def test_lendingclubs_three_exports_read_alike_whichever_was_trained_on(batch, load):
    loans = [(11.22 + n, share) for n, share in enumerate([0.9, 0, *range(10, 100, 9)])]
    exports = [
        "int_rate,revol_util,loan_status,sub_grade\n"
        + "".join(
            f"{rate / by:.6g}{sign},{share / by:.6g}{sign},Fully Paid,A1\n" for rate, share in loans
        )
        for by, sign in ((100, ""), (1, ""), (1, "%"))
    ]
    expected = [(round(rate / 100, 6), round(share / 100, 6)) for rate, share in loans]
    for trained in exports:
        rules = load(trained).rules.select(["int_rate", "revol_util"])
        for text in exports:
            read = batch(text, rules)
            assert (read.table.rows(), read.doubts) == (expected, [])
    parts = [pl.read_csv(text.encode(), infer_schema=False) for text in exports]
    assert load(pl.concat(parts[1:])).table["int_rate", "revol_util"].rows() == expected * 2


def test_each_file_of_a_training_tape_shows_its_own_unit(load, save):
    head, shares = "int_rate,revol_util,loan_status,sub_grade\n", [0.9, *range(10, 100, 9)]
    files = [
        save(head + "".join(f"{11 / by},{n / by:.6g},Fully Paid,A1\n" for n in shares), f"{by}.csv")
        for by in (1, 100)
    ]
    assert load(files).table["revol_util"].to_list() == pytest.approx([n / 100 for n in shares] * 2)


@pytest.mark.parametrize(
    ("rate", "doubted"), [(0.1493, False), ("14.93%", False), ("14,93 %", False), (14.93, True)]
)
def test_the_rates_spelling_may_put_a_share_in_doubt_but_does_not_change_it(
    batch, load, rate, doubted
):
    rules = load(LENDINGCLUB).rules.select(["int_rate", "revol_util"])
    read = batch({"int_rate": rate, "revol_util": "0.9"}, rules)
    assert (read.table.row(0), bool(read.doubts)) == ((0.1493, 0.9), doubted)
    assert not batch({"int_rate": rate, "revol_util": "0.892"}, rules).doubts


def test_a_fraction_among_percentages_is_in_doubt(batch, load):
    rules = load(LENDINGCLUB).rules.select(["revol_util"])
    loans = [{"revol_util": share} for share in (0.892, 0.9, *range(10, 100, 5))]
    assert [list(doubt.rows) for doubt in batch(loans, rules).doubts] == [[0]]


@pytest.mark.parametrize("amount", ["$15,000", "15,000", "15000"])
@pytest.mark.parametrize("loans", [1, 40])
def test_one_fields_decimal_comma_does_not_change_another(batch, load, amount, loans):
    rules = load("rate,amount\n13.5,12000\n").rules
    table = batch([{"rate": "13,5", "amount": amount}] * loans, rules).table
    assert table.rows() == [(13.5, 15_000)] * loans


def test_one_loans_decimal_comma_does_not_change_anothers_thousands(batch, load):
    loans = [{"amount": "1500,5"}, {"amount": "15,000"}]
    assert batch(loans, load("amount\n12000\n").rules).table.rows() == [(1500.5,), (15_000,)]


def test_a_column_of_points_shows_by_its_size_what_they_mark(batch, load):
    text = "rate\tamount\n" + "".join(f"1{n}.500\t1{n}.500\n" for n in range(6))
    assert batch(text, load("rate,amount\n13.5,12000\n").rules).table.row(0) == (10.5, 10_500)


def test_in_training_dollars_are_thousands_beside_decimal_commas(load):
    assert load('rate,amount\n"13,5","$15,000"\n').table.row(0) == (13.5, 15_000)
    with pytest.raises(InputError, match=r"'15,000' in 'amount'.*--decimal"):
        load('rate,amount\n"13,5","15,000"\n')


def test_one_dates_order_only_puts_another_in_doubt(batch, load):
    rules = load("first,issue_date\n03/25/1999,06/25/2015\n").rules
    read = batch({"first": "25/03/1999", "issue_date": "06/01/2015"}, rules)
    assert read.table.row(0) == (datetime.date(1999, 3, 25), JUNE)
    assert [doubt.column for doubt in read.doubts] == ["issue_date"]


def test_a_level_matches_across_gaps_but_keeps_its_signs(batch, load):
    written = ["small_business", "small_business", "Small business", "A", "A-", "< 5", "< -5"]
    rules = load(pl.DataFrame({"kind": written})).rules
    assert rules.columns["kind"].levels == ("< -5", "< 5", "A", "A-", "small_business")
    loans = [{"kind": kind} for kind in ("small - business", "a", "a-", "< -5", "<_5")]
    assert batch(loans, rules).table["kind"].to_list() == [
        "small_business",
        "A",
        "A-",
        "< -5",
        "< 5",
    ]


def test_a_row_of_units_is_not_a_loan(batch, load):
    rules = load("home,amount,term\nown,5,36\n").rules
    assert batch("home,amount,term\n,-,-\nown,7,60\n", rules).table.rows() == [("own", 7, 60)]


def test_a_file_streams_in_order_without_its_stray_lines(load, save, small_blocks):
    path = save("n,m,o,p\n" + "".join(f"{n},1,1,1\n" for n in range(2000)) + "Total,1,,\n", "n.csv")
    rules = load("n\n1\n").rules
    tables = [part.table for part in read_batches(path, rules, ReadingSettings())]
    assert max(map(len, tables)) < 500
    assert pl.concat(tables)["n"].to_list() == list(range(2000))


def test_a_second_tape_is_read_and_named_by_the_first_tapes_rules(load):
    second = load("HOME,Code,new\nrent,36.0,1\n", load(TRAINING).rules, target="absent")
    assert second.table.to_dicts() == [{"home": "RENT", "code": "36", "new": 1}]


def test_text_that_repeats_in_a_pandas_frame_reads_as_it_does_in_polars(batch, rules):
    changes = [{}, {"dti": "12,5", "home": "boat"}, {"dti": "1.234", "term": "soon", "home": None}]
    frame = pl.DataFrame([LOAN | change | {"unused": "x"} for change in changes] * 30)
    ours, theirs = batch(frame, rules), batch(frame.to_pandas(), rules)
    assert_frame_equal(theirs.table, ours.table, check_exact=True)
    assert theirs.unreadable["term"].to_list() == [None, None, "soon"] * 30
    with pytest.raises(InputError, match="row 1 has a cell longer"):
        batch(frame.to_pandas().assign(home="x" * 200_000), rules)


def test_a_row_is_judged_by_the_columns_that_the_model_does_not_read_too(batch, load):
    rules = load("a,b,c,d,e,f\n1,2,3,4,5,6\n").rules.select(["e"])
    lines = "a,b,c,d,e,f\n1,2,3,4,5,6\n,,,7,,8\n,,,,,\nEnd of report,,,,,\n"
    assert batch(lines, rules).table["e"].to_list() == [5, None]
    with pytest.raises(InputError, match="line 2 has a cell longer"):
        batch(f"a,b,c,d,e,f\n1,2,3,{'x' * 110_000},5,6\n", rules)
