"""The monitoring report."""

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Document, Exhibit, Headline, Section, Table
from obligor.monitoring.job import Monitoring
from obligor.report.backtests import (
    backtest_exhibits,
    backtest_sentence,
    calibration_chart,
    set_aside_sentence,
)
from obligor.report.drift import drift_parts, drift_sentences
from obligor.report.formats import printed
from obligor.report.groups import group_table

_SCORE_STATES = {
    "stable": "is stable",
    "watch": "has shifted enough to watch",
    "too few": "was not judged on so few loans",
}


def monitoring_verdict(result: Monitoring) -> list[str]:
    """Return the findings in a few lines."""
    score = result.score.columns.row(0, named=True)
    state = _SCORE_STATES.get(score["status"], "has drifted")
    only_lately = result.score.drifted_lately and not result.score.drifted
    lately = ", but it drifted in the latest month" if only_lately else ""
    lines = [
        f"On {result.loans:,} loans the default probability averages "
        f"{result.mean_probability:.1%}, and its distribution {state} (PSI {score['psi']:.2f})"
        f"{lately}.",
        *(drift_sentences(result.inputs, "inputs") if result.inputs.columns.height else ()),
        _outcomes(result),
    ]
    if values := result.observed.open_values:
        lines.append(
            f"Counted as still open: {listing(values)}. Change that with --bad and --good."
        )
    if result.settings.fail_on:
        alarms = f"Alarms: {', '.join(result.alarms) or 'none'}."
        outcome = "failed" if result.failed else "passed"
        lines.append(f"{alarms} With --fail-on {','.join(result.settings.fail_on)}: {outcome}.")
    return lines


def _outcomes(result: Monitoring) -> str:
    if result.backtests is None:
        return f"Not back-tested: {result.observed.problem}."
    tests, rates = result.backtests, result.backtests.rates
    tested = f"{printed(result.model.test.get('auc'))} when tested"
    if result.so_far is not None:
        seen = result.so_far.filter(by="grade").sum().row(0, named=True)
        arrears = (
            f" {seen['in_arrears']:,} open loans are in arrears." if "in_arrears" in seen else ""
        )
        aucs = f"AUC is {printed(tests.auc.value)} ({tested}); " if seen["defaults"] > 1 else ""
        return (
            f"Of {seen['loans']:,} loans, {seen['open']:,} are open. {seen['defaults']:,} have "
            f"defaulted so far, against {seen['expected']:,.1f} expected by now.{arrears} "
            f"{aucs}{backtest_sentence(tests)}"
        )
    return (
        f"On the {tests.grades['loans'].sum():,} matured loans, AUC is {printed(tests.auc.value)} "
        f"({tested}), and {rates['observed']:.1%} "
        f"defaulted against {rates['predicted']:.1%} predicted; {backtest_sentence(tests)}"
    )


def monitoring_document(result: Monitoring) -> Document:
    """Return the whole report."""
    sections = [
        _backtests(result),
        Section("Drift of the score", drift_parts(result.score, "score")),
    ]
    if result.inputs.columns.height:
        sections.insert(0, Section("Drift of the inputs", drift_parts(result.inputs, "inputs")))
    cautions = ["The model was trained on simulated loans."] if result.model.simulated else []
    if result.model.outcome.biased:
        cautions.append("The model was trained on closed loans only, which is biased.")
    return Document(
        title=f"Monitoring: {result.tape}",
        subtitle=f"The {result.model.name} model against its training loans. "
        f"{set_aside_sentence(result.set_aside)}".strip(),
        sections=sections,
        verdict=monitoring_verdict(result),
        headlines=_headlines(result),
        cautions=cautions,
    )


def _headlines(result: Monitoring) -> list[Headline]:
    score = result.score.columns.row(0, named=True)
    drifted = len(result.inputs.drifted)
    headlines = [
        Headline("Alarms", str(len(result.alarms)), ", ".join(result.alarms)),
        Headline("Score PSI", f"{score['psi']:.2f}", score["status"]),
        Headline("Inputs drifted", str(drifted), f"of {result.inputs.columns.height}"),
    ]
    if result.backtests is not None:
        before = f"{printed(result.model.test.get('auc'))} when tested"
        headlines.append(Headline("AUC", printed(result.backtests.auc.value), before))
    return headlines


def _backtests(result: Monitoring) -> Section:
    observed = result.observed
    text = f"The model's definition of default is that {result.model.outcome.description}."
    if observed.as_of is not None:
        text += f" The tape is taken to end on {observed.as_of} (--as-of)."
    text = f"{text} {set_aside_sentence(observed.set_aside or {})}".strip()
    if result.backtests is None:
        return Section("Back-tests", [text, _outcomes(result)])
    parts: list[str | Exhibit | Section] = [
        text,
        *([] if result.so_far is None else _so_far(result.so_far)),
        calibration_chart(result.backtests),
        *backtest_exhibits(result.backtests),
    ]
    if result.vintages is not None:
        table = group_table("vintages", "Default rates and AUC by vintage", result.vintages)
        parts.append(Section("Vintages", [table], folded=True))
    return Section("Back-tests", parts)


def _so_far(counts: pl.DataFrame) -> list[str | Exhibit]:
    formats = {"expected": ",.1f", "arrears_rate": ".1%"}
    return [
        "Each loan is judged over the time that it has been watched, so every rate below is of the "
        "defaults so far, against those that the model's curves expect by now.",
        *(
            Table(
                f"so_far_by_{by}",
                f"Defaults so far, by {by}",
                counts.filter(by=by).drop("by").rename({"group": by}),
                formats=formats,
            )
            for by in ("vintage", "grade")
        ),
    ]
