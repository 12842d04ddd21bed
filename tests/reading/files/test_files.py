import bz2
import datetime
import gzip
import lzma
import zipfile

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from obligor.base.errors import InputError
from obligor.reading.files import limits, statistical

HEADER = "id,amount,rate,made,purpose\n"
BODY = "7,1200.5,13.5%,2019-03-25,car\n8,900,9%,2019-04-01,home\n9,,11%,2019-04-02,car\n"
CLEAN = HEADER + BODY
ROWS = [
    ("7", 1200.5, 0.135, datetime.date(2019, 3, 25), "car"),
    ("8", 900.0, 0.09, datetime.date(2019, 4, 1), "home"),
    ("9", None, 0.11, datetime.date(2019, 4, 2), "car"),
]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def wrapped(text, lines=range(9), padding=""):
    """Save some lines as a spreadsheet does that took each for one cell."""
    return "".join(
        '"' + line.replace('"', '""') + f'"{padding}\n' if number in lines else line + "\n"
        for number, line in enumerate(text.splitlines())
    )


QUOTED = CLEAN.replace("1200.5", '"1,200.5"')
LAYOUTS = {
    "one wrapped row": wrapped(QUOTED, [1]),
    "wrapped loans": wrapped(QUOTED, [1, 2, 3]),
    "wrapped header and loans": wrapped(QUOTED),
    "wrapped and padded": wrapped(QUOTED, [1, 3], ",,,,"),
    "wrapped semicolons": wrapped(SEMICOLONS),
    "no last newline": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200,5", "1.200,50"),
    "quoted decimal commas": CLEAN.replace("1200.5", '"1200,5"').replace("13.5%", '"13,5%"'),
    "sep line": "sep=;\n" + SEMICOLONS,
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "padded": CLEAN.replace(",", " , "),
    "space before a quotation": CLEAN.replace(",car", ', "car"'),
    "title": "Loan book, first quarter\n\n" + CLEAN,
    "padded title": "Loan book,,,,\nAs of,2019-05-01,,,\n,,,,\n" + CLEAN,
    "comments": "# made by the core system, version 2, on Monday, in Leeds\n" + CLEAN,
    "group headings": ",Terms,,Other,\n" + CLEAN,
    "numbered header above": "X1,X2,X3,X4,Y\n" + CLEAN,
    "rule under the header": HEADER + "---,------,----,----,-------\n" + BODY,
    "units below": HEADER + ",USD,%,,\n" + BODY,
    "empty rows": HEADER + "\n" + BODY.replace("home\n", "home\n,,,,\n \n") + "\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator ends each loan": HEADER + BODY.replace("\n", ",\n"),
}
STRAY = {
    "totals": CLEAN + "Total,2100.5,,,\n",
    "short totals": CLEAN.replace("home\n", "home\nTotal amount funded: 2100\n"),
    "padded note": CLEAN + "Figures are unaudited,,,,\n",
    "rule at the end": CLEAN + "==========\n",
    "row count": CLEAN + "(3 rows affected)\n",
    "quoted note": CLEAN + '"Figures are draft, unaudited, net, rounded, and in euros"\n',
    "full totals": CLEAN + "Total,2100.5,33.5%,-,-\n",
    "footer": CLEAN + "Source: core system, May",
    "repeated header": CLEAN.replace("home\n", "home\n" + HEADER.upper()),
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts_read_as_the_clean_file(load, text):
    tape = load(text)
    assert tape.table.columns == HEADER.strip().split(",")
    assert tape.table.rows() == ROWS
    assert (tape.rows_read, tape.set_aside) == (3, {})


@pytest.mark.parametrize("text", STRAY.values(), ids=STRAY)
def test_stray_lines_are_dropped_and_counted(load, text, caplog):
    tape = load(text)
    assert tape.table.rows() == ROWS
    assert (tape.rows_read, tape.set_aside) == (4, {"stray line": 1})
    assert caplog.text.count("not loans: 1, the first at") == 1


def test_an_employer_called_total_is_a_loan(load):
    assert load("employer,a,b\nTotal Wine,1,2\nAcme,3,4\n").table.height == 2
    assert load("cover,a,b\n" + "Total,1,2\nPartial,3,4\n" * 3).table.height == 6
    assert load("cover,a,b\nTotal,1,2\n" + "Partial,3,4\n" * 3).table.height == 4
    assert load("cover,a,b\nTotal,1,2\n").table.height == 1


def test_a_file_without_a_header_keeps_its_first_loan(load):
    table = load("A11 6 1169\nA12 48 5951\n").table
    assert table.to_dict(as_series=False) == {
        "column_1": ["A11", "A12"],
        "column_2": [6, 48],
        "column_3": [1169, 5951],
    }


def test_awkward_and_repeated_names(load):
    table = load('"a,b", debt/income [%] ,^x$,*,grade,grade,\n1,2,3,4,A,B,5\n').table
    assert table.columns == ["a,b", "debt/income [%]", "^x$", "*", "grade", "grade.1", "column_7"]
    assert table.row(0) == (1, 2, 3, 4, "A", "B", 5)


def test_quotes_line_breaks_and_loose_quotation_marks(load, small_blocks):
    lines = [f'{n},"said ""yes"",\nthen left {n}",{n}\n' for n in range(300)]
    lines[250] = '250,a 5" pipe,250\n'
    table = load("n,story,m\n" + "".join(lines), text="story").table
    assert table["m"].to_list() == list(range(300))
    assert table["story"][250] == 'a 5" pipe'
    assert table["story"][299] == 'said "yes",\nthen left 299'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("home", "home, garden"), "line 3 has 6 fields where 5 are expected"),
        (CLEAN.replace("900,", ""), "line 3 has 4 fields"),
        (wrapped(CLEAN.replace("900,", ""), [2]), "line 3 has 4 fields"),
        (CLEAN[:-12], "line 4 has 4 fields.*cut in mid-row"),
        (CLEAN + "10", "line 5 has 1 fields"),
        (CLEAN + '10,5,1%,2019-04-02,"ca', "line 5 opens a quotation"),
        ('t\n\na,b,c\n1,"x\ny",3\n1,2,3\n1,2\n', "line 7 has 2 fields"),
        (CLEAN + "purpose,id,amount,rate,made\n", "line 5 starts a second table"),
        ("a,b,c,d\n1,2,3,4\n5,6,7,8\nx,y,z,9\n", "line 4 holds .* shifted"),
        ("a,b,c,\nx,1,2,\nx,1,2,\nx,y,1,2\n", "line 4 holds 'y' .* shifted"),
        ("", "is empty"),
        (HEADER, "no loans"),
    ],
)
def test_broken_files_are_named_with_their_line(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_lone_thousands_or_decimals_ask_for_the_mark(load, caplog):
    text = "n;amount\n1;250\n2;1.234\n"
    with pytest.raises(InputError, match=r"line 3: '1.234'.*--decimal"):
        load(text)
    assert load(text, decimal="comma").table["amount"][1] == 1234
    assert load(text, decimal="point").table["amount"][1] == 1.234
    assert load("n;amount\n0,5;250\n2;1.234\n").table["amount"][1] == 1234
    assert load('n,amount\n1,250\n2,"1,234"\n').table["amount"][1] == 1234
    assert "--decimal comma" in caplog.text


def test_later_rows_overrule_what_earlier_blocks_showed(load, small_blocks):
    early = "".join(f"1000,{90000 + n},,{n},{n % 3},{n}.5\n" for n in range(600))
    tape = load("amount,zip,late,income,cards,x\n" + early + "1000.75,02134,Mar-2019,oops,1,$7\n")
    assert tape.table.row(-1) == (1000.75, "02134", datetime.date(2019, 3, 1), None, 1, 7)
    assert tape.table.row(5) == (1000, "90005", None, 5, 2, 5.5)
    assert "line 602" in tape.notes[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(load, encoding):
    content = "n,job\n1,café\n".encode(encoding)
    with pytest.raises(InputError, match=r"not text in the encoding utf-8.*--encoding"):
        load(content)
    assert load(content, encoding=encoding).table["job"][0] == "café"
    with pytest.raises(InputError, match="no text encoding 'klingon'"):
        load(content, encoding="klingon")


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_whole_and_cut(load, save, suffix, packer):
    packed = packer.compress(CLEAN.encode())
    assert load(save(packed, f"a.csv.{suffix}")).table.rows() == ROWS
    with pytest.raises(InputError, match="damaged, cut short"):
        load(save(packed[:-12], f"b.csv.{suffix}"))


def test_a_folder_a_list_and_a_zip_are_one_tape(load, save, tmp_path):
    second = "PURPOSE;Made;rate;Amount;ID\ncar;02 Apr 2019;11,0%;;9\n"
    parts = [save(CLEAN.rsplit("9,,", 1)[0], "parts/1.csv"), save(second, "parts/2.csv")]
    save("Ask Ann.", "parts/README.txt")
    with zipfile.ZipFile(tmp_path / "parts.zip", "w") as archive:
        for part in parts:
            archive.write(part, part.name)
    for source in (parts, tmp_path / "parts", tmp_path / "parts.zip"):
        assert load(source).table.rows() == ROWS
    with pytest.raises(InputError, match="other columns"):
        load([parts[0], save("x,y\n1,2\n", "other.csv")])


def test_every_format_gives_the_same_table(load, tmp_path):
    frame = pl.DataFrame(
        {
            "id": [11, 12, 13],
            "amount": [1200.5, None, 0.1234567890123],
            "count": [1, None, 3],
            "zip": ["02134", "90210", None],
            "flag": [True, False, None],
            "region": ["NA", "None", "EU"],
            "made": [datetime.date(2019, 3, 25), None, datetime.date(1965, 1, 2)],
        }
    )
    frame.write_csv(tmp_path / "a.csv")
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx", position="B3")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.parquet", "a.parquet")
    expected = load(tmp_path / "a.csv")
    saved = [tmp_path / name for name in ("a.parquet", "a.xlsx", "a.zip")]
    for source in (*saved, frame, frame.lazy(), frame.to_pandas()):
        tape = load(source)
        assert_frame_equal(tape.table, expected.table, check_exact=True)
        assert tape.rules.columns == expected.rules.columns


def test_a_pandas_index_and_ordered_levels_are_kept(load):
    grades = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    frame = pd.DataFrame({"grade": grades, "x": [1, "2"]}, index=pd.Index([5, 6], name="loan_id"))
    tape = load(frame)
    assert tape.table.rows() == [("5", "low", 1), ("6", "high", 2)]
    assert tape.table["grade"].dtype == pl.Enum(["low", "high"])
    assert tape.roles.id == "loan_id"


def test_a_workbook_with_a_cover_a_title_and_totals(load, tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Cover").write_row(0, 0, ["Loan book"])
        sheet = book.add_worksheet("Loans")
        rows = [["Loan book"], [], ["n", "x", "y"], [1, 2, 0.1234567890123], [2, 0, "oops"]]
        for number, row in enumerate([*rows, [3, 4, 5], ["Total", 9, 9]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("B5", "=1/0", None, "#DIV/0!")
    tape = load(tmp_path / "a.xlsx")
    assert tape.table.rows() == [(1, 2, 0.1234567890123), (2, None, None), (3, 4, 5)]
    assert "row 5: 'oops'" in tape.notes[0]
    assert "cell B5 holds an error" in caplog.text
    with pytest.raises(InputError, match="Did you mean 'Loans'"):
        load(tmp_path / "a.xlsx", sheet="Lons")


@pytest.mark.parametrize(
    "name",
    ["a.xlsx", "a.parquet", "a.zip", "a.csv.gz", "a.csv.zst", "a.sas7bdat", "a.dta", "a.sav"],
)
def test_a_file_that_is_not_what_its_name_says(load, save, name):
    with pytest.raises(InputError, match=name):
        load(save(CLEAN, name))


def test_a_missing_file(load, tmp_path):
    with pytest.raises(InputError, match=r"Cannot open .*absent.csv"):
        load(tmp_path / "absent.csv")


def test_limits(load, save, monkeypatch):
    with pytest.raises(InputError, match="5,001 columns"):
        load(",".join(f"c{n}" for n in range(5001)) + "\n" + "1," * 5000 + "1\n")
    for length in (100_001, 200_000):
        with pytest.raises(InputError, match="line 3 has a cell longer"):
            load("a,b\n1,x\n2," + "x" * length + "\n")
    monkeypatch.setattr(limits, "RATIO_APPLIES_FROM_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        load(save(gzip.compress(b"a,b\n" + b"1,2\n" * 200_000), "bomb.csv.gz"))


def test_shifted_rows_are_counted_to_the_end_of_the_file(load, small_blocks):
    rows = (f"{n},5,car{', used' * (n % 100 == 7)}\n" for n in range(2000))
    with pytest.raises(InputError, match=r"line 9 has 4 fields.* 20 in all"):
        load("n,amount,purpose\n" + "".join(rows))


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_stata_and_spss_files_keep_their_dates_and_labels(load, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(statistical, "_CHUNK_CELLS", 8)
    made = [datetime.date(2019, 3, 25), datetime.date(1959, 1, 2), None]
    frame = pd.DataFrame(
        {"made": made, "home": [1, 2, 7], "job": ["café", "", "x"], "debt": [0.1, None, 3]}
    )
    labels = {"home": {1: "Rent", 2: "Own"}}
    path = tmp_path / f"a.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels)
    packed = tmp_path / f"a.{suffix}.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    expected = load("made,home,job,debt\n2019-03-25,Rent,café,0.1\n1959-01-02,Own,,\n,7,x,3\n")
    for source in (path, packed):
        assert_frame_equal(load(source).table, expected.table)


def test_dates_in_stata_months_and_in_rarer_sas_formats(load, tmp_path):
    months = pd.DataFrame({"a": pd.to_datetime(["2019-03-01", "1959-10-01"]), "x": [1, 2]})
    months.to_stata(tmp_path / "a.dta", convert_dates={"a": "tm"}, write_index=False)
    days = pd.DataFrame({"a": [21609.0, -92.0], "x": [1, 2]})
    pyreadstat.write_xport(days, tmp_path / "a.xpt", variable_format={"a": "MONYY7."})
    for name in ("a.dta", "a.xpt"):
        assert load(tmp_path / name).table["a"].to_list() == months["a"].dt.date.tolist()


def test_a_sas_file_reads_as_its_csv(load, data):
    sas, text = (load(data / f"other/hmeq.{suffix}").table for suffix in ("sas7bdat", "csv"))
    assert_frame_equal(sas, text, rel_tol=1e-9)
