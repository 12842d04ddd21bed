"""The validation report."""

import polars as pl

from obligor.base.exhibits import Chart, Document, Headline, Section, Table
from obligor.monitoring.outside_model import ScoreReview, Validation
from obligor.report.backtests import (
    backtest_exhibits,
    backtest_sentence,
    calibration_chart,
    set_aside_sentence,
)
from obligor.report.drift import drift_parts, drift_sentences
from obligor.report.fairness import fairness_parts, fairness_sentence
from obligor.report.groups import group_table
from obligor.validation.backtests import WATCH_BELOW, auc_columns

_MOST_HEADLINES, _MOST_PAIRS = 3, 3


def validation_verdict(result: Validation) -> list[str]:
    """Return the findings in a few lines."""
    lines = [_score_sentence(name, review) for name, review in result.scores.items()]
    lines += map(_pair_sentence, result.comparisons.head(_MOST_PAIRS).iter_rows(named=True))
    if result.drift is not None:
        own = result.drift.columns.filter(pl.col("column").is_in(list(result.scores)))
        states = (
            f"{name} {psi:.2f} ({status})"
            for name, psi, status in own["column", "psi", "status"].rows()
        )
        lines.append(f"PSI from the reference tape: {', '.join(states)}.")
        lines += drift_sentences(result.drift, "shared columns")
    for name, review in result.scores.items():
        if review.fairness is not None and (flagged := fairness_sentence(review.fairness)):
            lines.append(f"{name}: {flagged}")
    return lines


def validation_cautions(result: Validation) -> list[str]:
    """Return what a reader must know before trusting the figures."""
    loans = result.loans
    cautions = ["These loans are simulated."] if loans.tape.simulated else []
    if loans.outcome.biased:
        cautions.append("Only closed loans were counted, so the results are biased.")
    if loans.censored:
        cautions.append(f"{loans.censored} Default rates may be biased.")
    return cautions + [
        f"{name} ranks backwards if higher is {review.score.higher_is}. Check --higher-is."
        for name, review in result.scores.items()
        if review.backtests.auc.high < 0.5
    ]


def _score_sentence(name: str, review: ScoreReview) -> str:
    auc = auc_columns(review.backtests.auc)
    text = (
        f"{name}: AUC {auc['auc']:.3f} (95% interval {auc['auc_low']:.3f} to {auc['auc_high']:.3f})"
    )
    if review.initial_auc is not None:
        text += f", against {review.initial_auc:.3f} on the reference tape"
    rates = review.backtests.rates
    if "predicted" in rates:
        text += f"; {rates['observed']:.1%} defaulted against {rates['predicted']:.1%} predicted"
    if review.backtests.tests["p_value"].count():
        return f"{text}; {backtest_sentence(review.backtests)}"
    return f"{text}. Calibration was not tested: it needs probabilities."


def _pair_sentence(pair: dict) -> str:
    first, second = pair["score"], pair["against"]
    if pair["auc_gain"] < 0:
        first, second = second, first
    figures = f"(AUC {abs(pair['auc_gain']):+.3f}, adjusted p {pair['adjusted_p']:.2g})"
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
        for name, review in list(result.scores.items())[:_MOST_HEADLINES]
    ]
    counted = Headline("Loans", f"{len(loans):,}", f"{loans.defaulted.sum():,} defaulted")
    return Document(
        title=f"Validation: {loans.tape.name}",
        subtitle=f"Default means that {loans.outcome.description}. "
        f"{set_aside_sentence(loans.set_aside)}".strip(),
        sections=sections,
        verdict=validation_verdict(result),
        headlines=[counted, *headlines],
        cautions=validation_cautions(result),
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
        formats=dict.fromkeys(("auc_gain", "low", "high"), "+.4f")
        | dict.fromkeys(("p_value", "adjusted_p"), ".4f"),
    )
    return Section("The scores side by side", [Table("scores", "Ranking", scores), pairs])


def _score_section(review: ScoreReview, suffix: str, result: Validation) -> Section:
    score = review.score
    event = "default" if score.higher_is == "riskier" else "repaying"
    kinds = {"probability": f"probabilities of {event}", "points": "points", "grade": "grades"}
    text = f"Read as {kinds[score.kind]} (--score-kind), where higher is {score.higher_is}."
    if score.order:
        text += f" The grades run from {score.order[0]}, the lowest, to {score.order[-1]}."
    parts: list[str | Table | Chart | Section] = [
        text,
        calibration_chart(review.backtests, suffix),
        *backtest_exhibits(review.backtests, suffix),
    ]
    for name, frame in (("vintages", review.vintages), ("segments", review.segments)):
        if frame is not None:
            table = group_table(f"{name}{suffix}", f"Every metric, by {name[:-1]}", frame)
            parts.append(Section(name.capitalize(), [table], folded=True))
    if review.fairness is not None:
        screen = fairness_parts(review.fairness, result.settings.target_approval, suffix=suffix)
        parts.append(Section("Fairness screen", screen, folded=True))
    return Section(f"Tests of {score.column}", parts, folded=bool(suffix))
