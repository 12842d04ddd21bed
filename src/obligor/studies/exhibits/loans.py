"""Exhibits of the loans, before any model."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.exhibits import Chart, Table
from obligor.lending.labels import known_label
from obligor.stats.samples import fixed_sample
from obligor.studies.exhibits.results import stacked
from obligor.studies.setup import Cohort

CLASSES = ("repaid", "default")

_QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
_BINS, _MAX_LEVELS_LISTED, _MAX_POINTS = 20, 10, 400


def class_counts(cohort: Cohort) -> Table:
    """Count the good loans and the defaults."""
    counts = np.bincount(cohort.loans.defaulted, minlength=2)
    frame = pl.DataFrame({"outcome": CLASSES, "loans": counts, "share": counts / counts.sum()})
    return Table("class_counts", "Loans by outcome", frame, formats={"share": ".2%"})


def dictionary(inputs: pl.DataFrame, name: str, title: str, *, coded: bool = False) -> Table:
    """Describe each column: its meaning if known, type, blanks, and range or levels."""
    frame = pl.DataFrame(
        {
            "column": heading,
            "description": known_label(heading),
            "type": _type(column),
            "missing": column.null_count(),
            "values": _values(column, coded),
        }
        for heading, column in columns_of(inputs).items()
    )
    described = frame.height and frame["description"].count()
    return Table(name, title, frame if described else frame.drop("description", strict=False))


def _type(column: pl.Series) -> str:
    if column.dtype.is_numeric():
        return "number"
    return "ordinal" if isinstance(column.dtype, pl.Enum) else "nominal"


def _values(column: pl.Series, coded: bool) -> str:
    if column.dtype.is_numeric():
        known = _known(column)
        return f"{known.min():,.6g} to {known.max():,.6g}" if len(known) else ""
    present = column.cast(str).drop_nulls().unique().sort()
    levels = column.dtype.categories if isinstance(column.dtype, pl.Enum) else present
    first = enumerate(levels.head(_MAX_LEVELS_LISTED))
    listed = [f"{level} ({code})" if coded else level for code, level in first]
    rest = len(levels) - len(listed)
    return ", ".join(listed) + (f", and {rest:,} more" if rest else "")


def numbers(inputs: pl.DataFrame, outcome: Array, max_columns: int) -> pl.DataFrame:
    """Return the numeric columns that vary: at most those best correlated with the outcome."""
    varying = {
        name: column.cast(pl.Float64)
        for name, column in columns_of(inputs).items()
        if column.dtype.is_numeric() and column.drop_nulls().n_unique() > 1
    }
    correlation = {
        name: abs(np.corrcoef(filled(column).rank(), outcome)[0, 1])
        for name, column in varying.items()
    }
    kept = sorted(correlation, key=correlation.__getitem__, reverse=True)[:max_columns]
    return pl.DataFrame({name: column for name, column in varying.items() if name in kept})


def filled(column: pl.Series) -> pl.Series:
    """Impute the median."""
    return column.fill_null(column.median())


def number_summary(numeric: pl.DataFrame) -> Table:
    """Tabulate each number's mean, quartiles and shape."""
    frame = pl.DataFrame(
        {"column": name, "mean": column.mean(), "sd": column.std()}
        | {mark: column.quantile(share, "linear") for mark, share in _QUARTILES.items()}
        | {"skewness": column.skew(), "excess_kurtosis": column.kurtosis()}
        for name, column in columns_of(numeric).items()
    )
    return Table("number_summary", "Numeric inputs", frame)


def histograms(name: str, title: str, numeric: pl.DataFrame, outcome: Array) -> Chart:
    """Draw each number's distribution within each class, from its 1st to its 99th percentile."""
    frames = []
    for heading, column in columns_of(numeric).items():
        edges = np.histogram_bin_edges(np.percentile(_known(column), [1, 99]), _BINS)
        for label, values in _by_class(column, outcome):
            counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
            bars = {"value": (edges[1:] + edges[:-1]) / 2, "share": counts / len(values)}
            frames.append(pl.DataFrame({"column": heading, "outcome": label} | bars))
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
    marks = {"low": 0.05, **_QUARTILES, "high": 0.95}
    frame = pl.DataFrame(
        {"column": name, "outcome": label}
        | {mark: np.quantile(values, share) for mark, share in marks.items()}
        for name, column in columns_of(numeric).items()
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
    whole = [filled(column) for column in columns_of(numeric).values()]
    matrix = np.corrcoef([c.rank() if of_ranks else c for c in whole]) if len(whole) > 1 else []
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
    rows = fixed_sample(numeric.height, _MAX_POINTS)
    shown, classes = numeric[rows], np.array(CLASSES)[outcome[rows]]
    frame = stacked(
        pl.DataFrame({"pair": f"{up} / {across}", "x": x, "y": y, "outcome": classes})
        for (across, x), (up, y) in combinations(columns_of(shown).items(), 2)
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
