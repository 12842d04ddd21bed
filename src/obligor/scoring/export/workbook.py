"""A model's points, grades and cut-off as a workbook."""

import datetime
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

from obligor.features.values import Lookup, Words
from obligor.lending.reasons import possible_reasons
from obligor.models.additive.scorecard.points_table import bin_points, term_bins, term_name
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.scoring.export.describing import column_note, model_notes
from obligor.scoring.model import Model
from obligor.scoring.referral import Referral
from obligor.stats.odds import PointsScale, expit, logit

Row = Sequence[Any]

_PERCENT_HEADERS = ("probability from", "probability below", "training share", "approve below")
_MAX_WIDTH = 110
# A fixed date, so that one model always gives one file.
_CREATED = datetime.datetime(2000, 1, 1)


def write_workbook(model: Model, path: str | Path) -> None:
    """Write a scorecard's points, and any model's grades, cut-off, reason codes and columns."""
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        for name, rows in _sheets(model).items():
            _write_sheet(book, name, rows)
    Path(path).write_bytes(content.getvalue())


def _sheets(model: Model) -> dict[str, list[Row]]:
    """Return each sheet's rows, its headers first."""
    sheets: dict[str, list[Row]] = {}
    card, scale = model.predictor, None
    if isinstance(card, LogOddsSum) and card.whole_points is not None:
        scale = card.whole_points
        sheets["Points"] = [("column", "bin", "from", "below", "points")]
        sheets["Points"] += [row for term in card.terms for row in _points(card, term)]
        if words := [row for term in card.terms for row in _words(term)]:
            sheets["Words"] = [("column", "word", "weight"), *words]
        note = "A score is the sum of one row's points for each column, and decides the rest."
    else:
        note = "The model is no scorecard, so it has no table of points. Use obligor score."
    sheets["Grades"] = _grades(model, scale)
    if (cutoff := model.policy.cutoff) is not None:
        sheets["Cut-off"] = [
            ("approve below", "approve from points", "note"),
            (cutoff, _min_points(scale, cutoff), model.policy.cutoff_note or None),
        ]
    sheets["Reasons"] = [("code", "wording", "columns", "can be sent")]
    sheets["Reasons"] += [
        (code, wording, columns, "yes" if sendable else "no")
        for code, wording, sendable, columns in possible_reasons(card, model.policy.wording).rows()
    ]
    if referrals := list(_referrals(model.profile.referral_limits)):
        sheets["Refer"] = [("column", "refer if", "above", "below", "except"), *referrals]
    sheets["Columns"] = [("column", "holds")]
    sheets["Columns"] += [(name, column_note(model, name)) for name in model.rules.columns]
    sheets["About"] = [("about",), *((line,) for line in (*model_notes(model), note))]
    return sheets


def _points(card: LogOddsSum, term: Term) -> Iterator[Row]:
    """Yield a row for each interval, with its edges, and one for each level, code and blank."""
    cuts = [] if isinstance(term.value, Lookup) else term.knots
    lows, highs = dict(enumerate(cuts, start=1)), dict(enumerate(cuts))
    bins = zip(term_bins(term).members(), bin_points(card, term).tolist(), strict=True)
    for number, (members, points) in enumerate(bins):
        for member in members:
            yield term_name(term), member, lows.get(number), highs.get(number), points


def _referrals(referral: Referral) -> Iterator[Row]:
    """Yield a row for each condition that refers a loan, whatever its points."""
    if referral.min_filled:
        yield "(all)", "the count of filled columns is", None, referral.min_filled, None
    for name in referral.required:
        yield name, "the value is blank", None, None, None
    for name, limits in referral.limits.items():
        codes = ", ".join(f"{code:g}" for code in limits.codes) or None
        yield name, "the value is", None, limits.low, codes
        yield name, "the value is", limits.high, None, codes
        for wrong in limits.wrong_units:
            subject = "the absolute value"
            if wrong.decimals is not None:
                subject += f" has more than {wrong.decimals} decimals and"
            yield name, f"{subject} is", wrong.low, wrong.high, codes


def _words(term: Term) -> list[Row]:
    weights = term.value.weights if isinstance(term.value, Words) else {}
    return [(term_name(term), word, weight) for word, weight in weights.items()]


def _grades(model: Model, scale: PointsScale | None) -> list[Row]:
    grades = model.policy.grades
    lowest = [_min_points(scale, edge) for edge in grades.edges]
    columns: dict[str, Sequence[Any]] = {
        "grade": grades.names,
        "probability from": (0, *grades.edges),
        "probability below": (*grades.edges, None),
        "points from": (*lowest, None),
        "points below": (None, *lowest),
        "training share": grades.shares or [None] * len(grades.names),
    }
    return [tuple(columns), *zip(*columns.values(), strict=True)]


def _min_points(scale: PointsScale | None, probability: float) -> int | None:
    """Return a scorecard's lowest score whose default probability is below ``probability``."""
    if scale is None or not 0 < probability < 1:
        return None
    nearest = int(scale.points(logit(probability)))
    log_odds = scale.offset / scale.factor - nearest / scale.factor
    return nearest + int(expit(log_odds) >= probability)


def _write_sheet(book: Workbook, name: str, rows: list[Row]) -> None:
    sheet = book.add_worksheet(name)
    bold = book.add_format({"bold": True, "bottom": 1})
    percent = book.add_format({"num_format": "0.00##%"})
    filled = [column for column in zip(*rows, strict=True) if set(column[1:]) - {None}]
    for place, (header, *cells) in enumerate(filled):
        width = min(max(len(str(cell)) for cell in (header, *cells)) + 4, _MAX_WIDTH)
        sheet.set_column(place, place, width, percent if header in _PERCENT_HEADERS else None)
        sheet.write_string(0, place, header, bold)
        for row, cell in enumerate(cells, start=1):
            # The general `write` would make a formula or a link of text that looks like one.
            if isinstance(cell, str):
                sheet.write_string(row, place, cell)
            elif cell is not None:
                sheet.write_number(row, place, cell)
    sheet.freeze_panes(1, 0)
