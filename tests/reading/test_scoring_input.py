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
    with pytest.raises(InputError, match=r"line 2: the date '01/06/2015'.*--date-order"):
        batch(text.replace("25/03", "02/03"), rules)


def test_the_training_tapes_spelling_settles_what_one_loan_cannot(batch, load):
    rules = load("made;amount\n25/03/2015;1.200,5\n").rules
    assert batch({"made": "01/06/2015", "amount": "1.234"}, rules).table.row(0) == (JUNE, 1234)
    assert batch({"made": JUNE, "amount": 1.234}, rules).table.row(0) == (JUNE, 1.234)


def test_a_lendingclub_loans_own_rate_tells_the_scale(batch, load):
    rules = load(LENDINGCLUB).rules
    text = "int_rate,revol_util\n0.1122,0.009\n11.22,0.9\n 11.22%,0.9%\n"
    both = batch(text, rules.select(["int_rate", "revol_util"])).table
    assert both.rows() == [(0.1122, 0.009)] * 3
    alone = rules.select(["revol_util"])
    assert batch(text, alone).table.rows() == [(0.009,)] * 3


@pytest.mark.parametrize(("trained", "value"), [("0.5", 0.9), ("50", 0.009)])
def test_without_a_rate_a_loan_keeps_the_training_unit_alone_or_in_a_batch(
    batch, load, trained, value
):
    rules = load(LENDINGCLUB.replace("int_rate,", "").replace("0.11,0.5", trained)).rules
    for others in (0, 40):
        text = "revol_util\n" + "36.2\n" * others + "0.9\n"
        assert batch(text, rules.select(["revol_util"])).table[-1].item() == value


def test_a_file_of_fractions_is_not_divided_again(batch, load):
    rules = load(LENDINGCLUB.replace("0.11,0.5", "11,50")).rules.select(["revol_util"])
    text = "revol_util\n" + "0.362\n" * 40
    with pytest.raises(InputError, match="--unit revol_util=fraction"):
        batch(text, rules)
    assert batch(text, rules, unit="revol_util=fraction").table[0].item() == 0.362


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
