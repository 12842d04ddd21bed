"""Reading someone else's probabilities, points or grades as a measure of risk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Floats
from obligor.base.cells import cells_of
from obligor.base.errors import InputError, listing
from obligor.base.settings.monitoring import Direction, ScoreKind, ValidateSettings
from obligor.loans.tape import Tape
from obligor.reading.columns import find_column
from obligor.reading.values.levels import level_key
from obligor.stats.bands import banded, cut_points

_BANDS, _MAX_GRADES = 10, 40
# Names whose order is plain: A, B2, or one word and a number. AAA and BB+ are not.
_LETTER, _NUMBERED = re.compile(r"([^\W\d])\W?(\d*)"), re.compile(r"(\D*)(\d+)")


@dataclass(frozen=True)
class OutsideScore:
    """A column of scores. ``order`` lists a text column's grades from the lowest up."""

    column: str
    kind: ScoreKind
    higher_is: Direction
    order: tuple[str, ...] = ()

    def values(self, table: pl.DataFrame) -> Floats:
        """Return the scores as numbers, with NaN for a blank."""
        cells = cells_of(table, self.column)
        if self.order:
            cells = cells.cast(pl.String).cast(pl.Enum(self.order), strict=False).to_physical()
        return cells.cast(pl.Float64).to_numpy()

    def risk(self, table: pl.DataFrame) -> Floats:
        """Return the scores so that higher is riskier. A safer probability is that of repaying."""
        values = self.values(table)
        if self.higher_is == "riskier":
            return values
        return 1 - values if self.kind == "probability" else -values

    def is_graded(self, values: Floats) -> bool:
        """Tell whether each value is a grade of its own, as opposed to lying in a tenth."""
        return self.kind == "grade" or len(np.unique(values)) <= min(_MAX_GRADES, len(values) / 5)

    def bands(self, values: Floats, *, graded: bool) -> pl.Series:
        """Label each score with its grade or its tenth, in an enum that starts with the safest."""
        cuts = cut_points(values, len(values) if graded else _BANDS)
        labels = banded(pl.Series(values), cuts, list(self.order) or None)
        levels = labels.unique().sort(descending=self.higher_is == "safer").cast(pl.String)
        return labels.cast(pl.String).cast(pl.Enum(levels))


def outside_scores(tapes: Sequence[Tape], settings: ValidateSettings) -> list[OutsideScore]:
    """Describe each of the scores that the settings name. Every tape must hold them."""
    columns = tapes[0].table.columns
    kinds = {
        find_column(name, columns, "--score-kind"): k for name, k in settings.score_kind.items()
    }
    directions = settings.higher_is * (len(settings.scores) // len(settings.higher_is))
    scores = {}
    for typed, direction in zip(settings.scores, directions, strict=True):
        name = find_column(typed, columns, "--scores")
        for tape in tapes:
            if name not in tape.table.columns or not cells_of(tape.table, name).count():
                raise InputError(f"{tape.name} has no values of {name!r} (--scores). Fill them in.")
        cells = [cells_of(tape.table, name) for tape in tapes]
        if cells[0].dtype.is_numeric():
            kind = _number_kind(name, cells[0], kinds.get(name), name == tapes[0].roles.rate)
            scores[name] = OutsideScore(name, kind, direction)
        elif kinds.get(name, "grade") == "grade" and cells[0].dtype != pl.Date:
            order = _grade_order(name, cells, settings.grade_order)
            scores[name] = OutsideScore(name, "grade", direction, order)
        else:
            raise InputError(
                f"The column {name!r} (--scores) does not hold numbers. Name one that does."
            )
    return list(scores.values())


def _number_kind(
    name: str, cells: pl.Series, declared: ScoreKind | None, is_interest: bool
) -> ScoreKind:
    within = bool(cells.is_between(0, 1).all())
    if declared == "probability" and not within:
        raise InputError(
            f"The column {name!r} runs from {cells.min()!s} to {cells.max()!s}, so it holds "
            f"no probabilities. If they are percentages, pass --unit {name}=percent."
        )
    is_flag = bool(cells.cast(pl.Float64).is_in([0.0, 1.0]).all())
    return declared or ("probability" if within and not (is_flag or is_interest) else "points")


def _grade_order(name: str, cells: Sequence[pl.Series], declared: Sequence[str]) -> tuple[str, ...]:
    levels = sorted({level for column in cells for level in column.drop_nulls().unique()})
    place = {level_key(level): position for position, level in enumerate(declared)}
    missing = [level for level in levels if level_key(level) not in place]
    if not missing:
        return tuple(sorted(levels, key=lambda level: place[level_key(level)]))
    for pattern in (_LETTER, _NUMBERED):
        parts = [found for level in levels if (found := pattern.fullmatch(level))]
        plain = pattern is _LETTER or len({part[1].casefold() for part in parts}) == 1
        if len(parts) == len(levels) == len(missing) and plain:
            ranked = sorted(parts, key=lambda part: (part[1].casefold(), int(part[2] or 0)))
            return tuple(part[0] for part in ranked)
    raise InputError(
        f"The order of the grades {listing(missing)} in {name!r} is not evident. List "
        "all its grades from the lowest to the highest with --grade-order."
    )
