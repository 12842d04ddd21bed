"""A training run in a few sentences: how good, against what, and what was left out."""

import numpy as np

from obligor.base.errors import listing
from obligor.base.exhibits import Headline
from obligor.report.curves import out_of_time_verdict
from obligor.report.lending import lending_summary, lending_verdict
from obligor.training.result import Training
from obligor.training.split import BY_VINTAGE
from obligor.training.testing import Baseline

_COMMON_TERM, _HARDLY_WATCHED = 0.05, 0.1


def cautions(run: Training) -> list[str]:
    """List what a reader must know before any figure."""
    said = []
    if run.model.simulated:
        said.append("Simulated data: these loans are generated, and say nothing of real borrowers.")
    if run.loans.outcome.biased:
        said.append(
            "Biased: only closed loans were used, which over-represents early payoffs and early "
            "defaults. Do not read these probabilities as default rates."
        )
    elif run.loans.censored:
        said.append(f"The tape looks censored, so its rates may be biased. {run.loans.censored}")
    said += run.audit.cautions
    if run.model.refitted:
        said.append(
            "The saved model was fitted again on all loans, test loans included. The test figures "
            "are those of the model before that."
        )
    said += _unseen_terms(run)
    if run.test.metrics["auc_low"] <= 0.5:
        said.append("On the test loans, the champion cannot be told apart from chance.")
    return said


def headlines(run: Training) -> list[Headline]:
    """Return the figures at the top of the report."""
    test, baseline = run.test.metrics, run.test.baseline
    figures = [Headline("AUC on the test loans", f"{test['auc']:.3f}", _interval(run))]
    if baseline is not None:
        detail = f"the champion's lead: {baseline.gain.value:+.3f}"
        figures.append(
            Headline(f"The lender's {baseline.name}", f"{baseline.auc.value:.3f}", detail)
        )
    return [
        *figures,
        _level(run),
        Headline(
            "Leaks left out",
            f"{len(run.audit.leaks):,}",
            f"{len(run.model.columns):,} columns in the model",
        ),
    ]


def verdict(run: Training) -> list[str]:
    """Return the report's opening sentences."""
    test = run.test.metrics
    lines = [
        f"The champion is {run.champion}: {run.choice}. It was tested once, on "
        f"{run.split.description}: {test['loans']:,} {run.audit.unit}, of which "
        f"{test['defaults']:,} defaulted. It ranks a default above a good loan "
        f"{test['auc']:.0%} of the time (Gini {test['gini']:.3f}, KS {test['ks']:.3f}).",
        _against(run.test.baseline),
        _calibration(run),
        *_live_book(run),
        *lending_verdict(run.lending),
        _left_out(run),
        _scorecard_cost(run),
    ]
    return [line for line in lines if line]


def training_summary(run: Training) -> str:
    """Return a few lines for the terminal."""
    test, baseline, level = run.test.metrics, run.test.baseline, _level(run)
    lines = [
        *cautions(run),
        f"Champion: {run.champion}, trained on {len(run.split.train):,} {run.audit.unit} and "
        f"{len(run.model.columns):,} columns; {_left_out_counts(run)} left out.",
        f"Tested on {run.split.description} ({test['loans']:,} {run.audit.unit}).",
        f"AUC {test['auc']:.3f} ({_interval(run)})"
        + (f", against {baseline.auc.value:.3f} for {baseline.name}." if baseline else "."),
        f"{level.label}: {level.value}; {level.detail}.",
        *_live_book(run),
        *lending_summary(run.lending),
    ]
    return "\n".join(lines)


def _left_out_counts(run: Training) -> str:
    leaks, doubtful = len(run.audit.leaks), len(run.audit.doubtful)
    counts = f"{leaks:,} leak{'s' * (leaks != 1)}"
    return counts + f" and {doubtful:,} doubtful column{'s' * (doubtful != 1)}" * bool(doubtful)


def _level(run: Training) -> Headline:
    test = run.test.metrics
    if run.split.test.is_live:
        expected = f"{test['expected_defaults']:,.0f}"
        return Headline("Defaults expected by now", expected, f"seen: {test['defaults']:,}")
    observed = f"observed: {test['observed_rate']:.1%}"
    return Headline("Default rate predicted", f"{test['predicted_rate']:.1%}", observed)


def _live_book(run: Training) -> list[str]:
    """Say how open loans were treated, and what a live book's figures rest on."""
    lines, curves, months = list(run.loans.notes), run.curves, run.model.outcome.months
    if run.loans.is_live and curves is not None:
        span = f"within {months} months" if months else "over their whole life"
        lines.append(
            f"The test loans' default rate {span} is forecast at "
            f"{run.test.metrics['mean_probability']:.1%}. {curves.extrapolated_share(months):.0%} "
            "of that rests on ages that the tape has hardly seen."
        )
    if run.loans.outcome.life:
        lines.append(f"Default means that {run.loans.outcome.description}. --term would extend it.")
    if run.split.kind == BY_VINTAGE:
        lines.append(out_of_time_verdict(run.rewound))
    return lines


def _unseen_terms(run: Training) -> list[str]:
    """Name the terms of the book that the test loans lack, or have hardly watched."""
    book, test = run.loans.histories.term, run.split.test.histories.term
    terms, counts = np.unique(book[~np.isnan(book)], return_counts=True)
    common = terms[counts >= _COMMON_TERM * len(book)]
    said = []
    for term in common:
        own = test == term
        if not own.any():
            said.append(
                f"No test loan has a term of {term:g} months, so the test does not speak for those."
            )
        elif (maturity := run.split.test.maturity[own].mean()) < _HARDLY_WATCHED:
            said.append(
                f"The {term:g}-month test loans have lived through only "
                f"{maturity:.1%} of their risk, so the test says little of them."
            )
    return said


def _interval(run: Training) -> str:
    return f"95% interval {run.test.metrics['auc_low']:.3f} to {run.test.metrics['auc_high']:.3f}"


def _against(baseline: Baseline | None) -> str | None:
    if baseline is None:
        return None
    gain = baseline.gain
    finding = (
        "beats" if gain.low > 0 else "trails" if gain.high < 0 else "cannot be told apart from"
    )
    return (
        f"It {finding} the lender's own {baseline.name} on the same loans: a difference in AUC "
        f"of {gain.value:+.3f} (95% interval {gain.low:+.3f} to {gain.high:+.3f})."
    )


def _calibration(run: Training) -> str:
    test, (low, high) = run.test.metrics, run.test.observed_interval
    if run.settings.anchor_rate:
        finding = f"It is anchored to a long-run rate of {run.settings.anchor_rate:.1%}"
    elif low <= test["predicted_so_far"] <= high:
        finding = "The gap is within chance"
    else:
        side = "low" if test["predicted_so_far"] < low else "high"
        finding = f"That is more than chance: its probabilities run {side} on these loans"
    return (
        f"It predicted that {test['predicted_so_far']:.1%} of the test loans would default"
        f"{' by now' if run.split.test.is_live else ''}, and "
        f"{test['observed_so_far']:.1%} did. {finding}."
    )


def _left_out(run: Training) -> str:
    leaks, others = run.audit.leaks, len(run.audit.excluded) - len(run.audit.leaks)
    why = f"{'doubtful, ' if run.audit.doubtful else ''}empty, ids or protected"
    rest = f"{others:,} more are left out for other reasons, such as being {why}."
    if not leaks:
        return f"The audit left out no column as a leak; {rest.replace(' more', '')}"
    return (
        f"{len(leaks):,} columns are left out because they were written after the lending "
        f"decision or give the outcome away ({listing(leaks, 3)}); {rest}"
    )


def _scorecard_cost(run: Training) -> str | None:
    cost = run.scorecard_cost
    if cost is None or run.champion == "scorecard":
        return None
    return (
        f"A points scorecard in its place would {'cost' if cost >= 0 else 'gain'} "
        f"{abs(cost):.3f} of AUC on the training folds."
    )
