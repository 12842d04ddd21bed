"""The report's section on the scorecard."""

import polars as pl

from obligor.base.exhibits import Chart, Section, Table
from obligor.models.additive.scorecard.points_table import MIN_VINTAGE_LOANS, column_summary
from obligor.stats.stability import PSI_ALERT, PSI_WATCH


def scorecard_section(points: pl.DataFrame, stability: pl.DataFrame | None) -> Section:
    """Show a points table that was made with loans, and its stability if the loans have dates."""
    return Section(
        "The scorecard",
        [
            "A loan's score is the sum of one bin's points from each column, and its default "
            "probability follows from that score alone. More points are safer. To move a cut or "
            "fix a trend, edit the column's entry under [bins] in obligor.toml and train again "
            "with --config.",
            Table(
                "scorecard_columns",
                "The card's columns",
                column_summary(points, stability),
                note="IV, the information value, is what a column tells on its own.",
                formats={"iv": ".3f", "highest_psi": ".3f", "lowest_auc": ".3f"},
            ),
            Section("Bins and points", [_points(points)], folded=True),
            _stability(stability),
        ],
    )


def _points(points: pl.DataFrame) -> Table:
    return Table(
        "scorecard_points",
        "Points for each bin",
        points,
        note="A value on a cut belongs to the bin above it, and a date counts as its age in "
        "months. WoE, the weight of evidence, is ln(share of good loans / share of defaults), "
        "drawn towards 0 in a very small bin. A bin without loans scores as average risk.",
        formats={"share": ".1%", "default_rate": ".1%", "woe": ".3f", "iv": ".4f"},
    )


def _stability(stability: pl.DataFrame | None) -> Section | str:
    if stability is None:
        return "Stability over vintages was not checked: the loans have no date (--date)."
    if stability["vintage"].n_unique() < 2:
        return (
            "Stability over vintages was not checked: it needs two vintages of "
            f"{MIN_VINTAGE_LOANS} loans or more."
        )
    shifts = Chart(
        "scorecard_stability",
        "How far each vintage's loans shift among the bins (PSI)",
        "heatmap",
        stability,
        x="vintage",
        y="column",
        value="psi",
        formats={"psi": ".2f"},
        note=f"Each vintage of {MIN_VINTAGE_LOANS} loans or more against all the loans. By "
        f"habit, {PSI_WATCH:.2f} is worth a look and {PSI_ALERT:.2f} is worth acting on.",
    )
    ranking = stability.pivot("vintage", index="column", values="auc")
    power = Table(
        "scorecard_auc_by_vintage",
        "AUC of each column's points, by vintage",
        ranking,
        note="Below 0.5, the column's points ranked that vintage's loans the wrong way round.",
        formats=dict.fromkeys(ranking.columns[1:], ".2f"),
    )
    return Section("Stability over vintages", [shifts, power], folded=True)
