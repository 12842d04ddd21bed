"""Tables of metrics by group: strategies, segments, vintages and protected groups."""

import polars as pl

from obligor.base.exhibits import Table
from obligor.report.basis import SO_FAR
from obligor.report.formats import printed

_LABELS = ("strategy", "swap", "column", "trait", "vintage", "sample", "group", "grade")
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
# A young group's projected rate and its Brier score rest on a default or two, so they give way.
_SO_FAR = ("predicted_so_far", "observed_so_far")
_LIVE_METRICS = ("loans", "defaults", "psi", *_SO_FAR, "auc", "ks", "approval_rate", "profit")
_RATES = "predicted_rate observed_rate default_rate approval_rate good_declined bad_approved return"
_SUMS = ("loans", "lent", "profit", "gain")
_HEADINGS = {"gain": "Model's gain over it"}
_FORMATS = {
    **dict.fromkeys(_RATES.split(), ".1%"),
    **dict.fromkeys(_SO_FAR, ".2%"),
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
    return Table(name, title, pl.DataFrame(columns), note, _FORMATS, headings=_HEADINGS)


def metrics_table(name: str, title: str, frame: pl.DataFrame, note: str = "") -> Table:
    """Show a breakdown's metrics: on a live book, the defaults so far against those expected."""
    if "observed_so_far" not in frame.columns:
        return group_table(name, title, frame, note)
    if "profit" in frame.columns:
        note = f"{note} Profit is projected, as at the cut-off."
    return SO_FAR.table(group_table(name, title, frame, note, _LIVE_METRICS))


def _with_interval(frame: pl.DataFrame, column: str) -> pl.Series:
    def cell(value: float | None, low: float | None, high: float | None) -> str | None:
        if column in _SUMS and value is not None and high is not None:
            return f"{value:,.0f} \N{PLUS-MINUS SIGN} {high - value:,.0f}"
        texts = [printed(figure, _FORMATS[column]) for figure in (value, low, high)]
        return texts[0] if low == high else "{} ({} to {})".format(*texts)

    figures = frame[column, f"{column}_low", f"{column}_high"]
    return pl.Series(column, [cell(*row) for row in figures.iter_rows()], pl.String)
