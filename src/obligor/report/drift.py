"""Drift, as the monitoring and validation reports show it."""

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Chart, Check, Section, Status, Table
from obligor.stats.stability import PSI_ALERT, PSI_WATCH
from obligor.validation.drift import MIN_LOANS, UNIT_CHANGE, UNREADABLE, Drift

# One scale for every heat map of PSI, on which an alert is plainly dark.
PSI_LIMITS = (0.0, 1.5 * PSI_ALERT)

_COLUMNS_DRAWN, _MONTHS_DRAWN = 12, 18
_FORMATS = {"psi": ".3f", "reference": ".1%", "share": ".1%"}
_QUIET = ("stable", "too few")
_STATUS = (
    pl.when(pl.col("status") == "stable", pl.col("psi") >= PSI_WATCH)
    .then(pl.lit("within noise"))
    .otherwise("status")
    .alias("status")
)


def drift_statuses(drift: Drift) -> dict[str, str]:
    """Return each column's status, telling a small PSI from a large one that noise explains."""
    return dict(drift.columns.select("column", _STATUS).rows())


def drift_status(drift: Drift) -> Status:
    """Return the worst result over the columns."""
    if drift.having("too few"):
        return "not run"
    if drift.drifted:
        return "fail"
    return "watch" if drift.having("watch") or drift.drifted_lately else "pass"


def drift_check(drift: Drift, subject: str, noun: str) -> Check:
    """Name the columns that drifted. ``noun`` says what they are, in the plural."""
    status, count, drifted = drift_status(drift), drift.columns.height, drift.drifted
    if status == "not run":
        return Check(subject, status, f"Drift was not judged: it needs {MIN_LOANS} loans.")
    watched = drift.having("watch")
    lately = [name for name in drift.drifted_lately if name not in drifted]
    if drifted:
        lines = [f"{len(drifted)} of the {count} {noun} drifted to an alert: {listing(drifted)}."]
        lines += [f"To watch: {listing(watched, 4)}."] if watched else []
    elif watched:
        lines = [
            f"Over the whole tape, {len(watched)} of the {count} {noun} moved enough to watch, "
            f"short of an alert: {listing(watched, 4)}."
        ]
    else:
        lines = [f"None of the {count} {noun} has moved{' over the whole tape' * bool(lately)}."]
    if lately:
        lines.append(f"In the latest month alone, {listing(lately, 4)} reached an alert.")
    if converted := drift.having(UNIT_CHANGE):
        lines.append(
            f"Most values of {listing(converted)} lie far from all earlier ones, so the "
            "unit seems to have changed. Convert them, or pass --unit COL=percent or "
            "COL=fraction. Until then, results that depend on them are unreliable."
        )
    if unreadable := drift.having(UNREADABLE):
        lines.append(
            f"Most values of {listing(unreadable)} cannot be read as before, and count as "
            "blank. Write them as they were."
        )
    return Check(subject, status, " ".join(lines))


def drift_parts(drift: Drift, name: str) -> list[Table | Chart | Section]:
    """Show each column's drift, with the bins of those that moved folded away."""
    note = (
        f"PSI from {PSI_WATCH:.2f} is one to watch and from {PSI_ALERT:.2f} an alert, but only "
        "where sampling noise cannot explain it. Blanks, unseen values and values far outside "
        "the earlier range have bins of their own. Dates count as ages in months. The largest "
        "change is in the bin that adds most to the PSI."
    )
    if drift.columns["empty_bin"].any():
        note += " Where a bin was empty on one side, 0.5 was added to each of that column's counts."
    unused = [
        count for count in ("unseen", "far_outside", "unreadable") if not drift.columns[count].sum()
    ]
    whole = drift.columns.drop("loans", "p_value", "empty_bin", *unused).with_columns(_STATUS)
    moved = drift.columns.remove(pl.col("status").is_in(_QUIET)).head(_COLUMNS_DRAWN)
    bins = moved.select("column").join(drift.bins, on="column", maintain_order="left_right")
    rest = "results.json has the bins and the months of every column."
    detail = Table(f"{name}_bins", "Each bin's share", bins, rest, _FORMATS)
    return [
        Table(f"{name}_drift", "Over the whole tape", whole, note, _FORMATS),
        *_heatmap(drift, name),
        *([Section("Where the largest drifts lie", [detail], folded=True)] if bins.height else []),
    ]


def _heatmap(drift: Drift, name: str) -> list[Chart]:
    if not drift.by_month.height:
        return []
    judged = drift.by_month.filter(pl.col("status") != "too few")
    months = judged["month"].unique().sort().tail(_MONTHS_DRAWN)
    if len(months) < 2:
        return []
    recent = judged.filter(pl.col("month").is_in(months.to_list()))
    real = pl.col("status") != "stable"
    if not recent.select(real.any()).item():
        return []
    peaks = recent.group_by("column", maintain_order=True).agg(peak=(pl.col("psi") * real).max())
    worst = peaks.filter(pl.col("peak") > 0).sort("peak", descending=True, maintain_order=True)
    cells = worst.head(_COLUMNS_DRAWN).join(recent, on="column", maintain_order="left_right")
    return [
        Chart(
            f"{name}_months",
            "PSI in the latest months",
            "heatmap",
            cells.select(
                "month", "column", psi=pl.col("psi") * real, shown=pl.when(real).then("psi")
            ),
            x="month",
            y="column",
            value="psi",
            text="shown",
            limits=PSI_LIMITS,
            formats={"shown": ".2f"},
            note=f"An empty cell is under {PSI_WATCH:.2f}, or within sampling noise. Only the "
            f"columns that moved most are drawn, and months of {MIN_LOANS} loans or more.",
        )
    ]
