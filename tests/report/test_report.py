import hashlib
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import obligor
from obligor.api.provenance import provenance_of
from obligor.base.exhibits import Chart, Document, Headline, Section, Table
from obligor.base.settings.audit import AuditSettings
from obligor.report.directions import directions_section
from obligor.report.page import write_report
from obligor.stats.discrimination import Estimate

HOSTILE = "<script>document.title='run'</script> $a_b$ & 貸"


@pytest.fixture(scope="module")
def report(book_csv, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    return obligor.train(book_csv, effort="quick", out=out), out


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_fits_the_screen_and_needs_no_network(browser, report, width):
    result, out = report
    address = (out / "report.html").as_uri()
    page, requested, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(address)
    assert "Simulated data" in page.locator(".caution").first.inner_text()
    assert (
        page.locator(".headlines dd")
        .first.inner_text()
        .startswith(f"{result.test.metrics['auc']:.3f}")
    )
    assert page.locator(".headlines").bounding_box()["y"] < 500
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for title in ("ROC curve", "KS chart", "Default rate so far, by vintage"):
        assert page.get_by_role("img", name=title, exact=True).bounding_box()["height"] > 150
    assert (requested, errors) == ([address], [])


def test_each_exhibit_is_a_frame_that_python_gets_too(report):
    result, _ = report
    assert result.tables["score_bands"]["loans"].sum() == len(result.split.test)
    assert result._repr_html_().startswith("<iframe sandbox")


def test_headline_figures_share_one_size(browser, tmp_path):
    headlines = [Headline("Short", "4.3%"), Headline("Long", "16,153,890")]
    write_report(Document("Tiles", "", [], headlines=headlines), tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    sizes = page.eval_on_selector_all("dd", "all => all.map(e => getComputedStyle(e).fontSize)")
    assert len(sizes) == 2 and sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("cost", "verb", "size"),
    [
        (-0.0162, "raise", "by 0.0162 (95% interval 0.0064 to 0.0260)"),
        (0.002, "lower", "by 0.0020 (95% interval -0.0078 to 0.0118, so within chance)"),
    ],
)
def test_directions_are_said_to_raise_or_lower_the_auc(report, cost, verb, size):
    review = replace(report[0].directions, cost=Estimate(cost, 0.005), measured_on="lightgbm")
    text = directions_section(review, "lightgbm").parts[0]
    assert f"The directions {verb} the AUC" in text and size in text


def test_a_tapes_text_stays_text(browser, tmp_path):
    frame = pl.DataFrame({HOSTILE: [HOSTILE, "=1+1"], "n": [1, 2]})
    parts = [HOSTILE, Table("t", HOSTILE, frame), Chart("c", HOSTILE, "barh", frame, HOSTILE, "n")]
    write_report(Document("Report", HOSTILE, [Section(HOSTILE, parts)]), tmp_path, exhibits=True)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("script").count() == 0
    assert page.locator("td").first.inner_text() == HOSTILE
    assert "'=1+1" in (tmp_path / "tables" / "t.csv").read_text(encoding="utf-8")


def test_the_terminal_says_what_the_first_screen_says(browser, report):
    result, out = report
    page = browser.new_page()
    page.goto((out / "report.html").as_uri())
    shown = page.locator(".caution, .verdict, .checks li > span:last-child").all_inner_texts()
    assert len(shown) > 8 and all(line in result.summary() for line in shown)
    assert f"{result.model.policy.cutoff:.1%}" in page.locator(".headlines").inner_text()
    statuses = page.locator(".checks .status").all_inner_texts()
    assert statuses == sorted(statuses, key=["fail", "watch", "not run", "pass", "note"].index)


def test_a_report_says_what_it_was_made_from(report, book_csv):
    _, out = report
    made = json.loads((out / "results.json").read_text())["made_from"]
    hashes = [
        hashlib.sha256(path.read_bytes()).hexdigest() for path in (book_csv, out / "model.obligor")
    ]
    assert [each["sha256"] for each in made["inputs"]] == hashes
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in (*hashes, obligor.__version__, "effort = quick"))


def test_a_frame_has_the_hash_of_its_csv():
    frame = pl.DataFrame({"grade": ["A", "B"], "loans": [1, 2]})
    for source in (frame, frame.lazy(), frame.to_pandas()):
        [tape] = provenance_of(AuditSettings(), tape=source).inputs
        assert tape.sha256 == hashlib.sha256(b"grade,loans\nA,1\nB,2\n").hexdigest()


def test_a_champion_on_request_says_what_it_gives_up():
    x, y, z, luck = np.random.default_rng(0).uniform(1, 2, size=(4, 2000))
    # Only trees can see that x turns round the effect of y.
    risk = 0.5 * ((x > 1.35) == (y > 1.65)) + 0.25 * (z > 1.5) + 0.05
    loans = pl.DataFrame({"x": x, "y": y, "z": z, "bad": (luck - 1 < risk).astype(int)})
    options = {"models": "scorecard,tree", "champion": "scorecard", "effort": "quick"}
    result = obligor.train(loans, target="bad", unconstrained=True, **options)
    aucs = dict(result.comparison.table["model", "auc"].rows())
    loss = aucs["tree"] - aucs["scorecard"]
    [ranking] = [line for line in result.summary().splitlines() if " Ranking:" in line]
    assert ranking.startswith("WATCH") and f"gives up {loss:.3f} of AUC to tree" in ranking
    assert "NOT RUN Fairness" in result.summary()
