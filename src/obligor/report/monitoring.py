"""The monitoring report."""

import math
from collections.abc import Iterator

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Check, Document, Exhibit, Headline, Section, Table
from obligor.monitoring.action import MIN_LEVEL_GAP
from obligor.monitoring.job import Monitoring
from obligor.report.backtests import (
    backtest_check,
    backtest_exhibits,
    backtest_headline,
    calibration_chart,
    set_aside_sentence,
)
from obligor.report.basis import FINAL, SO_FAR, learnt_without_term, oldest_age
from obligor.report.drift import drift_check, drift_parts, drift_status, drift_statuses
from obligor.report.formats import printed
from obligor.report.groups import group_table

_SCORE_STATES = {
    "stable": "is stable",
    "within noise": "has moved no more than noise can explain",
    "watch": "has shifted enough to watch",
    "too few": "was not judged on so few loans",
}
_SO_FAR = (
    "Each loan is judged over the time that it has been watched, so every rate below is of the "
    "defaults so far, against those that the model's curves expect by now."
)
_NEXT_STEPS = {
    "none": "",
    "watch": "Keep the model, and look again on the next tape.",
    "recalibrate": "Its ranking can stay: fit its probabilities to recent outcomes.",
    "retrain": "Train a new model on recent loans.",
}


def monitoring_document(result: Monitoring) -> Document:
    """Return the whole report."""
    sections = [
        _backtests(result),
        Section("Drift of the score", drift_parts(result.score, "score")),
    ]
    if result.inputs.columns.height:
        sections.append(Section("Drift of the inputs", drift_parts(result.inputs, "inputs")))
    cautions = ["The model was trained on simulated loans."] if result.model.simulated else []
    if result.model.outcome.biased:
        cautions.append("The model was trained on closed loans only, which is biased.")
    advice = result.recommendation
    return Document(
        title=f"Monitoring: {result.tape}",
        subtitle=f"The {result.model.name} model against its training loans.",
        sections=sections,
        verdict=[
            f"Recommended action: {advice.action}.",
            " ".join([*advice.grounds, _NEXT_STEPS[advice.action], *_anchor(result)]).strip(),
        ],
        headlines=_headlines(result),
        cautions=cautions,
        checks=list(_checks(result)),
    )


def _anchor(result: Monitoring) -> list[str]:
    """Say how far to move the level. The model does not record its training loans' mean."""
    if result.backtests is None or result.recommendation.action != "recalibrate":
        return []
    level = result.backtests.tests.filter(test="level")["value"].item()
    if level is None or abs(level) < MIN_LEVEL_GAP:
        return []
    return [
        "To set the level with train --anchor-rate, multiply the odds of the training loans' mean "
        f"probability by {math.exp(level):.2f}."
    ]


def _checks(result: Monitoring) -> Iterator[Check]:
    yield _outcomes(result)
    yield _score(result)
    if result.inputs.columns.height:
        yield drift_check(result.inputs, "Inputs", "inputs")
    lines = [set_aside_sentence(result.set_aside)]
    if result.backtests is not None and result.observed.set_aside:
        lines.append(f"For the back-tests only: {set_aside_sentence(result.observed.set_aside)}")
    if values := result.observed.open_values:
        lines.append(f"Counted as still open: {listing(values)}. --bad and --good change that.")
    if any(lines):
        yield Check("Loans", "note", " ".join(lines).strip())
    if result.settings.fail_on:
        text = (
            f"{', '.join(result.alarms) or 'none'}. With --fail-on "
            f"{','.join(result.settings.fail_on)}: {'failed' if result.failed else 'passed'}."
        )
        yield Check("Alarms", "fail" if result.failed else "pass", text)


def _score(result: Monitoring) -> Check:
    [status] = drift_statuses(result.score).values()
    only_lately = result.score.drifted_lately and not result.score.drifted
    months = result.model.outcome.months
    if learnt_without_term(result.model):
        months = months or oldest_age(result.model)
    span = f"within {months} months" if months else "in their life"
    text = (
        f"{result.mean_probability:.1%} of all {result.loans:,} loans are forecast to default "
        f"{span}. The score's distribution "
        f"{_SCORE_STATES.get(status, 'has drifted')} (PSI {result.score.columns['psi'][0]:.2f})"
        f"{', but it drifted in the latest month' if only_lately else ''}."
    )
    return Check("Score", drift_status(result.score), text)


def _outcomes(result: Monitoring) -> Check:
    if (tests := result.backtests) is None:
        return Check("Back-tests", "not run", f"Not back-tested: {result.observed.problem}.")
    rates = tests.rates
    text = (
        f"Of the {tests.grades['loans'].sum():,} matured loans, {rates['observed']:.1%} defaulted "
        f"against {rates['predicted']:.1%} predicted."
    )
    if result.observed.so_far:
        text = (
            f"Of {tests.grades['loans'].sum():,} loans, {rates['observed']:.1%} have defaulted so "
            f"far, against {rates['predicted']:.1%} expected by now."
        )
    if result.so_far is not None:
        seen = result.so_far.filter(by="grade").sum().row(0, named=True)
        # A flag alone does not say which loans are open.
        still_open = f"{seen['open']:,.0f} are open. " if seen["open"] else ""
        text = (
            f"Of {seen['loans']:,.0f} loans, {still_open}"
            f"{seen['defaults']:,.0f} have defaulted so far, against {seen['expected']:,.1f} "
            "expected by now."
        )
        if "in_arrears" in seen:
            text += f" {seen['in_arrears']:,.0f} open loans are in arrears."
    return backtest_check("Back-tests", tests, text)


def _headlines(result: Monitoring) -> list[Headline]:
    [status] = drift_statuses(result.score).values()
    alerts, watched = len(result.inputs.drifted), len(result.inputs.having("watch"))
    moved = f"{alerts + watched} of {result.inputs.columns.height}"
    headlines = [
        Headline("Score PSI", f"{result.score.columns['psi'][0]:.2f}", status),
        Headline("Inputs moved", moved, f"{alerts} at alert, {watched} to watch"),
    ]
    if (tests := result.backtests) is None:
        return [Headline("Back-tests", "Not run"), *headlines]
    if tests.grades["defaults"].sum() > 1:
        before = f"{printed(result.model.test.get('auc'))} when tested"
        headlines.insert(0, Headline("AUC", printed(tests.auc.value), before))
    return [backtest_headline(tests), *headlines]


def _backtests(result: Monitoring) -> Section:
    observed = result.observed
    text = f"The model's definition of default is that {result.model.outcome.description}."
    if observed.as_of is not None:
        text += f" The tape is taken to end on {observed.as_of} (--as-of)."
    text = f"{text} {set_aside_sentence(observed.set_aside or {})}".strip()
    if result.backtests is None:
        return Section("Back-tests", [text, _outcomes(result).text])
    basis = SO_FAR if observed.so_far else FINAL
    parts: list[str | Exhibit | Section] = [
        text,
        *([_SO_FAR] if result.so_far is not None else []),
        *backtest_exhibits(result.backtests, basis),
        calibration_chart(result.backtests, basis),
        *([] if result.so_far is None else _so_far(result.so_far)),
    ]
    if result.vintages is not None:
        table = group_table("vintages", "Default rates and AUC by vintage", result.vintages)
        parts.append(Section("Vintages", [basis.table(table)], folded=True))
    return Section("Back-tests", parts)


def _so_far(counts: pl.DataFrame) -> list[Table]:
    counts = counts if counts["open"].sum() else counts.drop("open")
    return [
        Table(
            f"so_far_by_{by}",
            f"Defaults so far, by {by}",
            counts.filter(by=by).drop("by").rename({"group": by}),
            formats={"expected": ",.1f", "arrears_rate": ".1%"},
        )
        for by in ("vintage", "grade")
    ]
