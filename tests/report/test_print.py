"""On A4 and on a phone, a report keeps every column, and its type keeps its size."""

import base64
import json
import shutil
import socket
import subprocess
import time
from xml.etree import ElementTree

import polars as pl
import pytest

from obligor.base.exhibits import Chart, Document, Section, Table
from obligor.report.page import write_report

# Every figure differs, so that a lost column is missed.
FIGURES = {f"metric_{n}": [1000 * n + 1, 1000 * n + 2] for n in range(1, 30)}
LONG_NAME = "A_COLUMN_WHOSE_NAME_HAS_NO_SPACE_" * 4


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not on the PATH")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    wide = pl.DataFrame({"model": ["FIRST_MODEL", "second"], **FIGURES, "result": ["fail", "pass"]})
    names = pl.DataFrame({"column": [LONG_NAME], "evidence": ["Some words. " * 20]})
    lines = pl.DataFrame({"panel": list("aabbccdd"), "x": [0, 1] * 4, "y": range(8)})
    rows = pl.DataFrame({"row": [f"row {n}" for n in range(450)]})
    parts = [
        Table("wide", "Wide", wide),
        Table("names", "Names", names),
        Chart("panels", "Panels", "line", lines, "x", "y", panel="panel"),
        Section("Fold", ["Folded words"], folded=True),
    ]
    sections = [Section("Open", parts), Section("Long", [Table("t", "Rows", rows)], folded=True)]
    folder = tmp_path_factory.mktemp("print")
    write_report(Document("Report", "Body text", sections), folder)
    return (folder / "report.html").as_uri()


def assert_prints_whole(pdf, folder):
    (folder / "report.pdf").write_bytes(pdf)
    command = [
        installed("pdftohtml"),
        "-xml",
        "-i",
        "-stdout",
        "-zoom",
        "3",
        folder / "report.pdf",
    ]
    root = ElementTree.fromstring(subprocess.run(command, check=True, capture_output=True).stdout)
    points = {font.get("id"): int(font.get("size")) / 3 for font in root.iter("fontspec")}
    texts = [("".join(each.itertext()), points[each.get("font")]) for each in root.iter("text")]
    words = {word: size for text, size in texts for word in text.split()}
    for figures in FIGURES.values():
        assert [words.get(f"{figure:,}") for figure in figures] == pytest.approx([8, 8], abs=0.4)
    assert words["Folded"] == pytest.approx(10, abs=0.4)
    assert "399" in words and "450" in words
    assert min(points.values()) > 6


def test_chromium_prints_every_column_and_fold_at_full_size(browser, address, tmp_path):
    page = browser.new_page()
    page.goto(address)
    assert_prints_whole(page.pdf(format="A4"), tmp_path)


@pytest.fixture
def firefox(tmp_path):
    """Send commands to Firefox by Marionette, whose messages are ``length:JSON``."""
    preferences = {"marionette.port": 0, "network.dns.disabled": True, "fission.autostart": False}
    (tmp_path / "user.js").write_text(
        "".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()
        )
    )
    arguments = ["--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    process = subprocess.Popen([installed("firefox-esr"), *arguments])
    try:
        port, deadline = tmp_path / "MarionetteActivePort", time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.1)
        connection = socket.create_connection(("127.0.0.1", int(port.read_text())), 120)
        with connection, connection.makefile("rb") as replies:

            def receive():
                length = b"".join(iter(lambda: replies.read(1) or b":", b":"))
                return json.loads(replies.read(int(length)))

            def send(command, **parameters):
                message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
                connection.sendall(b"%d:%s" % (len(message), message))
                *_, error, result = receive()
                assert error is None
                return result

            receive()
            send("NewSession")
            yield send
    finally:
        process.terminate()
        process.wait()


def test_firefox_prints_every_column_and_fold_at_full_size(firefox, address, tmp_path):
    firefox("Navigate", url=address)
    pdf = firefox("Print", page={"width": 21.0, "height": 29.7})["value"]
    assert_prints_whole(base64.b64decode(pdf), tmp_path)


def test_a_phone_shows_the_result_and_every_panel_and_says_what_it_hides(browser, address):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(address)
    chart = page.get_by_role("img", name="Panels").locator("svg:visible")
    for shown in (page.locator(".status.fail"), chart):
        box = shown.bounding_box()
        assert box["x"] + box["width"] <= 390
    assert page.get_by_text("scroll sideways").first.is_visible()
    page.get_by_role("link", name="Long").click()
    page.get_by_text("Only the first 400 of 450 rows").wait_for()
    assert page.get_by_text("400 rows: scroll the table").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
