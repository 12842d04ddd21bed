from xml.etree import ElementTree

import polars as pl
import pytest

import obligor
from obligor.base.exhibits import Chart, ChartKind, Document, Section, Table
from obligor.report.charts.svg import draw
from obligor.report.page import write_report

HOSTILE = "<script>document.title='run'</script> $a_b$ & 貸"


@pytest.fixture(scope="module")
def report(book_csv, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    return obligor.train(book_csv, effort="quick", out=out), (out / "report.html").as_uri()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_fits_the_screen_and_needs_no_network(browser, report, width):
    result, address = report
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


def test_a_tapes_text_stays_text(browser, tmp_path):
    frame = pl.DataFrame({HOSTILE: [HOSTILE, "=1+1"], "n": [1, 2]})
    parts = [HOSTILE, Table("t", HOSTILE, frame), Chart("c", HOSTILE, "barh", frame, HOSTILE, "n")]
    write_report(Document("Report", HOSTILE, [Section(HOSTILE, parts)]), tmp_path, exhibits=True)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("script").count() == 0
    assert page.locator("td").first.inner_text() == HOSTILE
    assert "'=1+1" in (tmp_path / "tables" / "t.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ChartKind.__args__)
def test_each_kind_of_chart_is_repeatable_svg_that_shows_its_labels(kind):
    frame = pl.DataFrame({"x": ["$5 to $9", "<b>"], "y": [1, 2], "q1": [0, 1], "q3": [2, 3]})
    chart = Chart("name", "Title", kind, frame, "x", "y", value="y")
    svg = draw(chart).svg
    text = "".join(ElementTree.fromstring(svg).itertext())
    assert "$5 to $9" in text and "<b>" in text
    assert draw(chart).svg == svg
