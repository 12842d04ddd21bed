"""A scorecard as tables: its bins and points, their stability, and its bins as settings."""

import math
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.settings.scorecard import BinSettings
from obligor.features.binning.binner import Binner
from obligor.features.binning.bins import Bins
from obligor.features.collinearity import vif_table
from obligor.features.weights import as_loan_counts
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.stats.discrimination import auc
from obligor.stats.odds import PointsScale
from obligor.stats.rates import weights_or_ones
from obligor.stats.samples import fixed_sample
from obligor.stats.stability import psi

if TYPE_CHECKING:
    from obligor.models.additive.scorecard.classifier import ScorecardClassifier

# A smaller vintage's shares move by chance alone.
MIN_VINTAGE_LOANS, MIN_VINTAGE_DEFAULTS = 100, 20
_MAX_LEVELS_NAMED = 12
_MAX_VIF_LOANS = 100_000
_MAX_ROWS = 30
_STEPS = [digit * 10**power for power in range(15) for digit in (1, 2, 5)]

_STABILITY = {
    "column": pl.String,
    "vintage": pl.String,
    "loans": pl.Int64,
    "psi": pl.Float64,
    "auc": pl.Float64,
}


def term_name(term: Term) -> str:
    """Return the column that a term reads, or its two columns if it is a ratio."""
    return " / ".join(term.value.columns)


def term_bins(term: Term) -> Bins:
    """Return the bins of a scorecard's term."""
    return Bins(term.value, term.knots, term.special_codes)


def bin_points(card: LogOddsSum, term: Term) -> Array:
    """Return the whole points of each of the term's bins."""
    if card.whole_points is None:
        raise ValueError("Only a scorecard has points for each bin.")
    heights = np.array([*term.heights, *term.special_heights, term.blank])[: len(term_bins(term))]
    return np.rint(-card.whole_points.factor * heights).astype(np.int64)


def points_table(
    card: LogOddsSum,
    inputs: pl.DataFrame | None = None,
    defaulted: Array | None = None,
    weights: Array | None = None,
) -> pl.DataFrame:
    """Return a row for each bin: ``column``, ``bin`` and ``points``.

    Given loans, it also has their number ``loans``, their ``share`` and ``default_rate``, the
    weight of evidence ``woe``, and ``iv``, the bin's part of its column's information value.
    """
    tables = [
        pl.DataFrame(
            {
                "column": term_name(term),
                "bin": [_label(members) for members in term_bins(term).members()],
                "points": bin_points(card, term),
            }
        )
        for term in card.terms
    ]
    if inputs is None or defaulted is None:
        return pl.concat(tables)
    binner = Binner(defaulted, weights_or_ones(weights, len(defaulted)), min_bin_share=0)
    evidence = [_evidence(term, inputs, binner) for term in card.terms]
    return pl.concat(tables).hstack(pl.concat(evidence))


def _label(members: list[str]) -> str:
    rest = len(members) - _MAX_LEVELS_NAMED
    return ", ".join(members[:_MAX_LEVELS_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _evidence(term: Term, inputs: pl.DataFrame, binner: Binner) -> pl.DataFrame:
    bins = term_bins(term)
    positions = bins.positions(term.value.values(inputs))
    goods, bads = binner.count(positions, len(bins)).T
    with np.errstate(invalid="ignore"):
        rate = bads / (goods + bads)
    return pl.DataFrame(
        {
            "loans": np.bincount(positions, minlength=len(bins)),
            "share": (goods + bads) / binner.totals.loans,
            "default_rate": rate,
            "woe": binner.totals.woe(goods, bads),
            "iv": binner.totals.information(goods, bads),
        },
        nan_to_null=True,
    )


def bin_stability(
    card: LogOddsSum,
    inputs: pl.DataFrame,
    defaulted: Array,
    vintages: pl.Series,
    weights: Array | None = None,
) -> pl.DataFrame:
    """Return a row for each ``column`` and each ``vintage`` of 100 ``loans`` or more.

    ``psi`` compares the vintage's spread over the column's bins with that of all the loans, and
    ``auc`` is how well the column's points alone rank the vintage's loans, given 20 defaults.
    """
    labels = vintages.drop_nulls().unique().sort()
    # Loans without a vintage are numbered 0.
    numbers = vintages.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    loans = np.bincount(numbers)[1:]
    mass = as_loan_counts(defaulted, weights_or_ones(weights, len(defaulted)))
    rows = []
    for term in card.terms:
        bins, points = term_bins(term), bin_points(card, term)
        cells = (numbers * 2 + defaulted) * len(bins) + bins.positions(term.value.values(inputs))
        counts = np.bincount(cells, mass, minlength=(len(labels) + 1) * 2 * len(bins))
        counts = counts.reshape(-1, 2, len(bins))
        # Unweighted, since a live book's weights leave little of a young vintage but its defaults.
        tallies = np.bincount(cells, minlength=counts.size).reshape(counts.shape)
        overall, rarer = tallies.sum(axis=(0, 1)), tallies.sum(axis=2).min(axis=1)
        rows += [
            (
                term_name(term),
                str(label),
                size,
                psi(overall, tallies[number].sum(axis=0)),
                _auc(counts[number], points) if rarer[number] >= MIN_VINTAGE_DEFAULTS else None,
            )
            for number, (label, size) in enumerate(zip(labels, loans, strict=True), 1)
            if size >= MIN_VINTAGE_LOANS
        ]
    return pl.DataFrame(rows, schema=_STABILITY, orient="row")


def _auc(counts: Floats, points: Array) -> float | None:
    """Return the AUC of ``points``, given the goods and then the bads in each bin."""
    if not counts.any(axis=1).all():
        return None
    outcome, position = counts.nonzero()
    return auc(outcome, -points[position], counts[outcome, position])


def column_summary(points: pl.DataFrame, stability: pl.DataFrame | None = None) -> pl.DataFrame:
    """Return a row for each column of a points table that was made with loans."""
    summary = points.group_by("column", maintain_order=True).agg(
        bins=(pl.col("loans") > 0).sum(),
        iv=pl.col("iv").sum(),
        fewest_points=pl.col("points").min(),
        most_points=pl.col("points").max(),
    )
    if stability is None or stability.is_empty():
        return summary
    worst = stability.group_by("column").agg(
        highest_psi=pl.col("psi").max(), lowest_auc=pl.col("auc").min()
    )
    return summary.join(worst, on="column", how="left", maintain_order="left")


def coefficients(card: LogOddsSum, points: pl.DataFrame, inputs: pl.DataFrame) -> pl.DataFrame:
    """Return each ``column``'s ``coefficient`` and ``vif``, given a points table made with loans.

    The coefficient is the slope of the column's log-odds of default on its weight of evidence,
    over the loans. The variance inflation factor is that of the weights of evidence.
    """
    slopes, evidence = {}, {}
    sample = inputs[fixed_sample(inputs.height, _MAX_VIF_LOANS)]
    for term in card.terms:
        name, bins = term_name(term), term_bins(term)
        share, woe = points.filter(column=name).select("share", "woe").to_numpy().T
        centred = woe - share @ woe
        heights = np.array([*term.heights, *term.special_heights, term.blank])[: len(bins)]
        slopes[name] = share * centred @ heights / (share @ centred**2 + 1e-12)
        evidence[name] = woe[bins.positions(term.value.values(sample))]
    factors = dict(vif_table(pl.DataFrame(evidence)).select("column", "centred").iter_rows())
    rows = [(name, slope, factors.get(name)) for name, slope in slopes.items()]
    return pl.DataFrame(rows, {"column": str, "coefficient": float, "vif": float}, orient="row")


def probability_table(scale: PointsScale, lowest: int, highest: int) -> pl.DataFrame:
    """Return the ``default_probability`` and the good-to-bad ``odds`` at round ``points``."""
    step = next(size for size in _STEPS if (highest - lowest) / size <= _MAX_ROWS)
    points = np.arange(lowest // step, math.ceil(highest / step) + 1) * step
    probability = scale.probability(points)
    odds = np.exp((points - scale.offset) / scale.factor)
    return pl.DataFrame({"points": points, "default_probability": probability, "odds": odds})


def fitted_bins(classifier: "ScorecardClassifier") -> dict[str, BinSettings]:
    """Return the card's bins as settings that repeat the fit, and that can be edited."""
    entries = {}
    for name, binning in classifier.binnings_.items():
        settings = classifier.by_hand_.get(name)
        by_hand = {} if settings is None else settings.model_dump(exclude_unset=True)
        found = binning.found.model_dump()
        entries[name] = BinSettings(**found | by_hand).marked_fitted(found.keys() - by_hand.keys())
    return entries
