import csv
import io
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from obligor.base.errors import InputError
from obligor.base.settings.tape import OutcomeSettings, ReadingSettings
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.reading.files.records import read_records
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.scoring_input import read_batches

PIECES = [
    *"0 1 2 7 12 31 000 2019 1e9 e400 . , - + / : ( ) % $ € ' < Mar NA inf nan total x".split(),
    *[" ", " years", "true", "²", "٣", "\u2212", "\u00a0", "9" * 17, "2019-03-25", "13.5"],
]
cells = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
values = cells | st.text(max_size=8) | st.floats() | st.integers() | st.booleans() | st.dates()
files = st.lists(st.sampled_from([*PIECES, *',,,,;\t"\n\n\n\r']), max_size=60).map("".join)
RULES = TapeRules(
    columns={
        "number": ColumnRule(kind="number", unit="%", bare_percent=True),
        "date": ColumnRule(kind="date"),
        "category": ColumnRule(kind="category", levels=("1", "Mar")),
        "text": ColumnRule(kind="text"),
    }
)


def bounded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def last_loan(source):
    try:
        (batch,) = read_batches(source, RULES, ReadingSettings(decimal="point", date_order="dmy"))
    except InputError:
        return None
    return batch.table.row(-1), sorted(batch.unreadable)


@bounded(250)
@given(values)
def test_any_value_reads_the_same_alone_and_in_a_batch(value):
    loan = dict.fromkeys(RULES.columns, value)
    assert last_loan(loan) == last_loan([loan] * 20)


@bounded(200)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6))
def test_any_cells_load_and_label_or_raise_an_input_error(rows):
    frame = pl.DataFrame(rows, ["x", "made"], orient="row")
    frame = frame.with_columns(y=pl.int_range(pl.len()) % 2)
    for options in ({}, {"date": "made", "default_date": "x", "horizon": 3}):
        chosen = OutcomeSettings(target="y", **options)
        with suppress(InputError):
            loans = loan_book(load_tape(frame, chosen), chosen)
            assert loans.rows_read == len(loans) + sum(loans.set_aside.values())


@bounded(400)
@given(files)
def test_any_file_loads_or_raises_an_input_error(text):
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        path = Path(folder) / "tape.csv"
        path.write_bytes(text.encode())
        tape = load_tape(path, OutcomeSettings())
        assert tape.rows_read == tape.table.height + sum(tape.set_aside.values())


@bounded(300)
@given(st.lists(st.text('a,"\n', max_size=12).map("{}\n".format), max_size=6))
def test_field_counts_agree_with_the_csv_module(texts):
    with suppress(InputError):
        records = read_records("tape", iter(texts), ",", 1)
        counts = [count for part in records for count in part.fields]
        assert counts == [len(row) or 1 for row in csv.reader(io.StringIO("".join(texts)))]
