import csv
import errno
import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from obligor import InputError
from obligor.base.frames import write_table
from obligor.base.outputs import protect_inputs, staged_folder, to_json


@pytest.mark.parametrize(
    ("fault", "seen_as"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left"), InputError),
    ],
)
def test_a_fault_while_writing_leaves_the_earlier_outputs(tmp_path, fault, seen_as):
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(seen_as), staged_folder(tmp_path) as staging:
        (staging / "report.html").write_text("half")
        raise fault
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "report.html": "earlier"
    }


def test_a_failed_run_makes_no_folder(tmp_path):
    with pytest.raises(InputError), staged_folder(tmp_path / "new" / "run"):
        raise InputError("no")
    assert not list(tmp_path.iterdir())


def test_an_output_may_not_be_an_input_under_another_name(tmp_path):
    (tmp_path / "loans.csv").write_text("a")
    (tmp_path / "link.csv").symlink_to(tmp_path / "loans.csv")
    with pytest.raises(InputError, match="is an input"):
        protect_inputs([tmp_path / "link.csv"], [[tmp_path / "loans.csv"]])
    with pytest.raises(InputError, match="read as the tape"):
        protect_inputs([tmp_path / "scored.csv"], [tmp_path])


def test_json_has_no_nan_or_infinity():
    text = to_json({"edge": np.inf, "values": np.array([np.nan, 1.0])})
    assert json.loads(text) == {"edge": None, "values": [None, 1.0]}


def test_csv_cells_that_a_spreadsheet_would_run_stay_text(tmp_path):
    frame = pl.DataFrame({"=name": ["=1+1", "@x", "-a", "-12", "plain"], "n": [-1, 2, 3, 4, 5]})
    write_table(frame, tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@x", "'-a", "-12", "plain"]
    assert rows[1][1] == "-1"


def test_batches_join_into_one_table_in_each_format(tmp_path):
    batches = [pl.DataFrame({"n": [1, 2]}), pl.DataFrame({"n": [3]})]
    write_table(batches, tmp_path / "out.parquet")
    write_table(batches, tmp_path / "out.csv.gz")
    assert pl.read_parquet(tmp_path / "out.parquet")["n"].to_list() == [1, 2, 3]
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"n\n1\n2\n3\n"


@pytest.mark.parametrize("fault", [InputError, KeyboardInterrupt])
def test_a_fault_among_the_batches_reaches_the_caller_as_itself(tmp_path, fault):
    def batches():
        yield pl.DataFrame({"n": [1]})
        raise fault("late")

    with pytest.raises(fault, match="late"):
        write_table(batches(), tmp_path / "out.parquet")


@pytest.mark.parametrize("locked", ["a.html", "c.json"])
def test_a_failed_rename_rolls_the_others_back(tmp_path, monkeypatch, locked):
    earlier = {"a.html": "earlier", "c.json": "earlier"}
    for name, text in earlier.items():
        (tmp_path / name).write_text(text)
    replace = Path.replace

    def replace_unless_open(source, destination):
        if destination.name == locked:
            raise PermissionError(errno.EACCES, "In use", str(source), None, str(destination))
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    with pytest.raises(InputError, match=f"{locked}: In use"), staged_folder(tmp_path) as staging:
        for name in ("a.html", "b.toml", "c.json"):
            (staging / name).write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == earlier
