"""The fairness screen, as the training and validation reports show it."""

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Table
from obligor.report.groups import group_table
from obligor.validation.fairness import FOUR_FIFTHS, MIN_GROUP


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
            f"fewer than {MIN_GROUP} loans are not judged.",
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
