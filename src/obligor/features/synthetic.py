"""Synthetic loans: imbalanced-learn's SMOTE family, and the way back from a matrix to a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE, KMeansSMOTE
from imblearn.under_sampling import TomekLinks
from sklearn.metrics import pairwise_distances_argmin

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.features.plan import Plan, Scaled
from obligor.features.preparing import Preparer
from obligor.features.values import Number

# The search for neighbours grows with the square of the loans, and Tomek's covers them all.
MAX_LOANS = 250_000
MAX_LOANS_FOR_TOMEK = 100_000
# k-means SMOTE measures every distance between the defaults of a cluster.
_DEFAULTS_IN_A_CLUSTER = 300


def check_size(method: str, loans: int) -> None:
    """Refuse more loans than ``method`` can search in reasonable time."""
    most = MAX_LOANS_FOR_TOMEK if method == "smote-tomek" else MAX_LOANS
    if loans > most:
        raise InputError(
            f"--resample {method} takes up to {most:,} training loans, and there are {loans:,}. "
            "Use class-weights or undersample."
        )


def search_plan(table: pl.DataFrame, special_codes: Mapping[str, Sequence[float]] | None) -> Plan:
    """Return the space in which a table's loans have neighbours."""
    return Preparer(scale="standard", most_levels=10, special_codes=special_codes).fit(table).plan_


def new_points(
    method: str, real: Floats, outcome: Array, neighbours: int, seed: int
) -> tuple[Floats, str]:
    """Return new points of the rarer class, with a note if plain SMOTE had to make them."""
    fewer, more = np.sort(np.bincount(outcome))
    neighbours = min(neighbours, fewer - 1)
    note = ""
    if fewer < more and (sampler := _variant(method, fewer, len(outcome), neighbours, seed)):
        try:
            made = sampler.fit_resample(real, outcome)[0][len(real) :]
        except (RuntimeError, ValueError):
            # imbalanced-learn's ways of saying that no loan or cluster qualifies.
            made = real[:0]
        if len(made):
            return made, note
        note = f"used smote, as {method} found no loans to work from"
    sampler = SMOTE(k_neighbors=neighbours, random_state=seed)
    return sampler.fit_resample(real, outcome)[0][len(real) :], note


def _variant(method: str, fewer: int, loans: int, neighbours: int, seed: int) -> Any:
    if method == "adasyn":
        return ADASYN(n_neighbors=neighbours, random_state=seed)
    if method == "borderline-smote":
        return BorderlineSMOTE(k_neighbors=neighbours, random_state=seed)
    if method == "kmeans-smote":
        # By default a cluster must be half defaults, which in credit none is, and the density's
        # exponent is so high that one cluster gets every new loan.
        return KMeansSMOTE(
            k_neighbors=neighbours,
            kmeans_estimator=int(max(8, fewer // _DEFAULTS_IN_A_CLUSTER)),
            cluster_balance_threshold=fewer / loans,
            density_exponent=2,
            random_state=seed,
        )
    return None


def parents_of(made: Floats, real: Floats, outcome: Array, *, nearest: bool) -> Array:
    """Return for each new point a real loan of its class: the ``nearest``, or else any."""
    rarer = np.flatnonzero(outcome == np.bincount(outcome).argmin())
    if nearest and len(made):
        return rarer[pairwise_distances_argmin(made, real[rarer])]
    return np.full(len(made), rarer[0])


def without_tomek_links(points: Floats, outcome: Array) -> Array:
    """Return the points that are not one of two nearest neighbours with opposite outcomes."""
    cleaner = TomekLinks(sampling_strategy="all")
    cleaner.fit_resample(points, outcome)
    return cleaner.sample_indices_


def as_loans(made: Floats, parents: pl.DataFrame, table: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """Give copies of ``parents`` the numbers of the points ``made`` in the space of ``plan``."""
    columns, position = parents.to_dict(), 0
    for block in plan.blocks:
        if isinstance(block, Scaled) and isinstance(number := block.value, Number):
            exact = block.centre + block.spread * made[:, position]
            # Values that no real loan has would let a tree pick out the synthetic ones.
            values = number.values(table)
            known = np.flatnonzero(np.isfinite(values))
            seen, first = np.unique(values[known], return_index=True)
            nearest = known[first[np.searchsorted((seen[1:] + seen[:-1]) / 2, exact)]]
            moved = table[[number.column]][nearest].to_series()
            has_number = pl.Series(np.isfinite(number.values(parents)))
            columns[number.column] = moved.zip_with(has_number, columns[number.column])
        position += len(block.names)
    return pl.DataFrame(columns)
