"""The fairness screen, as the training and validation reports show it."""

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Check, Table
from obligor.report.basis import SO_FAR
from obligor.report.formats import printed
from obligor.report.groups import group_table
from obligor.validation.fairness import FOUR_FIFTHS, MIN_GROUP, OTHER_APPROVALS


def fairness_check(fairness: pl.DataFrame | None) -> Check:
    """Name the groups under four fifths: at the cut-off, or else at a tighter one."""
    if fairness is None:
        return Check("Fairness", "not run", "No protected trait was found. --protected names one.")
    tighter = {
        f"_at_{rate}": f"If {rate}% were approved, approval" for rate in OTHER_APPROVALS[::-1]
    }
    for suffix, opening in ({"": "Approval"} | tighter).items():
        flagged = fairness.filter(pl.col(f"screen{suffix}").str.ends_with("below"))
        if flagged.height:
            groups = dict.fromkeys(map(" ".join, flagged["trait", "group"].rows()))
            clear = "clearly below" in flagged[f"screen{suffix}"]
            doubt = "" if clear else ", though chance could explain that"
            tightest = f"screen_at_{min(OTHER_APPROVALS)}"
            if not clear and "clearly below" in flagged[tightest]:
                doubt += f". At {min(OTHER_APPROVALS)}% approved it could not"
            text = (
                f"{opening} rates {'would be' if suffix else 'are'} under {FOUR_FIFTHS:.0%} of the "
                f"most approved group's for {listing(groups, 3)}{doubt}. "
                "This is a screen, not a legal verdict."
            )
            return Check("Fairness", "fail" if clear and not suffix else "watch", text)
    traits = listing(fairness["trait"].unique(maintain_order=True), 4)
    if "pass" not in fairness["screen"]:
        return Check("Fairness", "not run", f"The groups of {traits} are too small to judge.")
    text = f"By {traits}, no group's approval rate is under {FOUR_FIFTHS:.0%} of the highest."
    return Check("Fairness", "pass", text)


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
        _at_other_rates(fairness, suffix),
        group_table(
            f"fairness_errors{suffix}",
            "Errors by group",
            fairness,
            "Good declined is the share of repaid loans that would be declined, and bad approved "
            "the share of defaults that would be approved.",
            ("good_declined", "bad_approved"),
        ),
        _accuracy(fairness, suffix),
    ]
    if proxies is not None:
        note = "Cramér's V, from 0 for no link to 1 where the input gives the group away."
        links = proxies.rename({"cramers_v": "link"})
        parts.append(Table("proxies", "The closest proxies for each trait", links, note))
    return parts


def _accuracy(fairness: pl.DataFrame, suffix: str) -> Table:
    name, title = f"fairness_accuracy{suffix}", "Ranking and calibration by group"
    if "observed_so_far" not in fairness.columns:
        return group_table(name, title, fairness, shown=("auc", "predicted_rate", "observed_rate"))
    shown = ("auc", "predicted_so_far", "observed_so_far")
    return SO_FAR.table(group_table(name, title, fairness, shown=shown))


def _at_other_rates(fairness: pl.DataFrame, suffix: str) -> Table:
    columns = {
        f"{rate}% approved": [
            printed(ratio, ".2f") + ("" if screen == "pass" else f" ({screen})")
            for ratio, screen in fairness[f"ratio_at_{rate}", f"screen_at_{rate}"].rows()
        ]
        for rate in OTHER_APPROVALS
    }
    return Table(
        f"fairness_by_approval{suffix}",
        "The ratio at other approval rates",
        fairness["trait", "group"].hstack(pl.DataFrame(columns)),
        "The safest loans are approved first. The fewer are declined, the closer every ratio "
        "lies to 1.",
    )
