"""The report's section on the directions that effects are held to."""

import polars as pl

from obligor.base.exhibits import Section, Table
from obligor.training.directions import DirectionReview

_TITLE = "Which way each column moves risk"
_TRENDS = {"ascending": "Only raises risk", "descending": "Only lowers risk", "free": "Free"}
_SOURCES = {"user": "Your setting", "known": "Known sign", "data": "Training loans"}
_BLANKS = {"own": "", "never": "Never: the safest", "neutral": "Old vintages only: not fitted"}


def directions_section(review: DirectionReview, champion: str) -> Section:
    """List each direction with its source and any conflict, and say what they cost."""
    if not review.held:
        return Section(
            _TITLE,
            [f"{champion} cannot be held to directions: any column may move its risk either way."],
        )
    parts: list[str | Table] = []
    if review.unconstrained:
        parts.append("With --unconstrained, only a column named in the settings has a direction.")
    elif review.table.is_empty():
        parts.append("No column has a known sign or a clear trend, so none is held to a direction.")
    if review.table.is_empty():
        return Section(_TITLE, parts)
    table = review.table.sort(pl.col("conflict").is_null(), maintain_order=True).select(
        "column",
        higher_value=pl.col("trend").replace(_TRENDS),
        source=pl.col("source").replace(_SOURCES),
        blank=pl.col("blank").replace(_BLANKS),
        conflict=pl.col("conflict").fill_null(""),
    )
    held, conflicts = (review.table["trend"] != "free").sum(), review.table["conflict"].count()
    parts.append(
        f"Columns held to a direction, for every loan: {held}. The training loans conflict with "
        f"{conflicts or 'none'} of them. Any other column may move risk either way."
        + _cost(review, champion)
    )
    note = (
        "A known sign is read from the column's name, and is enforced even against the data. One "
        "from the training loans is a clear trend that held-out loans do not object to. A date "
        "counts as its age. --monotone COL=free frees one column, and --unconstrained all."
    )
    detail = Section("Each column", [Table("directions", "Directions", table, note)], folded=True)
    return Section(_TITLE, [*parts, detail])


def _cost(review: DirectionReview, champion: str) -> str:
    if (cost := review.cost) is None:
        return ""
    verb, low, high = (
        ("lower", cost.low, cost.high) if cost.value > 0 else ("raise", -cost.high, -cost.low)
    )
    sentence = (
        f" The directions {verb} the AUC of {review.measured_on} on the training folds by "
        f"{abs(cost.value):.4f} (95% interval {low:z.4f} to {high:z.4f}"
        f"{', so within chance' * bool(low <= 0)})."
    )
    if review.measured_on == champion or review.unconstrained:
        return sentence
    return (
        f"{sentence} That model stands in for the blend, which --unconstrained also gives more and "
        "deeper trees, and which may therefore gain more."
    )
