"""The training report's section on default over time."""

import polars as pl

from obligor.base.exhibits import Chart, Exhibit, Section, Table
from obligor.loans.curves import Curves
from obligor.training.result import Training
from obligor.training.rewinding import Rewound

_MAX_PANELS, _MAX_TERMS, _MIN_VINTAGE_SHARE = 9, 4, 0.01
_RULE = (
    "At ages that fewer than 30 loans of a term have reached, its monthly default and prepayment "
    "rates follow those of the other terms. Past the oldest loans they stay at their latest level, "
    "or keep a clear trend towards a shorter life, until the term ends."
)


def curves_section(run: Training) -> list[Section]:
    """Return the section, or nothing for a tape that does not date its defaults."""
    curves, horizon = run.curves, run.model.outcome.months
    if curves is None:
        return []
    parts: list[str | Exhibit | Section] = []
    if run.loans.is_live:
        share = curves.extrapolated_share(horizon)
        parts.append(f"{share:.0%} of the default rate rests on extrapolated ages. {_RULE}")
    if not curves.has_prepayment:
        parts.append(
            "The tape does not date its payoffs, so default is estimated directly and there is no "
            "prepayment curve. --end-date would add it."
        )
    parts += [_by_age(curves), _by_term(curves, horizon)]
    if run.vintage_curves is not None:
        parts.append(_by_vintage(run.vintage_curves, run.loans.vintages))
    return [Section("Default over time", parts)]


def out_of_time_verdict(check: Rewound | None) -> str:
    """Say how the champion's recipe did on the rewound book."""
    if check is None:
        return (
            "The out-of-time check did not run: no earlier date leaves enough defaults each side."
        )
    test, baseline = check.test.metrics, check.test.baseline
    against = f", against {baseline.auc.value:.3f} for {baseline.name}" if baseline else ""
    return (
        f"Out of time: trained on the book of {check.as_of:%B %Y}, the same recipe has AUC "
        f"{test['auc']:.3f} on the {test['loans']:,} loans made since{against}. It expected "
        f"{test['expected_defaults']:,.0f} defaults by now, and {test['defaults']:,} were seen."
    )


def _label(term: float | None) -> str:
    return "all loans" if term is None else f"{term:g}-month loans"


def _by_age(curves: Curves) -> Chart:
    largest = sorted(curves.by_term, key=lambda curve: -curve.loans)[:_MAX_TERMS]
    table, frames = curves.table(), []
    for curve in sorted(largest, key=lambda curve: curve.term or 0):
        own = table.filter(pl.col("term").eq_missing(curve.term))
        own = own.filter(pl.col("month") <= (curve.term or curves.last_age) + 6)
        name = _label(curve.term)
        parts = {name: own.filter(~pl.col("extrapolated"))}
        if curve.seen < (curve.term or 0):
            parts[f"{name}, extrapolated"] = own.filter(pl.col("month") >= curve.seen)
        frames += [rows.with_columns(loans=pl.lit(label)) for label, rows in parts.items()]
    frame = (
        pl.concat(frames)
        .select("loans", "month", Defaulted="default", Prepaid="prepaid")
        .unpivot(index=["loans", "month"], variable_name="exit", value_name="share")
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
        x_label="Months since the decision",
        y_label="Share of loans",
        formats={"share": ".0%"},
        note="For an average vintage of the training loans. A prepaid loan can no longer default.",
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
    )


def _by_vintage(curves: pl.DataFrame, vintages: pl.DataFrame) -> Chart:
    large = vintages.filter(pl.col("loans") >= _MIN_VINTAGE_SHARE * pl.col("loans").sum())
    step = -(-large.height // _MAX_PANELS)
    shown = large["vintage"].reverse().gather_every(step).to_list()
    frame = (
        curves.filter(pl.col("vintage").is_in(shown))
        .with_columns(pl.when(pl.col("forecast").count().over("vintage") > 1).then("forecast"))
        .unpivot(index=["vintage", "month"], variable_name="curve", value_name="share")
        .drop_nulls("share")
    )
    return Chart(
        "fitted_vintage_curves",
        "Each vintage's defaults: observed, fitted and forecast",
        "line",
        frame,
        x="month",
        y="share",
        series="curve",
        panel="vintage",
        x_label="Months since the decision",
        y_label="Share defaulted",
        formats={"share": ".0%"},
        note="The forecast adds the model's defaults still to come to those seen."
        + (f" One vintage in {step} is drawn." if step > 1 else ""),
    )
