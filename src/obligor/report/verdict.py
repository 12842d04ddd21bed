"""A training run in a few sentences: how good, against what, and what was left out."""

from obligor.base.errors import listing
from obligor.base.exhibits import Headline
from obligor.report.lending import lending_verdict
from obligor.training.result import Training
from obligor.training.testing import Baseline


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
        Headline(
            "Default rate predicted",
            f"{test['predicted_rate']:.1%}",
            f"observed: {test['observed_rate']:.1%}",
        ),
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
        f"{run.split.description}: {test['loans']:,} loans, of which {test['defaults']:,} "
        f"defaulted. It ranks a default above a good loan {test['auc']:.0%} of the time "
        f"(Gini {test['gini']:.3f}, KS {test['ks']:.3f}).",
        _against(run.test.baseline),
        _calibration(run),
        *lending_verdict(run.lending),
        _left_out(run),
        _scorecard_cost(run),
    ]
    return [line for line in lines if line]


def training_summary(run: Training) -> str:
    """Return a few lines for the terminal."""
    test, baseline = run.test.metrics, run.test.baseline
    lines = [
        *cautions(run),
        f"Champion: {run.champion}, trained on {len(run.split.train):,} loans and "
        f"{len(run.model.columns):,} columns; {_left_out_counts(run)} left out.",
        f"Tested on {run.split.description} ({test['loans']:,} loans).",
        f"AUC {test['auc']:.3f} ({_interval(run)})"
        + (f", against {baseline.auc.value:.3f} for {baseline.name}." if baseline else "."),
        f"Default rate: {test['predicted_rate']:.1%} predicted, "
        f"{test['observed_rate']:.1%} observed.",
    ]
    return "\n".join(lines)


def _left_out_counts(run: Training) -> str:
    leaks, doubtful = len(run.audit.leaks), len(run.audit.doubtful)
    counts = f"{leaks:,} leak{'s' * (leaks != 1)}"
    return counts + f" and {doubtful:,} doubtful column{'s' * (doubtful != 1)}" * bool(doubtful)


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
    elif low <= test["predicted_rate"] <= high:
        finding = "The gap is within chance"
    else:
        side = "low" if test["predicted_rate"] < low else "high"
        finding = f"That is more than chance: its probabilities run {side} on these loans"
    return (
        f"It predicted that {test['predicted_rate']:.1%} of the test loans would default, and "
        f"{test['observed_rate']:.1%} did. {finding}."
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
