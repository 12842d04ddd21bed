"""The validation report."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Chart, Check, Document, Headline, Section, Table
from obligor.loans.book import LoanBook
from obligor.monitoring.outside_model import ScoreReview, Validation
from obligor.report.backtests import (
    backtest_check,
    backtest_exhibits,
    calibration_chart,
    set_aside_sentence,
)
from obligor.report.basis import projected, so_far
from obligor.report.drift import drift_check, drift_parts, drift_statuses
from obligor.report.fairness import fairness_check, fairness_parts
from obligor.report.formats import P_VALUE, printed
from obligor.report.groups import group_table, metrics_table
from obligor.report.text import overall_verdict
from obligor.validation.backtests import WATCH_BELOW, auc_columns

_MAX_HEADLINES, _MAX_PAIRS = 3, 3


def _checks(result: Validation) -> Iterator[Check]:
    for name, review in result.scores.items():
        yield from _score_checks(name, review, result.loans.is_live)
    ranks = [name for name, review in result.scores.items() if review.score.kind != "probability"]
    if ranks:
        yield Check("Calibration", "not run", f"It needs probabilities, unlike {listing(ranks)}.")
    pairs = result.comparisons.head(_MAX_PAIRS).iter_rows(named=True)
    yield from (Check("Comparison", "note", _pair_sentence(pair)) for pair in pairs)
    if result.drift is None:
        yield Check("Drift", "not run", "It needs an earlier tape (--reference).")
    else:
        statuses = drift_statuses(result.drift)
        scores = ", ".join(
            f"{name} {psi:.2f} ({statuses[name]})"
            for name, psi in result.drift.columns["column", "psi"].rows()
            if name in result.scores
        )
        drift = drift_check(result.drift, "Drift", "shared columns")
        yield replace(drift, text=f"PSI from the reference tape: {scores}. {drift.text}")
    screens = {name: fairness_check(review.fairness) for name, review in result.scores.items()}
    if len(distinct := set(screens.values())) == 1:
        yield from distinct
    else:
        yield from (replace(each, text=f"{name}: {each.text}") for name, each in screens.items())
    if text := " ".join([*result.loans.notes, set_aside_sentence(result.loans.set_aside)]).strip():
        yield Check("Loans", "note", text)


def _cautions(result: Validation) -> list[str]:
    """Return what a reader must know before trusting the figures."""
    loans = result.loans
    cautions = ["These loans are simulated."] if loans.tape.simulated else []
    if loans.is_live:
        extract = f" at the extract of {loans.as_of}" if loans.as_of else ""
        cautions.append(
            f"{1 - loans.ended.mean():.0%} of the loans were still open{extract}. Default rates "
            "count the defaults so far, unless they are marked as projected."
        )
    if loans.outcome.biased:
        cautions.append("Only closed loans were counted, so the results are biased.")
    if loans.censored:
        cautions.append(f"{loans.censored} Default rates may be biased.")
    return cautions + [
        f"{name} ranks backwards if higher is {review.score.higher_is}. Check --higher-is."
        for name, review in result.scores.items()
        if review.backtests.auc.high < 0.5
    ]


def _score_checks(name: str, review: ScoreReview, live: bool) -> Iterator[Check]:
    backtests, auc = review.backtests, auc_columns(review.backtests.auc)
    text = (
        f"{name}: AUC {auc['auc']:.3f} (95% interval {auc['auc_low']:.3f} to {auc['auc_high']:.3f})"
    )
    if review.initial_auc is not None:
        text += f", against {review.initial_auc:.3f} on the reference tape"
    if auc["auc_low"] <= 0.5:
        yield Check("Ranking", "fail", f"{text}: no better than chance.")
    else:
        results = dict(backtests.tests["test", "result"].rows())
        fall = results.get("auc_deterioration")
        yield Check("Ranking", fall if fall in ("fail", "watch") else "pass", f"{text}.")
    rates = backtests.rates
    if "predicted" in rates:
        text = f"{rates['observed']:.1%} defaulted against {rates['predicted']:.1%} predicted."
        if live:
            text = (
                f"{rates['observed']:.1%} have defaulted so far, against "
                f"{rates['predicted']:.1%} expected by now."
            )
        yield backtest_check("Back-tests", backtests, f"{name}: {text}")
    elif backtests.tests["p_value"].count():
        yield backtest_check("Back-tests", backtests, f"{name}:")


def _pair_sentence(pair: dict) -> str:
    first, second = pair["score"], pair["against"]
    if pair["auc_gain"] < 0:
        first, second = second, first
    figures = (
        f"(AUC {abs(pair['auc_gain']):+.3f}, adjusted p {printed(pair['adjusted_p'], P_VALUE)})"
    )
    if pair["adjusted_p"] < WATCH_BELOW:
        return f"{first} ranks better than {second} {figures}."
    return f"{first} and {second} rank alike, as far as these loans can tell {figures}."


def validation_document(result: Validation) -> Document:
    """Return the whole report."""
    loans, several = result.loans, len(result.scores) > 1
    sections = [
        _score_section(review, f"_{number}" if several else "", result)
        for number, review in enumerate(result.scores.values(), 1)
    ]
    if several:
        sections.insert(0, _comparison(result))
    if result.drift is not None:
        sections.append(
            Section(f"Drift from {result.reference}", drift_parts(result.drift, "columns"))
        )
    headlines = [
        Headline(f"AUC of {name}", f"{review.backtests.auc.value:.3f}", f"KS {review.ks:.3f}")
        for name, review in list(result.scores.items())[:_MAX_HEADLINES]
    ]
    defaults = f"{loans.defaulted.sum():,} defaulted{' so far' * loans.is_live}"
    counted = Headline("Loans", f"{len(loans):,}", defaults)
    checks = list(_checks(result))
    return Document(
        title=f"Validation: {loans.tape.name}",
        subtitle=f"Default means that {loans.outcome.description}.",
        sections=sections,
        verdict=[overall_verdict(checks)],
        checks=checks,
        headlines=[counted, *headlines],
        cautions=_cautions(result),
    )


def _comparison(result: Validation) -> Section:
    scores = pl.DataFrame(
        {"score": name, "kind": review.score.kind, "higher_is": review.score.higher_is}
        | auc_columns(review.backtests.auc)
        | {"ks": review.ks}
        for name, review in result.scores.items()
    )
    pairs = Table(
        "comparisons",
        "Paired tests",
        result.comparisons,
        note="DeLong's test on the same loans, with Holm's adjustment for the number of pairs.",
        formats=dict.fromkeys(("auc_gain", "low", "high"), "+.4f"),
    )
    return Section("The scores side by side", [Table("scores", "Ranking", scores), pairs])


def _projection(grades: pl.DataFrame, loans: LoanBook, suffix: str) -> Table:
    note = "It assumes that all grades of a term default at the same pace as they age."
    if (curves := loans.curves) is not None and curves.by_term[0].term is None:
        note += f" No term is known (--term), so no default after month {curves.last_age} counts."
    elif curves is not None:
        share = curves.extrapolated_share(loans.outcome.months)
        note += f" {share:.0%} of the book's rate rests on ages that the tape has hardly seen."
    table = group_table(f"projected_grades{suffix}", "Default rate by grade", grades, note)
    return projected(loans).table(table)


def _score_section(review: ScoreReview, suffix: str, result: Validation) -> Section:
    score = review.score
    event = "default" if score.higher_is == "riskier" else "repaying"
    kinds = {"probability": f"probabilities of {event}", "points": "points", "grade": "grades"}
    text = f"Read as {kinds[score.kind]} (--score-kind), where higher is {score.higher_is}."
    if score.order:
        text += f" The grades run from {score.order[0]}, the lowest, to {score.order[-1]}."
    parts: list[str | Table | Chart | Section] = [
        text,
        calibration_chart(review.backtests, so_far(result.loans), suffix),
        *backtest_exhibits(review.backtests, so_far(result.loans), suffix),
    ]
    if review.projected is not None:
        parts.append(_projection(review.projected, result.loans, suffix))
    for name, frame in (("vintages", review.vintages), ("segments", review.segments)):
        if frame is not None:
            table = metrics_table(f"{name}{suffix}", f"Metrics by {name[:-1]}", frame)
            parts.append(Section(name.capitalize(), [table], folded=True))
    if review.fairness is not None:
        screen = fairness_parts(review.fairness, result.settings.target_approval, suffix=suffix)
        parts.append(Section("Fairness screen", screen, folded=True))
    return Section(f"Tests of {score.column}", parts, folded=bool(suffix))
