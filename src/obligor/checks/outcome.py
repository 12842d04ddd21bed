"""Doubts about the outcome itself."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from obligor.base.errors import listing
from obligor.base.settings.audit import AuditSettings
from obligor.checks.columns import as_numbers, auc_alone, sampled
from obligor.checks.findings import Finding, warning
from obligor.loans.book import LoanBook
from obligor.loans.vocabulary import consists_of, mentions, names_role, status_meaning

# Peduzzi and others (1996) found estimates unreliable with fewer events than this per variable.
_DEFAULTS_PER_COLUMN = 10
_RISKIER_WHEN_HIGH = ("debt_ratio", "ltv", "utilisation", "arrears", "inquiries", "bankruptcies")
_SAFER_WHEN_HIGH = ("bureau_score", "income")
# Few lenders lose this share of their loans, and a rate this near a half was probably chosen.
_MAX_USUAL_RATE, _BALANCED_WITHIN = 0.6, 0.02


def outcome_findings(
    loans: LoanBook, features: Mapping[str, pl.Series], settings: AuditSettings
) -> Iterator[Finding]:
    """Check the outcome's direction, its rate and count, and which loans are missing."""
    if loans.problem:
        yield Finding("cannot-train", "error", None, loans.problem)
    rate = float(np.average(loans.defaulted, weights=loans.weights))
    yield from _inversion(loans, features, rate, declared=bool(settings.bad or settings.good))
    if abs(rate - 0.5) <= _BALANCED_WITHIN:
        yield warning(
            "sampled",
            None,
            f"{rate:.0%} of the loans are defaults, so the tape looks sampled to 50:50. Its "
            "probabilities are then too high for the whole book, unless --weight names the "
            "sampling weights or --anchor-rate gives the book's default rate.",
        )
    defaults = int(loans.defaulted.sum())
    if defaults < _DEFAULTS_PER_COLUMN * len(features):
        yield warning(
            "few-defaults",
            None,
            f"There are {defaults:,} defaults for {len(features):,} columns. With fewer than "
            f"{_DEFAULTS_PER_COLUMN} to a column, a model may fit noise.",
        )
    if loans.censored:
        yield warning("censored", None, loans.censored)
    if loans.outcome.biased:
        cause = "the tape does not date its defaults (--end-date) and too few vintages have closed"
        if settings.closed_only:
            cause = "--closed-only was given"
        elif loans.dates is None:
            cause = "open loans cannot count without a decision date (--date)"
        yield warning(
            "closed-only",
            None,
            f"Only closed loans are used, because {cause}. In young vintages those are the early "
            "payoffs and early defaults, so the default rate and every probability are biased.",
        )


def _inversion(
    loans: LoanBook, features: Mapping[str, pl.Series], rate: float, *, declared: bool
) -> Iterator[Finding]:
    """Weigh the default rate, and the columns whose direction is known. An error stops training."""
    votes = {name: _direction_vote(name, column, loans) for name, column in features.items()}
    against, balance = [name for name in votes if votes[name] < 0], sum(votes.values())
    if balance < 0:
        evidence = (
            f"The loans marked as defaults look safer than the rest by {listing(against, 3)}."
        )
    elif rate > _MAX_USUAL_RATE and balance == 0:
        evidence = f"{rate:.0%} of the loans are marked as defaults."
    else:
        return
    outcome = loans.outcome
    worded = any(status_meaning(value) == "default" for value in outcome.bad)
    # One column alone may be a score that rises with risk.
    if declared or worded or not outcome.bad or (balance == -1 and rate < 0.5 - _BALANCED_WITHIN):
        yield warning("inverted-outcome", None, f"{evidence} Check that --bad names the defaults.")
        return
    bad, good = (" ".join(values) for values in (outcome.bad, outcome.good))
    remedy = f"Give --bad {good} if that means default, or --bad {bad} to confirm it."
    problem = f"The outcome {outcome.target!r} looks inverted, with {bad} read as default."
    yield Finding("inverted-outcome", "error", None, f"{problem} {evidence} {remedy}")


def _direction_vote(name: str, column: pl.Series, loans: LoanBook) -> int:
    """Return 1 if a well-known column clearly points the usual way, -1 if the other, else 0."""
    riskier = mentions(name, *_RISKIER_WHEN_HIGH) or names_role(name, "rate")
    usual = riskier - mentions(name, *_SAFER_WHEN_HIGH)
    # "Months since arrears", "never late" and "share of income" point the other way.
    reversed_words = mentions(name, "not", "months", "years", "price") or consists_of(
        name, "percent income"
    )
    if reversed_words and not mentions(name, "digits"):
        return 0
    if not usual or not column.dtype.is_numeric():
        return 0
    values = as_numbers(sampled(column))
    if np.isnan(values).all():
        return 0
    auc = auc_alone(usual * values, sampled(pl.Series(loans.defaulted)).to_numpy())
    return int(auc.low > 0.53) - int(auc.high < 0.47)
