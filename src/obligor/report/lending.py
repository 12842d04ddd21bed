"""The training report's sections on lending: drivers, cut-off, grades, fairness and back-tests."""

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Chart, Check, Section, Table
from obligor.checks.inputs.lender_view import names_outlet
from obligor.report.backtests import backtest_exhibits, backtest_sentence
from obligor.report.basis import FINAL, SO_FAR, Basis
from obligor.report.fairness import fairness_check, fairness_parts
from obligor.report.groups import metrics_table
from obligor.report.profit import profit_checks, profit_section
from obligor.report.vintages import is_large
from obligor.validation.review import LendingReview

_COLUMNS_DRAWN, _CURVES_DRAWN, _COLUMNS_NAMED = 12, 4, 8
_LOANS_DRAWN = 30
_COLUMNS_TO_WORD = 30
_CURVES = {"observed": "observed default rate", "effect": "this column's effect alone"}


def lending_checks(review: LendingReview) -> list[Check]:
    """Return the lines for the report's first screen."""
    problems = _unsendable(review)
    reasons = [Check("Reasons", "watch", " ".join(problems))] if problems else []
    reasons += [Check("Wording", "note", text) for text in _unworded(review, _COLUMNS_NAMED)]
    return [*profit_checks(review), *reasons, fairness_check(review.fairness)]


def _unsendable(review: LendingReview) -> list[str]:
    """Say which of the model's columns give reasons that cannot be sent to an applicant."""
    wording, lines = review.policy.wording, []
    if wording.lender_view and review.policy.cutoff is not None:
        lines.append(
            f"The model uses the lender's own view of a loan ({listing(wording.lender_view, 3)}), "
            "which is no reason that can be sent to an applicant. To decide applications, train "
            "with --moment application."
        )
    outlets = [name for name in wording.unsendable if names_outlet(name)]
    others = [name for name in wording.unsendable if name not in outlets]
    if outlets and review.policy.cutoff is not None:
        lines.append(
            f"Reasons that cite {listing(outlets)} cannot be sent: the lender's own branch, "
            "officer or channel is no fact about the applicant. Leave it out with --drop."
        )
    if others and review.policy.cutoff is not None:
        lines.append(
            f"Reasons that cite {listing(others, _COLUMNS_TO_WORD)} cannot be sent: a header that "
            "is not plain English needs --wording COL=TEXT, and a protected trait must be left out."
        )
    return lines


def _unworded(review: LendingReview, limit: int) -> list[str]:
    """Name the columns whose reasons would go into a letter under their own headers."""
    wording = review.policy.wording
    names = [
        name
        for name, phrase in wording.phrases.items()
        if phrase.from_header and name not in (*wording.lender_view, *wording.unsendable)
    ]
    if not names or review.policy.cutoff is None:
        return []
    return [
        f"Reasons that cite {listing(names, limit)} are worded only from the header. Before "
        "sending them, give your own words with --wording COL=TEXT."
    ]


def lending_sections(
    review: LendingReview, train: Basis = FINAL, test: Basis = FINAL
) -> list[Section]:
    """Return the sections, with the detail folded. The bases are those of each side's rates."""
    sections = [
        profit_section(review, test),
        _drivers(review, test),
        _grades(review, train, test),
    ]
    if review.fairness is not None:
        parts = fairness_parts(review.fairness, review.screen_approval, review.proxies)
        sections.append(Section("Fairness screen", parts, folded=True))
    if review.segments is not None:
        table = metrics_table("segments", "The test loans by segment", review.segments)
        sections.append(Section("Segments", [table], folded=True))
    return sections


def _drivers(review: LendingReview, basis: Basis) -> Section:
    drivers = review.drivers
    largest = drivers.importance.filter(pl.col("importance") > 0).head(_COLUMNS_DRAWN)
    importance = Chart(
        "importance",
        "Share of the model's movement",
        "barh",
        largest.with_columns(
            column=pl.when(related="").then("column").otherwise(pl.col("column") + " and related")
        ),
        x="column",
        y="share",
        y_label="Share of importance",
        formats={"share": ".0%"},
        note="Importance is the mean size of a column's part of the log-odds, on "
        f"{drivers.loans:,} test loans.",
    )
    tables = [
        Table(
            "importance",
            "Every column",
            drivers.importance,
            formats={"share": ".1%", "importance": ".3f"},
        ),
        basis.table(
            Table(
                "effects",
                "The main columns, band by band",
                drivers.effects,
                formats=dict.fromkeys(("effect", "predicted", "observed", "low", "high"), ".1%"),
            )
        ),
    ]
    tables.append(Table("reason_codes", "The reasons that the model can give", drivers.reasons))
    charts = [importance, basis.chart(_effects(drivers.effects))] if drivers.effects.height else []
    return Section(
        "What drives the model",
        [
            *charts,
            *_on_reasons(review),
            Section("Importance, effects and reason codes", tables, folded=True),
        ],
    )


def _effects(effects: pl.DataFrame) -> Chart:
    drawn = effects["column"].unique(maintain_order=True).head(_CURVES_DRAWN).to_list()
    # The interval of a handful of loans would set the scale for all the other bands.
    large = (pl.col("loans") >= _LOANS_DRAWN) | is_large().over("column")
    shown = effects.filter(pl.col("column").is_in(drawn), large)
    # Only bands of numbers or of ordered levels lie on a scale.
    ordered = pl.col("band").str.contains(r"^-?[\d.]+$| to ").any().over("column")
    line = pl.when(ordered).then(pl.lit("solid")).otherwise(pl.lit("none"))
    curves = [
        shown.select("column", "band", rate=pl.col(name), curve=pl.lit(label), line=line)
        for name, label in _CURVES.items()
    ]
    curves[0] = curves[0].hstack(shown.select("low", "high"))
    return Chart(
        "effect_curves",
        "Each main column's effect beside the observed default rate",
        "line",
        pl.concat(curves, how="diagonal"),
        x="band",
        y="rate",
        series="curve",
        panel="column",
        style="line",
        low="low",
        high="high",
        x_label="",
        y_label="Default rate",
        formats={"rate": ".0%"},
        note="The effect moves one column, with any related to it, and holds the others still. The "
        "observed rate, with its 95% interval, also carries whatever else moves with that column. "
        "Dates count as ages in months. Very small bands are not drawn.",
    )


def _on_reasons(review: LendingReview) -> list[str]:
    method = (
        "They are exact: a loan's contributions add up to its log-odds."
        if review.drivers.exact
        else "For this model they are approximate: a column counts for as much as the log-odds "
        "would fall if it alone took its typical training value."
    )
    text = (
        "'obligor score --reasons' gives up to four reasons for each loan: the factors that most "
        "raise its risk above the average training loan's. That average is of booked loans, "
        f"defaults included, and not of all applicants. {method}"
    )
    if review.policy.wording.groups:
        text += " Related columns, listed below, make one reason."
    return [text, *_unsendable(review), *_unworded(review, len(review.policy.wording.phrases))]


def _grades(review: LendingReview, train: Basis, test: Basis) -> Section:
    rising = review.scale["observed"].drop_nulls().is_sorted()
    origin = (
        "The scale was supplied."
        if review.settings.grades
        else "Grades were joined until the default rate rose from each to the next."
    )
    scale = Table(
        "master_scale",
        "The master scale, on the training loans",
        review.scale,
        note=origin + ("" if rising else " Its default rates do not rise with every grade."),
        formats=dict.fromkeys(("from", "below", "predicted", "observed", "low", "high"), ".2%")
        | {"share": ".1%"},
    )
    parts: list[str | Table] = [
        f"The back-tests are on the test loans. {backtest_sentence(review.backtests)}"
    ]
    if review.settings.anchor_rate is not None:
        parts.append(
            "The probabilities are anchored to a long-run default rate of "
            f"{review.settings.anchor_rate:.2%}, so they need not match any one period."
        )
    parts += [
        *backtest_exhibits(review.backtests, SO_FAR if test.title else FINAL),
        train.table(scale),
    ]
    if review.vintages is not None:
        note = (
            "Training loans are scored out of fold. PSI compares grades with all training loans'."
        )
        parts.append(metrics_table("stability", "Stability over vintages", review.vintages, note))
    return Section("Grades and back-tests", parts, folded=not review.backtests.failed)
