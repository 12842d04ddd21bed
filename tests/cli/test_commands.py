import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import psutil
import pytest

import obligor
from obligor.cli import terminal
from obligor.models.catalogue import CATALOGUE

OBLIGOR = [sys.executable, "-m", "obligor"]


@pytest.fixture
def tape(applications, tmp_path):
    applications.write_csv(tmp_path / "loans.csv")
    return tmp_path / "loans.csv"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_demo_says_it_is_simulated_and_where_its_report_is(command, tmp_path):
    status, output, _ = command("demo", "--out", tmp_path)
    assert status == 0 and "Simulated" in output and str(tmp_path / "report.html") in output
    assert pl.read_csv(tmp_path / "scored.csv")["reason_1"].count() > 0
    assert 0.66 < json.loads((tmp_path / "results.json").read_text())["test"]["auc"] < 0.75


def test_audit_prints_json_alone_on_standard_output(command, tape):
    status, output, _ = command(
        "audit", tape, "--target", "STATUS", "--drop", "order", "--drop", "a,b", "--json"
    )
    assert status == 0
    assert json.loads(output)["excluded"].keys() >= {"loan_id", "order", "a,b"}


def test_the_command_and_python_train_the_same_model(command, tape, blend_run, tmp_path):
    options = ("--target", "status", "--champion", "blend", "--effort", "quick")
    status, output, messages = command("train", tape, *options, "--out", tmp_path / "run")
    assert (status, "Comparing models" in messages) == (0, True)
    assert len(output.splitlines()) < 24, "the summary fits one screen"
    assert contents(tmp_path / "run")["model.obligor"] == contents(blend_run[1])["model.obligor"]


def test_simulate_writes_the_book_that_python_gives(command, tmp_path):
    assert (
        command("simulate", "--rows", 200, "--seed", 3, "--out", tmp_path / "book.parquet")[0] == 0
    )
    assert pl.read_parquet(tmp_path / "book.parquet").equals(obligor.simulate(200, seed=3))


def test_models_lists_the_whole_catalogue(command):
    assert {line.split(" ")[0] for line in command("models")[1].splitlines()} - {""} == set(
        CATALOGUE
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, ("--target", "stauts"), "Did you mean 'status'"),
        (None, (), "--target"),
        (None, ("--target", "order"), "--bad"),
        (None, ("--target", "status", "--effort", "huge"), "'quick', 'normal' or 'best'"),
        (lambda loans: loans.filter(status="Fully Paid"), ("--target", "status"), "default"),
        (lambda loans: loans.head(50), ("--target", "status"), "Too few defaults"),
    ],
)
def test_bad_input_is_one_message_and_status_2_with_nothing_written(
    command, applications, tape, tmp_path, change, options, message
):
    (change or (lambda loans: loans))(applications).write_csv(tape)
    status, output, messages = command("train", tape, *options, "--out", tmp_path / "run")
    assert (status, output, len(messages.splitlines())) == (2, "", 1)
    assert message in messages
    assert list(tmp_path.iterdir()) == [tape]


def test_scores_never_overwrite_their_tape(command, tape, blend_run):
    before = tape.read_bytes()
    status, _, messages = command("score", blend_run[1] / "model.obligor", tape, "--out", tape)
    assert (status, "is an input" in messages, tape.read_bytes()) == (2, True, before)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_run_leaves_earlier_outputs_whole_and_no_worker(tape, tmp_path, stop):
    (tmp_path / "report.html").write_text("earlier")
    before = contents(tmp_path)
    arguments = ["train", tape, "--target", "status", "--repeats", "100", "--out", tmp_path]
    with subprocess.Popen([*OBLIGOR, *arguments], stderr=subprocess.PIPE, text=True) as process:
        assert "Comparing models" in process.stderr.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        messages = process.stderr.read()
    assert process.returncode == (-stop if stop == signal.SIGKILL else 130)
    assert "Traceback" not in messages
    assert (contents(tmp_path), psutil.wait_procs(children, timeout=5)[1]) == (before, [])


@pytest.mark.parametrize("name", ["scored.csv", "scored.parquet"])
def test_running_out_of_room_leaves_earlier_outputs_whole(tape, blend_run, tmp_path, name):
    (tmp_path / name).write_text("earlier")
    before = contents(tmp_path)
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); "
        "from obligor.cli.main import main; main()"
    )
    arguments = ["score", blend_run[1] / "model.obligor", tape, "--out", tmp_path / name]
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, "Could not write" in done.stderr) == (2, True), done.stderr
    assert contents(tmp_path) == before and len(list(tmp_path.iterdir())) == 2


def test_help_loads_no_numeric_library():
    command = [sys.executable, "-X", "importtime", "-m", "obligor", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "train" in done.stdout and not imported & {"numpy", "polars", "sklearn", "matplotlib"}


@pytest.mark.parametrize("command", ["score", "export", "provision"])
def test_using_a_model_loads_no_library_that_fits_one(command, tmp_path):
    kept = Path(__file__).parents[1] / "scoring" / "released" / "2"
    tape = [] if command == "export" else [kept / "simulated-loans.csv"]
    out = tmp_path / {"score": "scored.csv", "export": "model.sql"}.get(command, "out")
    arguments = ["obligor", command, kept / "blend.obligor", *tape, "--out", out]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", *arguments], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert out.exists() and not imported & {"sklearn", "lightgbm"}


@pytest.mark.parametrize("names_its_command", [True, False])
def test_no_other_command_replaces_a_training_folder(
    command, tape, blend_run, tmp_path, names_its_command
):
    run = shutil.copytree(blend_run[1], tmp_path / "run")
    if not names_its_command:
        results = json.loads((run / "results.json").read_bytes())
        del results["command"]
        (run / "results.json").write_text(json.dumps(results))
    before = contents(run)
    for line in (
        ("monitor", run / "model.obligor", tape),
        ("validate", tape, "--target", "status", "--scores", "a,b", "--higher-is", "safer"),
        ("demo",),
    ):
        status, _, messages = command(*line, "--out", run)
        assert (status, "Choose another --out" in messages, contents(run)) == (2, True, before)


def test_only_edited_settings_files_are_copied(blend_run, tmp_path):
    result, settings = blend_run[0], tmp_path / "obligor.toml"
    settings.write_text("# mine\nseed = 1\n")
    result.save(tmp_path)
    edited = settings.read_text() + "# a note\n"
    settings.write_text(edited)
    result.save(tmp_path)
    result.save(tmp_path)
    copies = [path.read_text() for path in sorted(tmp_path.glob("obligor.edited*"))]
    assert copies == ["# mine\nseed = 1\n", edited]


def test_simulate_replaces_only_a_simulated_tape(command, tape, tmp_path):
    before = tape.read_bytes()
    assert (command("simulate", "--rows", 5, "--out", tape)[0], tape.read_bytes()) == (2, before)
    for rows in (5, 7):
        assert command("simulate", "--rows", rows, "--out", tmp_path / "book.csv")[0] == 0
    assert pl.read_csv(tmp_path / "book.csv").height == 7


def test_a_result_stands_for_its_model(blend_run, tmp_path):
    obligor.export(blend_run[0], out=tmp_path / "model.sql")
    assert "SELECT" in (tmp_path / "model.sql").read_text()
    with pytest.raises(obligor.InputError, match="cannot be a dict"):
        obligor.export({}, out=tmp_path / "model.sql")


def test_a_terminal_that_lacks_a_letter_still_gets_the_result(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    terminal.print_result("spłata")
    terminal.print_json("spłata é")
    plain, as_json = stream.buffer.getvalue().splitlines()
    assert (plain, json.loads(as_json)) == (b"sp\\u0142ata", "spłata é")


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="only Linux has /dev/full")
def test_a_full_standard_output_is_one_message():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*OBLIGOR, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
