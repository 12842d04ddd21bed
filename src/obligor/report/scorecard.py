"""The report's section on the scorecard."""

import polars as pl

from obligor.base.exhibits import Chart, Section, Table
from obligor.models.additive.scorecard.points_table import MIN_VINTAGE_DEFAULTS, MIN_VINTAGE_LOANS
from obligor.report.basis import Basis
from obligor.report.drift import PSI_LIMITS
from obligor.report.formats import without_noise
from obligor.stats.stability import PSI_ALERT, PSI_WATCH
from obligor.training.details import Scorecard


def scorecard_section(card: Scorecard, champion: str, basis: Basis) -> Section:
    """Show the card's columns, bins and scale, and its stability if the loans have dates."""
    columns = Table(
        "scorecard_columns",
        "The card's columns",
        card.columns.select(
            "column",
            "bins",
            "iv",
            "coefficient",
            "vif",
            pl.exclude("column", "bins", "iv", "coefficient", "vif"),
        ),
        note="IV, the information value, is what a column tells on its own. The coefficient is the "
        "slope of its log-odds of default on its weight of evidence: -1 if it stood alone, and "
        "nearer 0 as other columns tell the same. A variance inflation factor (VIF) above 5 would "
        "mean that they largely repeat it.",
        formats={
            "iv": ".3f",
            "coefficient": ".2f",
            "vif": ".2f",
            "highest_psi": ".3f",
            "lowest_auc": ".3f",
        },
    )
    dropped = Table(
        "scorecard_dropped",
        "Why each other column is not in the card",
        card.dropped,
        formats={"iv": ".3f"},
    )
    is_champion = champion == "scorecard"
    not_saved = (
        f"This is not the saved model, which is {champion}. It is the points scorecard that was "
        "compared with it, and the tests and decisions above are not its own. To save it "
        "instead, train with --champion scorecard."
    )
    return Section(
        "The scorecard" if is_champion else "The scorecard, which is not the saved model",
        [
            *([] if is_champion else [not_saved]),
            "A loan's score is the sum of one bin's points from each column, and its default "
            "probability follows from that score alone. More points are safer. To move a cut or "
            "fix a trend, edit the column's entry under [bins] in obligor.toml and train again "
            "with --config.",
            columns,
            *(
                f"The points of {name} come from the default curves: a longer term gives more time "
                "to default, which a live book's IV cannot show yet."
                for name in card.from_curves
            ),
            *_grades(card, is_champion),
            Section("Bins and points", [_points(card.points, basis)], folded=True),
            Section("From points to probability", [_scale(card.scale)], folded=True),
            *([Section("Columns left out", [dropped], folded=True)] if len(card.dropped) else []),
            _stability(card.stability),
        ],
        folded=not is_champion,
    )


def _grades(card: Scorecard, is_champion: bool) -> list[str | Table]:
    whose = "" if is_champion else " They are the champion's, at the same default probabilities."
    cutoff = "There is no cut-off; the grades follow."
    if card.cutoff_points is not None:
        cutoff = f"The cut-off approves {card.cutoff_points} points or more; the grades follow."
    formats = {"from_points": "d", "to_points": "d", "probability_below": ".2%"}
    return [
        cutoff + whose,
        Table("scorecard_grades", "Grades in points", card.grades, formats=formats),
    ]


def _scale(scale: pl.DataFrame) -> Table:
    return Table(
        "scorecard_scale",
        "Default probability at each score",
        scale,
        note="The odds are good loans for each default. The table spans every possible score.",
        formats={"points": "d", "default_probability": ".2%", "odds": ",.2f"},
    )


def _points(points: pl.DataFrame, basis: Basis) -> Table:
    points = points.with_columns(bin=pl.Series([without_noise(each) for each in points["bin"]]))
    weighted = ""
    if basis.title:
        share = (pl.col("loans") / pl.col("loans").sum().over("column")).alias("share_of_loans")
        points.insert_column(points.get_column_index("share"), share)
        weighted = "The weighted share, WoE and IV use the same weights. "
    table = Table(
        "scorecard_points",
        "Points for each bin",
        points,
        note=f"{weighted}A value on a cut belongs to the bin above it, and a date counts as "
        "its age in months. WoE, the weight of evidence, is ln(share of good loans / share of "
        "defaults), drawn towards 0 in a very small bin. A bin without loans scores as average "
        "risk.",
        formats=dict.fromkeys(("share_of_loans", "share", "default_rate"), ".1%")
        | {"woe": ".3f", "iv": ".4f"},
    )
    return basis.table(table, share="Weighted share")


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
        limits=PSI_LIMITS,
        formats={"psi": ".2f"},
        note=f"Each vintage of {MIN_VINTAGE_LOANS} loans or more against all the loans. By "
        f"convention, {PSI_WATCH:.2f} is worth a look and {PSI_ALERT:.2f} is worth acting on.",
    )
    ranking = stability.pivot("vintage", index="column", values="auc")
    power = Table(
        "scorecard_auc_by_vintage",
        "AUC of each column's points, by vintage",
        ranking,
        note="Below 0.5, the column's points ranked that vintage's loans the wrong way round. "
        f"A vintage needs {MIN_VINTAGE_DEFAULTS} defaults.",
        formats=dict.fromkeys(ranking.columns[1:], ".2f"),
    )
    return Section("Stability over vintages", [shifts, power], folded=True)
