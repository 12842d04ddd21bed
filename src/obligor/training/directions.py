"""A run's monotonic constraints (directions), and what they cost in AUC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from obligor.base.dataset import Dataset
from obligor.base.errors import listing
from obligor.base.progress import notice
from obligor.base.settings import TrainingSettings
from obligor.evaluation.comparison import auc_gain, fold_rankings
from obligor.evaluation.runner import run
from obligor.evaluation.runs import ModelRun
from obligor.features.binning.manual_bins import manual_bins_by_column
from obligor.features.directions import Direction, direction_of
from obligor.features.plan import Derived
from obligor.features.steps import table_steps
from obligor.loans.tape import Tape
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.catalogue import build_pipeline
from obligor.models.directions import TRENDS, Directions, find_directions
from obligor.reading.columns import match_names
from obligor.stats.discrimination import Estimate
from obligor.stats.splits import Fold
from obligor.training.candidates import ADDITIVE_MODELS

# The cost is measured on the first folds that test this many loans.
_LOANS_FOR_COST = 6_000
_TABLE = dict.fromkeys(("column", "trend", "source", "blank", "conflict"), pl.String)


@dataclass(frozen=True)
class DirectionReview:
    """Each direction, whether the champion is ``held`` to them, and their ``cost``.

    The cost is the AUC that the model ``measured_on`` gains on the folds when it is freed.
    """

    table: pl.DataFrame
    held: bool
    unconstrained: bool
    cost: Estimate | None = None
    measured_on: str | None = None

    def to_dict(self) -> dict[str, Any]:
        cost = self.cost and {"auc": self.cost.value, "low": self.cost.low, "high": self.cost.high}
        return {
            "held": self.held,
            "columns": self.table.to_dicts(),
            "cost": cost and cost | {"model": self.measured_on},
        }


def plan_directions(rows: Dataset, tape: Tape, settings: TrainingSettings) -> Directions:
    """Return the directions of the training ``rows``, and of the columns derived from them."""
    given = {}
    for name, bins in manual_bins_by_column(rows.inputs.columns, _own_bins(rows, settings)).items():
        # A trend or a grouping that is set by hand overrides what is expected.
        if bins.trend in ("ascending", "descending") and bins.groups is None:
            given[name] = Direction(trend=bins.trend)
        elif bins.trend != "auto" or bins.groups is not None:
            given[name] = Direction()
    given |= {name: Direction(trend=trend) for name, trend in settings.monotone.items()}
    dates = [name for name, rule in tape.rules.columns.items() if rule.is_age]
    encoding = Encoding(settings.special_codes, text=settings.text, seed=settings.seed)
    automatic = not settings.unconstrained
    found = find_directions(
        rows, given, encoding, dates, tape.signs, automatic=automatic, jobs=settings.jobs
    )
    # A live book's curves add risk for a longer term, whatever its loans show so far.
    term = tape.terms.term
    if term and term.column not in given and direction_of(term.column, found.by_column).sign < 0:
        del found.by_column[term.column]
    for name, step in table_steps(settings.prepare):
        if name == "engineer":
            found = _with_derived(found, step.fit(rows.inputs).plan_.derived)
    return found


def _own_bins(rows: Dataset, settings: TrainingSettings) -> dict[str, Any]:
    """Leave out the bins of derived or unknown columns, which the scorecard checks itself."""
    names = match_names(settings.bins, rows.inputs.columns)
    return {name: settings.bins[name] for name in names}


def _with_derived(found: Directions, derived: Sequence[Derived]) -> Directions:
    """Give each derived column the direction that its columns imply.

    Where they imply both, the new column could reverse either, so they lose their directions.
    """
    directions = dict(found.by_column)

    def implied(new: Derived) -> dict[str, int]:
        parts = [(weight, value.columns[0]) for weight, value in new.terms]
        parts += [(-1, new.denominator.column)] if new.denominator else []
        signs = {name: np.sign(w) * directions.get(name, Direction()).sign for w, name in parts}
        return {name: int(sign) for name, sign in signs.items() if sign}

    for new in derived:
        if len(set((signs := implied(new)).values())) > 1:
            notice("%r can reverse %s, which are left free.", new.name, listing(signs))
            directions = {name: own for name, own in directions.items() if name not in signs}
    for new in derived:
        for name, sign in implied(new).items():
            directions[new.name] = Direction(trend=TRENDS[sign], source=directions[name].source)
    return replace(found, by_column=directions)


def review_directions(
    directions: Directions,
    champion: str,
    runs: Mapping[str, ModelRun],
    rows: Dataset,
    folds: Sequence[Fold],
    settings: TrainingSettings,
) -> DirectionReview:
    """Tabulate the directions, measure their cost, and warn of a setting against the evidence."""
    by_column, conflicts = directions.by_column, directions.conflicts
    table = pl.DataFrame(
        [
            (name, own.trend, own.source, own.blank, conflicts.get(name))
            for name, own in by_column.items()
        ],
        _TABLE,
        orient="row",
    )
    by_hand = manual_bins_by_column(rows.inputs.columns, _own_bins(rows, settings))
    for name, own in by_column.items():
        if name in conflicts and (own.source == "user" or name in by_hand):
            notice(
                "%r is held %s, against the evidence, and may lose some or all of its effect. %s. "
                "To free it: --monotone %s=free",
                *(name, own.trend, conflicts[name], name),
            )
    review = DirectionReview(table, champion in ADDITIVE_MODELS, settings.unconstrained)
    if not review.held or not any(own.sign for own in by_column.values()):
        return review
    # A second blend would double the run, so one booster stands in for it.
    name = "lightgbm" if champion == "blend" else champion
    tested = np.cumsum([len(fold.test) for fold in folds])
    folds = folds[: int(np.searchsorted(tested, min(_LOANS_FOR_COST, len(rows)))) + 1]
    pipelines = {"free": build_pipeline(name, settings, {})}
    if name not in runs or runs[name].error or settings.tune != "none":
        pipelines[name] = build_pipeline(name, settings, by_column)
    both = {**runs, **run(pipelines, rows, folds, settings)}
    if both["free"].error or both[name].error:
        return review
    free, held = (fold_rankings(both[key], rows)[: len(folds)] for key in ("free", name))
    return replace(review, cost=auc_gain(free, held, folds), measured_on=name)
