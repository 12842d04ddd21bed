"""Tables of metrics by group: strategies, segments, vintages and protected groups."""

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Table
from obligor.lending.fairness import FOUR_FIFTHS, LEAST_GROUP
from obligor.report.formats import printed

_LABELS = ("strategy", "swap", "column", "trait", "vintage", "sample", "group")
_METRICS = (
    "loans",
    "defaults",
    "psi",
    "predicted_rate",
    "observed_rate",
    "auc",
    "gini",
    "ks",
    "brier",
    "log_loss",
    "approval_rate",
    "profit",
)
_RATES = "predicted_rate observed_rate default_rate approval_rate good_declined bad_approved return"
_SUMS = ("loans", "lent", "profit", "gain")
_FORMATS = {
    **dict.fromkeys(_RATES.split(), ".1%"),
    **dict.fromkeys(_SUMS, ",.0f"),
    "auc": ".3f",
    "psi": ".3f",
    "ratio": ".2f",
}


def group_table(
    name: str, title: str, frame: pl.DataFrame, note: str = "", shown: tuple[str, ...] = _METRICS
) -> Table:
    """Show those of the ``shown`` columns that a breakdown has, each with its interval."""
    columns = [
        _with_interval(frame, column) if f"{column}_low" in frame.columns else frame[column]
        for column in (*_LABELS, *shown)
        if column in frame.columns and frame[column].count()
    ]
    note = f"{note} Intervals are at 95%.".strip()
    return Table(name, title, pl.DataFrame(columns), note, _FORMATS)


def _with_interval(frame: pl.DataFrame, column: str) -> pl.Series:
    def cell(value: float | None, low: float | None, high: float | None) -> str | None:
        if column in _SUMS and value is not None and high is not None:
            return f"{value:,.0f} \N{PLUS-MINUS SIGN} {high - value:,.0f}"
        texts = [printed(figure, _FORMATS[column]) for figure in (value, low, high)]
        return texts[0] if low == high else "{} ({} to {})".format(*texts)

    figures = frame[column, f"{column}_low", f"{column}_high"]
    return pl.Series(column, [cell(*row) for row in figures.iter_rows()], pl.String)


def fairness_sentence(fairness: pl.DataFrame) -> str | None:
    """Name the groups under four fifths, if there are any."""
    flagged = fairness.filter(pl.col("screen").str.ends_with("below"))
    if not flagged.height:
        return None
    groups = dict.fromkeys(f"{trait} {group}" for trait, group in flagged["trait", "group"].rows())
    doubt = "" if "clearly below" in flagged["screen"] else ", though chance could explain that"
    return (
        f"The fairness screen finds approval rates under {FOUR_FIFTHS:.0%} of the most approved "
        f"group's for {listing(groups, 4)}{doubt}. It is a screen, not a legal verdict."
    )


def fairness_parts(
    fairness: pl.DataFrame,
    approval: float | None,
    proxies: pl.DataFrame | None = None,
    suffix: str = "",
) -> list[str | Table]:
    """Lay out the screen. ``approval`` is the approval rate assumed in place of a cut-off."""
    opening = (
        "This is a screen, not a legal verdict. A gap may have a lawful cause, a model that "
        "passes may still be unfair, and the tape holds booked loans only."
    )
    if approval is not None:
        opening += f" The screen approves the safest {approval:.0%} of the loans."
    parts: list[str | Table] = [
        opening,
        group_table(
            f"fairness{suffix}",
            "Approval by group",
            fairness,
            "The ratio is a group's approval rate over the most approved group's. It is 'below' "
            f"under {FOUR_FIFTHS}, and 'clearly below' when its whole interval is. Groups of "
            f"fewer than {LEAST_GROUP} loans are not judged.",
            ("loans", "approval_rate", "ratio", "screen"),
        ),
        group_table(
            f"fairness_errors{suffix}",
            "Errors by group",
            fairness,
            "Good declined is the share of repaid loans that would be declined, and bad approved "
            "the share of defaults that would be approved.",
            ("good_declined", "bad_approved"),
        ),
        group_table(
            f"fairness_accuracy{suffix}",
            "Ranking and calibration by group",
            fairness,
            shown=("auc", "predicted_rate", "observed_rate"),
        ),
    ]
    if proxies is not None:
        note = "Cramér's V, from 0 for no link to 1 where the input gives the group away."
        links = proxies.rename({"cramers_v": "link"})
        parts.append(Table("proxies", "Inputs that best stand in for a trait", links, note))
    return parts
