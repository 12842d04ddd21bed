"""The training report's section on default over time."""

import numpy as np
import polars as pl

from obligor.base.exhibits import Chart, Check, Exhibit, Section, Status, Table
from obligor.loans.book import LoanBook
from obligor.loans.curves import Curves
from obligor.loans.moments import MOMENTS
from obligor.loans.vintages import MAX_OPEN_SHARE
from obligor.report.basis import oldest_age
from obligor.report.vintages import SELECTION_NOTE, vintages_to_draw
from obligor.training.result import Training
from obligor.training.rewinding import Rewound

_MAX_PANELS, _MAX_TERMS = 8, 4
_RULE = (
    "At ages that fewer than 30 loans of a term have reached, its monthly default and prepayment "
    "rates follow those of the other terms. Past the oldest loans they stay at their latest level, "
    "or keep a clear trend towards a shorter life, until the term ends."
)
NO_TERM = (
    "No term is known, so defaults at later ages are left out, and the lifetime rate is higher if "
    "any loans run for longer. Name the term's column with --term."
)


def curves_section(run: Training) -> list[Section]:
    """Return the section, or nothing for a tape that does not date its defaults."""
    curves, horizon = run.curves, run.model.outcome.months
    if curves is None:
        return []
    parts: list[str | Exhibit | Section] = []
    if lacks_term(run):
        parts.append(f"The curves end at {oldest_age(run.model)} months. {NO_TERM}")
    elif run.loans.is_live:
        share = curves.extrapolated_share(horizon)
        parts.append(f"{share:.0%} of the default rate rests on extrapolated ages. {_RULE}")
    if not curves.has_prepayment:
        parts.append(
            "The tape does not date its payoffs, so default is estimated directly and there is no "
            "prepayment curve. --end-date would add it."
        )
    parts += [
        _by_age(curves),
        _by_term(curves, oldest_age(run.model) if lacks_term(run) else horizon),
    ]
    if run.vintage_curves is not None:
        parts.append(_by_vintage(run.vintage_curves, run.loans))
    return [Section("Default over time", parts)]


def lacks_term(run: Training) -> bool:
    """Tell whether open loans may run for longer than any loan that the tape has seen."""
    outcome, curves = run.model.outcome, run.curves
    if curves is None or curves.by_term[0].term is not None or not run.loans.is_live:
        return False
    if outcome.horizon or MOMENTS[outcome.moment].mid_life:
        return False
    # That the oldest loans have closed says nothing of younger ones, whose terms may be longer.
    return bool(outcome.life or np.mean(~run.loans.ended) > MAX_OPEN_SHARE)


def out_of_time_check(check: Rewound | None) -> Check:
    """Say how the champion's recipe did on the rewound book."""
    if check is None:
        return Check("Out of time", "not run", "No earlier date leaves enough defaults each side.")
    test, baseline = check.test.metrics, check.test.baseline
    low, high = check.test.observed_interval
    status: Status = "pass" if low <= test["predicted_so_far"] <= high else "watch"
    gap = "within" if status == "pass" else "beyond"
    fault = ""
    if test["auc_low"] <= 0.5:
        fault = ", which cannot be told from chance"
    elif baseline and baseline.gain.high < 0:
        fault = f", which is clearly worse than {baseline.name}"
    against = f" ({baseline.name}: {baseline.auc.value:.3f})" if baseline else ""
    text = (
        f"Trained on the book of {check.as_of:%B %Y}, it has AUC {test['auc']:.3f}{against} on "
        f"the {test['loans']:,} loans made since{fault}. It expected "
        f"{test['expected_defaults']:,.0f} "
        f"defaults by now, and {test['defaults']:,} were seen: a gap {gap} chance."
    )
    return Check("Out of time", "fail" if fault else status, text)


def _label(term: float | None) -> str:
    return "all loans" if term is None else f"{term:g}-month loans"


def _by_age(curves: Curves) -> Chart:
    largest = sorted(curves.by_term, key=lambda curve: -curve.loans)[:_MAX_TERMS]
    table, frames = curves.table(), []
    for curve in sorted(largest, key=lambda curve: curve.term or 0):
        own = table.filter(pl.col("term").eq_missing(curve.term))
        own = own.filter(pl.col("month") <= (curve.term or curves.last_age) + 6)
        own = own.with_columns(loans=pl.lit(_label(curve.term)))
        frames.append(own.filter(~pl.col("extrapolated")).with_columns(line=pl.lit("solid")))
        if curve.seen < (curve.term or 0):
            later = own.filter(pl.col("month") >= curve.seen)
            frames.append(later.with_columns(line=pl.lit("dashed")))
    frame = (
        pl.concat(frames)
        .select("loans", "month", "line", Defaulted="default", Prepaid="prepaid")
        .unpivot(index=["loans", "month", "line"], variable_name="exit", value_name="share")
        .drop_nulls("share")
    )
    return Chart(
        "curves_by_age",
        "Default and prepayment by age" if curves.has_prepayment else "Default by age",
        "line",
        frame,
        x="month",
        y="share",
        series="loans",
        panel="exit",
        style="line",
        x_label="Months since the decision",
        y_label="Share of loans",
        formats={"share": ".0%"},
        note="For an average vintage of the training loans. A prepaid loan can no longer default."
        + " Dashed parts are extrapolated." * ("dashed" in frame["line"]),
    )


def _by_term(curves: Curves, horizon: int | None) -> Table:
    rows = []
    for curve in curves.by_term:
        end = min(horizon or curves.last_age, curves.last_age)
        rate = curve.default[end]
        rows.append(
            {
                "term": _label(curve.term),
                "loans": curve.loans,
                "months_seen": min(curve.seen, end),
                "default_rate": rate,
                "extrapolated": 1 - curve.default[min(curve.seen, end)] / rate if rate else None,
            }
        )
    return Table(
        "curves_by_term",
        "How much of each term's default rate has been seen",
        pl.DataFrame(rows),
        formats={"default_rate": ".1%", "extrapolated": ".0%"},
        headings={
            "default_rate": f"Default rate by month {horizon}"
            if horizon
            else "Lifetime default rate"
        },
    )


def _by_vintage(curves: pl.DataFrame, loans: LoanBook) -> Chart:
    assert loans.vintage_curves is not None
    shown = vintages_to_draw(loans.vintages, loans.vintage_curves, _MAX_PANELS)
    curves = curves.filter(pl.col("vintage").is_in(shown))
    is_seen = pl.col("observed").is_not_null()
    is_ahead = pl.col("forecast").is_not_null() & (pl.col("forecast").count().over("vintage") > 1)
    frame = pl.concat(
        curves.filter(rows).select(
            "vintage", "month", curve=pl.lit(curve), line=pl.lit(line), share=column
        )
        for curve, line, column, rows in (
            ("fitted", "solid", "fitted", is_seen),
            ("fitted", "dashed", "fitted", is_ahead),
            ("observed", "solid", "observed", is_seen),
            ("observed", "dashed", "forecast", is_ahead),
        )
    ).sort("vintage", maintain_order=True)
    return Chart(
        "fitted_vintage_curves",
        "Each vintage's defaults: observed, fitted and forecast",
        "line",
        frame,
        x="month",
        y="share",
        series="curve",
        panel="vintage",
        style="line",
        shared_scale=True,
        x_label="Months since the decision",
        y_label="Share defaulted",
        formats={"share": ".0%"},
        note="Dashed parts are forecasts: the model's defaults still to come, added to those seen."
        + SELECTION_NOTE * (len(shown) < loans.vintages.height),
    )
