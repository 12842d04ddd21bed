"""Exhibits of the loans, before any model."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.exhibits import Chart, Table
from obligor.lending.bands import fixed_sample
from obligor.lending.lendingclub_labels import LENDINGCLUB_LABELS
from obligor.studies.exhibits.results import stacked
from obligor.studies.setup import Cohort

CLASSES = ("repaid", "default")

_BINS, _MOST_LEVELS_LISTED, _MOST_POINTS = 20, 10, 400


def class_counts(cohort: Cohort) -> Table:
    """Count the good loans and the defaults."""
    counts = np.bincount(cohort.loans.defaulted, minlength=2)
    frame = pl.DataFrame({"outcome": CLASSES, "loans": counts, "share": counts / counts.sum()})
    return Table("class_counts", "Loans by outcome", frame, formats={"share": ".2%"})


def dictionary(inputs: pl.DataFrame, name: str = "dictionary", title: str = "Columns") -> Table:
    """Describe each column: its meaning if known, type, blanks, and range or coded levels."""
    frame = pl.DataFrame(
        {
            "column": column.name,
            "description": LENDINGCLUB_LABELS.get(column.name.lower()),
            "type": _type(column),
            "missing": column.null_count(),
            "values": _values(column),
        }
        for column in inputs
    )
    described = frame.height and frame["description"].count()
    return Table(name, title, frame if described else frame.drop("description", strict=False))


def _type(column: pl.Series) -> str:
    if column.dtype.is_numeric():
        return "number"
    return "ordinal" if isinstance(column.dtype, pl.Enum) else "nominal"


def _values(column: pl.Series) -> str:
    if column.dtype.is_numeric():
        known = _known(column)
        return f"{known.min():,.6g} to {known.max():,.6g}" if len(known) else ""
    ordered = isinstance(column.dtype, pl.Enum)
    levels = column.dtype.categories if ordered else column.cast(str).drop_nulls().unique().sort()
    coded = [f"{level} = {code}" for code, level in enumerate(levels.head(_MOST_LEVELS_LISTED))]
    rest = len(levels) - len(coded)
    return ", ".join(coded) + (f", and {rest:,} more" if rest else "")


def numbers(inputs: pl.DataFrame, outcome: Array, most: int) -> pl.DataFrame:
    """Return the numeric columns that vary: if over ``most``, those most tied to the outcome."""
    varying = [
        column.cast(pl.Float64)
        for column in inputs
        if column.dtype.is_numeric() and column.drop_nulls().n_unique() > 1
    ]
    ties = [
        abs(np.corrcoef(column.fill_null(strategy="mean").rank(), outcome)[0, 1])
        for column in varying
    ]
    return pl.DataFrame([varying[place] for place in sorted(np.argsort(ties)[::-1][:most])])


def number_summary(numeric: pl.DataFrame) -> Table:
    """Tabulate each number's mean, quartiles and shape."""
    frame = pl.DataFrame(
        {"column": column.name, "mean": column.mean(), "sd": column.std()}
        | dict(
            zip(("q1", "median", "q3"), np.percentile(_known(column), [25, 50, 75]), strict=True)
        )
        | {"skewness": column.skew(), "excess_kurtosis": column.kurtosis()}
        for column in numeric
    )
    return Table("number_summary", "Numeric inputs", frame)


def histograms(name: str, title: str, numeric: pl.DataFrame, outcome: Array) -> Chart:
    """Draw each number's distribution within each class, from its 1st to its 99th percentile."""
    frames = []
    for column in numeric:
        edges = np.histogram_bin_edges(np.percentile(_known(column), [1, 99]), _BINS)
        for label, values in _by_class(column, outcome):
            counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
            bars = {"value": (edges[1:] + edges[:-1]) / 2, "share": counts / len(values)}
            frames.append(pl.DataFrame({"column": column.name, "outcome": label} | bars))
    return Chart(
        name,
        title,
        "line",
        stacked(frames),
        x="value",
        y="share",
        series="outcome",
        panel="column" if numeric.width > 1 else None,
        y_label="Share of the class",
        formats={"share": ".0%"},
    )


def box_plots(numeric: pl.DataFrame, outcome: Array) -> Chart:
    """Draw each number's quartiles by class."""
    marks = {"low": 5, "q1": 25, "median": 50, "q3": 75, "high": 95}
    frame = pl.DataFrame(
        {"column": column.name, "outcome": label}
        | {mark: np.percentile(values, percent) for mark, percent in marks.items()}
        for column in numeric
        for label, values in _by_class(column, outcome)
    )
    return Chart(
        "box_plots",
        "Features by class",
        "box",
        frame,
        x="outcome",
        y="median",
        series="outcome",
        panel="column",
        low="low",
        high="high",
        y_label="",
        note="The whiskers reach the 5th and 95th percentiles.",
    )


def correlations(numeric: pl.DataFrame, *, of_ranks: bool = False) -> Chart:
    """Draw Pearson's correlations, or Spearman's. A blank counts as the column's median."""
    filled = [column.fill_null(column.median()) for column in numeric]
    matrix = np.corrcoef([c.rank() if of_ranks else c for c in filled]) if len(filled) > 1 else []
    frame = pl.DataFrame(
        {"first": first, "second": second, "correlation": value}
        for first, row in zip(numeric.columns, matrix, strict=False)
        for second, value in zip(numeric.columns, row, strict=True)
    )
    return Chart(
        "correlations",
        f"{'Spearman' if of_ranks else 'Pearson'} correlations",
        "heatmap",
        frame,
        x="first",
        y="second",
        value="correlation",
        formats={"correlation": ".2f"},
    )


def scatter_matrix(numeric: pl.DataFrame, outcome: Array) -> Chart:
    """Draw each pair of numbers against each other, for a sample of the loans."""
    rows = fixed_sample(numeric.height, _MOST_POINTS)
    shown, classes = numeric[rows], np.array(CLASSES)[outcome[rows]]
    frame = stacked(
        pl.DataFrame(
            {"pair": f"{up.name} / {across.name}", "x": across, "y": up, "outcome": classes}
        )
        for across, up in combinations(shown, 2)
    )
    return Chart(
        "scatter_matrix",
        "Pairs of numeric columns",
        "scatter",
        frame,
        x="x",
        y="y",
        series="outcome",
        panel="pair",
        x_label="",
        y_label="",
        note=f"{len(rows):,} loans. The column named first runs upward.",
    )


def diagram(name: str, title: str, stages: Sequence[str | Sequence[str]]) -> Chart:
    """Draw stages from top to bottom. Those in a list stand side by side."""
    frame = pl.DataFrame(
        {"stage": number, "box": box}
        for number, stage in enumerate(stages, 1)
        for box in ([stage] if isinstance(stage, str) else stage)
    )
    return Chart(name, title, "flow", frame, x="box", y="stage")


def _known(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).drop_nulls().to_numpy()


def _by_class(column: pl.Series, outcome: Array) -> list[tuple[str, Floats]]:
    found = ((label, _known(column.filter(outcome == code))) for code, label in enumerate(CLASSES))
    return [(label, values) for label, values in found if len(values)]
