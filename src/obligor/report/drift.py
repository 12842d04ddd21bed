"""Drift, as the monitoring and validation reports show it."""

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Chart, Section, Table
from obligor.stats.stability import PSI_ALERT, PSI_WATCH
from obligor.validation.drift import MIN_LOANS, UNIT_CHANGE, UNREADABLE, Drift

_COLUMNS_NAMED, _COLUMNS_DRAWN, _MONTHS_DRAWN = 25, 12, 18
_FORMATS = {"psi": ".3f", "p_value": ".4f", "reference": ".1%", "share": ".1%"}


def drift_sentences(drift: Drift, subject: str) -> list[str]:
    """Name the columns that drifted. ``subject`` says what they are, in the plural."""
    status = dict(drift.columns["column", "status"].rows())
    if set(status.values()) == {"too few"}:
        return [f"Drift was not judged: it needs {MIN_LOANS} loans."]
    named = {
        wanted: [name for name, found in status.items() if found == wanted]
        for wanted in ("watch", UNIT_CHANGE, UNREADABLE)
    }
    drifted = drift.drifted
    lines = [f"None of the {len(status)} {subject} has drifted."]
    if drifted:
        names = listing(drifted, _COLUMNS_NAMED)
        lines = [f"{len(drifted)} of the {len(status)} {subject} drifted: {names}."]
    if named["watch"]:
        lines[0] += f" Worth watching: {listing(named['watch'])}."
    if lately := [name for name in drift.drifted_lately if name not in drifted]:
        lines.append(f"In the latest month alone, {listing(lately)} drifted.")
    if named[UNIT_CHANGE]:
        lines.append(
            f"Most values of {listing(named[UNIT_CHANGE])} lie far from all earlier ones, so the "
            "unit seems to have changed. Convert them, or pass --unit COL=percent or "
            "COL=fraction. Until then, results that depend on them are unreliable."
        )
    if named[UNREADABLE]:
        lines.append(
            f"Most values of {listing(named[UNREADABLE])} cannot be read as before, and count as "
            "blank. Write them as they were."
        )
    return lines


def drift_parts(drift: Drift, name: str) -> list[Table | Chart | Section]:
    """Show each column's drift, with its months and bins folded away."""
    note = (
        f"PSI from {PSI_WATCH:.2f} is one to watch and from {PSI_ALERT:.2f} an alert, but only "
        "where sampling noise cannot explain it. Blanks, unseen values and values far outside "
        "the earlier range have bins of their own. Dates count as ages in months."
    )
    if drift.columns["empty_bin"].any():
        note += " Where a bin was empty on one side, 0.5 was added to each of that column's counts."
    unused = [
        count for count in ("unseen", "far_outside", "unreadable") if not drift.columns[count].sum()
    ]
    whole = drift.columns.drop("loans", "p_value", *unused)
    detail = [Table(f"{name}_bins", "Each bin's share", drift.bins, formats=_FORMATS)]
    if drift.by_month.height:
        latest_first = drift.by_month.sort("month", descending=True, maintain_order=True)
        detail.insert(0, Table(f"{name}_by_month", "By month", latest_first, formats=_FORMATS))
    return [
        Table(f"{name}_drift", "Over the whole tape", whole, note, _FORMATS),
        *_heatmap(drift, name),
        Section("Months and bins", detail, folded=True),
    ]


def _heatmap(drift: Drift, name: str) -> list[Chart]:
    if not drift.by_month.height:
        return []
    judged = drift.by_month.filter(pl.col("status") != "too few")
    months = judged["month"].unique().sort().tail(_MONTHS_DRAWN)
    if len(months) < 2:
        return []
    worst = drift.columns.select("column").head(_COLUMNS_DRAWN)
    cells = worst.join(
        judged.filter(pl.col("month").is_in(months.to_list())),
        on="column",
        maintain_order="left_right",
    )
    real = pl.col("status") != "stable"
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
            formats={"shown": ".2f"},
            note="An empty cell is stable, or within sampling noise. Months with fewer than "
            f"{MIN_LOANS} loans are left out.",
        )
    ]
