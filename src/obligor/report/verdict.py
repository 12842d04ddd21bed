"""The training report's first screen: the verdict, five figures, and a line for each check."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from obligor.base.errors import listing
from obligor.base.exhibits import Check, Headline, Status
from obligor.monitoring.action import slope_sentence
from obligor.report.audit import audit_checks, tape_cautions
from obligor.report.backtests import backtest_check, backtest_headline, set_aside_sentence
from obligor.report.basis import oldest_age
from obligor.report.curves import NO_TERM, lacks_term, out_of_time_check
from obligor.report.formats import counted
from obligor.report.lending import lending_checks
from obligor.report.losses import loss_checks
from obligor.report.profit import cutoff_headline
from obligor.stats.discrimination import Estimate
from obligor.training.result import Training
from obligor.training.split import BY_VINTAGE

_COMMON_TERM, _MIN_MATURITY = 0.05, 0.1
# Beyond these, a forecast's extrapolated share and a loss of AUC to another model are to watch.
_MAX_EXTRAPOLATED, _MAX_AUC_LOSS = 0.25, 0.01


def cautions(run: Training) -> list[str]:
    """List what a reader must know before any figure."""
    lines = []
    if run.model.simulated:
        lines.append(
            "Simulated data: these loans are generated, and say nothing of real borrowers."
        )
    if run.loans.outcome.biased:
        lines.append(
            "Biased: only closed loans were used, which over-represents early payoffs and early "
            "defaults. Do not read these probabilities as default rates."
        )
    elif run.loans.censored:
        lines.append(f"The tape looks censored, so its rates may be biased. {run.loans.censored}")
    lines += tape_cautions(run.audit)
    if run.model.refitted:
        lines.append(
            "The saved model was fitted again on all loans, test loans included. The test figures "
            "are those of the model before that."
        )
    return lines


def champion_sentence(run: Training) -> str:
    """Say what was trained, and on what it was tested."""
    test = run.test.metrics
    return (
        f"Champion: {run.champion}, trained on {len(run.split.train):,} {run.audit.unit} and "
        f"{counted(len(run.model.columns), 'column')}. Tested on {run.split.description} "
        f"({test['loans']:,} {run.audit.unit}, {test['defaults']:,} defaults)."
    )


def headlines(run: Training) -> list[Headline]:
    """Return the figures at the top of the report."""
    test, baseline = run.test.metrics, run.test.baseline
    interval = f"{test['auc_low']:.3f} to {test['auc_high']:.3f} at 95%"
    figures = [Headline("AUC on the test loans", f"{test['auc']:.3f}", interval)]
    if baseline is not None:
        label = f"The lender's {baseline.name}"
        figures.append(Headline(label, f"{baseline.auc.value:.3f}", "AUC on the same loans"))
    elif rival := _best_other_model(run):
        name, lead = rival
        figures.append(Headline(f"Against {name}", f"{lead:+.3f}", "AUC on the training folds"))
    if run.split.test.is_live:
        expected = f"{test['expected_defaults']:,.0f}"
        figures.append(
            Headline("Defaults so far", f"{test['defaults']:,}", f"{expected} expected by now")
        )
    else:
        observed = f"observed: {test['observed_rate']:.1%}"
        figures.append(
            Headline("Default rate predicted", f"{test['predicted_rate']:.1%}", observed)
        )
    return [*figures, backtest_headline(run.lending.backtests), *cutoff_headline(run.lending)]


def checks(run: Training) -> list[Check]:
    """Return all that could change the verdict, a line for each subject."""
    return [
        _ranking(run),
        _calibration(run),
        *([out_of_time_check(run.rewound)] if run.split.kind == BY_VINTAGE else []),
        *_forecast(run),
        *loss_checks(run.model.policy.losses, run.loss_backtest),
        *audit_checks(run.audit),
        *_directions(run),
        *lending_checks(run.lending),
        *_loans(run),
    ]


def _best_other_model(run: Training) -> tuple[str, float] | None:
    """Return its name, and the champion's lead over it in AUC on the folds."""
    aucs = dict(run.comparison.table["model", "auc"].rows())
    own = aucs.pop(run.champion)
    return next(((name, own - auc) for name, auc in aucs.items()), None)


def _against(gain: Estimate) -> tuple[Status, str]:
    """Judge a gain in AUC over the lender's grade."""
    if gain.high < 0:
        return "fail", "trails"
    return ("watch", "cannot be told apart from") if gain.low <= 0 else ("pass", "beats")


def _ranking(run: Training) -> Check:
    if run.test.metrics["auc_low"] <= 0.5:
        text = "On the test loans, the champion cannot be told apart from chance."
        return Check("Ranking", "fail", text)
    status: Status = "pass"
    lines = [] if run.test.baseline else ["It is clearly better than chance."]
    if (baseline := run.test.baseline) is not None:
        gain = baseline.gain
        status, finding = _against(gain)
        lines.append(
            f"It {finding} the lender's {baseline.name}: AUC {gain.value:+.3f} (95% interval "
            f"{gain.low:+.3f} to {gain.high:+.3f})."
        )
        if run.rewound is not None and (later := run.rewound.test.baseline) is not None:
            lines.append(
                f"That is on loans of the same vintages. Out of time it {_against(later.gain)[1]} "
                f"it: {run.rewound.test.metrics['auc']:.3f} against {later.auc.value:.3f}."
            )
            status = "watch" if status == "pass" and later.gain.low <= 0 else status
    folds = run.comparison.table.row(named=True, by_predicate=pl.col("model") == run.champion)
    if run.test.metrics["auc_high"] < folds["auc_low"]:
        lines.append(f"Its AUC has clearly fallen from {folds['auc']:.3f} on the training folds.")
        status = "watch" if status == "pass" else status
    if (rival := _best_other_model(run)) is None:
        return Check("Ranking", status, " ".join([*lines, "No other model was compared."]))
    name, lead = rival
    if lead < 0:
        lines.append(f"On the training folds it gives up {-lead:.3f} of AUC to {name}.")
        status = "watch" if status == "pass" and -lead > _MAX_AUC_LOSS else status
    elif run.scorecard_cost:
        lines.append(f"A points scorecard would give up {run.scorecard_cost:.3f} of AUC.")
    else:
        lines.append(f"On the training folds it leads {name} by {lead:.3f} of AUC.")
    if errors := run.comparison.errors:
        lines.append(f"Could not be fitted: {listing(errors)}.")
    return Check("Ranking", status, " ".join(lines))


def _calibration(run: Training) -> Check:
    test, (low, high) = run.test.metrics, run.test.observed_interval
    if run.settings.anchor_rate:
        finding = f"it is anchored to a long-run rate of {run.settings.anchor_rate:.1%}"
    elif low <= test["predicted_so_far"] <= high:
        finding = "the gap is within chance"
    else:
        finding = f"its probabilities run {'low' if test['predicted_so_far'] < low else 'high'}"
    by_now = " by now" * run.split.test.is_live
    opening = (
        f"Overall it predicted {test['predicted_so_far']:.1%}{by_now}, and "
        f"{test['observed_so_far']:.1%} defaulted: {finding}."
    )
    backtests = run.lending.backtests
    if "slope" in (*backtests.failed, *backtests.watched):
        opening += f" {slope_sentence(backtests)}"
    return backtest_check("Calibration", backtests, opening)


def _forecast(run: Training) -> Iterator[Check]:
    """Say what a live book's figures rest on, and which terms the test cannot speak for."""
    curves, months, test = run.curves, run.model.outcome.months, run.test.metrics
    unseen = list(_unseen_terms(run))
    if not run.loans.is_live or curves is None:
        yield from [Check("Terms", "watch", " ".join(unseen))] if unseen else []
        return
    share = curves.extrapolated_share(months)
    span = (
        f"{f'within {months} months' if months else 'in their life'}; {share:.0%} of that rests "
        "on ages that the tape has hardly seen."
    )
    if no_term := lacks_term(run):
        span = (
            f"within {oldest_age(run.model)} months, the oldest age that the tape speaks for. "
            f"{NO_TERM}"
        )
    text = (
        f"{test['mean_probability']:.1%} of all the test loans are forecast to default {span} "
        "Rates at the cut-off and by band describe mostly the seasoned loans, whose forecast is "
        f"{test['predicted_rate']:.1%}."
    )
    status: Status = "watch" if unseen or no_term or share > _MAX_EXTRAPOLATED else "note"
    yield Check("Forecast", status, " ".join([text, *unseen]))


def _unseen_terms(run: Training) -> Iterator[str]:
    """Name the terms of the book that the test loans lack, or that have had little time."""
    book, test = run.loans.histories.term, run.split.test.histories.term
    terms, counts = np.unique(book[~np.isnan(book)], return_counts=True)
    for term in terms[counts >= _COMMON_TERM * len(book)]:
        own = test == term
        if not own.any():
            yield f"No test loan has a term of {term:g} months, so the test says nothing of those."
        elif (maturity := run.split.test.maturity[own].mean()) < _MIN_MATURITY:
            yield (
                f"The {term:g}-month test loans have lived through only {maturity:.1%} of their "
                "risk, so the test says little of them."
            )


def _directions(run: Training) -> Iterator[Check]:
    review = run.directions
    if not review.held or review.unconstrained:
        text = "Effects are not held to their expected directions: more arrears may lower risk."
        yield Check("Directions", "watch", text)
    elif review.cost is not None and review.cost.value > _MAX_AUC_LOSS:
        text = f"Holding effects to their directions costs {review.cost.value:.3f} of AUC."
        yield Check("Directions", "watch", text)


def _loans(run: Training) -> Iterator[Check]:
    """Say which loans were counted, and how."""
    loans, on_test_tape = run.loans, run.split.test.set_aside
    lines = [*loans.notes, set_aside_sentence(loans.set_aside, run.audit.unit)]
    if loans.outcome.life:
        lines.append(f"Default means that {loans.outcome.description}. --term would extend it.")
    if run.settings.test is not None and on_test_tape:
        lines.append(f"On the test tape: {set_aside_sentence(on_test_tape, run.audit.unit)}")
    if any(lines):
        mostly_unused = len(loans) < sum(loans.set_aside.values()) and not run.settings.where
        yield Check("Loans", "watch" if mostly_unused else "note", " ".join(filter(None, lines)))
