import re
from xml.etree import ElementTree

import polars as pl
import pytest
from matplotlib.figure import Figure

from obligor.base.exhibits import Chart, ChartKind, Table
from obligor.report.charts import plots
from obligor.report.charts.style import DEFAULTS, colours
from obligor.report.charts.svg import draw
from obligor.report.drift import PSI_LIMITS
from obligor.report.tables import blocks
from obligor.report.vintages import vintages_to_draw


def painted(painter, chart):
    axes = Figure().add_subplot()
    painter(axes, chart, chart.frame)
    return axes


@pytest.mark.parametrize("kind", ChartKind.__args__)
def test_each_kind_of_chart_is_repeatable_svg_that_shows_its_labels(kind):
    frame = pl.DataFrame({"x": ["$5 to $9", "<b>"], "y": [1, 2], "q1": [0, 1], "q3": [2, 3]})
    chart = Chart("name", "Title", kind, frame, "x", "y", value="y")
    svg = draw(chart).svg
    text = "".join(ElementTree.fromstring(svg).itertext())
    assert "$5 to $9" in text and "<b>" in text
    assert draw(chart).svg == svg


def test_defaults_keep_one_colour_that_nothing_else_takes():
    assert colours(["repaid", "default"])[1] == colours(["defaults", "good loans"])[0] == DEFAULTS
    assert DEFAULTS not in colours(list("abcdefgh"))


def test_no_line_leads_to_a_blank_bin_and_a_forecast_is_dashed_in_its_colour():
    frame = pl.DataFrame(
        {
            "x": ["1", "2", "2", "3", "(blank)"],
            "y": range(5),
            "line": ["solid"] * 2 + ["dashed"] * 3,
        }
    )
    lines = painted(plots.line, Chart("c", "", "line", frame, "x", "y", style="line")).lines
    drawn = [(line.get_linestyle(), list(line.get_xdata())) for line in lines]
    assert drawn == [("-", [0, 1]), ("--", [1, 2]), ("None", [3])]
    assert len({line.get_color() for line in lines}) == 1


def test_an_alert_is_dark_however_large_the_greatest_psi():
    frame = pl.DataFrame({"x": ["a", "b"], "y": ["c", "c"], "psi": [0.25, 9]})
    chart = Chart("c", "", "heatmap", frame, "x", "y", value="psi", limits=PSI_LIMITS)
    [image] = painted(plots.heatmap, chart).images
    assert sum(image.to_rgba(0.25)[:3]) / 3 < 0.6


def test_panels_can_share_one_scale():
    frame = pl.DataFrame({"panel": list("aabb"), "x": [0, 1] * 2, "y": [0, 3, 0, 400]})
    chart = Chart("c", "", "line", frame, "x", "y", panel="panel", shared_scale=True)
    assert len(re.findall(">400<", draw(chart).svg)) == 2


def test_the_worst_vintage_is_drawn_and_a_tiny_one_is_not():
    names = [f"v{n:02}" for n in range(20)]
    rates = [0.9, 0.3, *[0.1] * 18]
    vintages = pl.DataFrame({"vintage": names, "loans": [24, *[2000] * 19]})
    curves = pl.DataFrame({"vintage": names, "month": 12, "cumulative_default_rate": rates})
    shown = vintages_to_draw(vintages, curves, 4)
    assert len(shown) == 4 and {"v01", "v19"} <= set(shown) and "v00" not in shown


def test_p_values_and_counts_are_printed_as_such():
    frame = pl.DataFrame({"model": ["a", "b"], "p_delong": [1e-9, 0.5], "features": [29.0, 1.0]})
    [block] = blocks(Table("t", "", frame))
    assert [(column.heading, column.cells) for column in block.columns[1:]] == [
        ("p (DeLong)", ["<0.001", "0.500"]),
        ("Features", ["29", "1"]),
    ]


def test_names_that_differ_only_at_their_ends_are_drawn_in_full():
    names = [f"earlier_loans_most_days_late_by_firstrepaid_date_last_{n}_days" for n in (90, 365)]
    frame = pl.DataFrame({"column": names, "share": [0.6, 0.4]})
    drawing = draw(Chart("importance", "Importance", "barh", frame, "column", "share"))
    assert drawing.wide and all(name in drawing.svg for name in names)
