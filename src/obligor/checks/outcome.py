"""Doubts about the outcome itself."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from obligor.checks.columns import as_numbers, mentions
from obligor.checks.findings import Finding, warning
from obligor.loans.book import LoanBook
from obligor.stats.discrimination import Ranking

# Peduzzi and others (1996) found estimates unreliable with fewer events than this per variable.
_DEFAULTS_PER_COLUMN = 10
_RISKIER_WHEN_HIGH = "int(erest)? rate|dti|debt to income|ltv"
_SAFER_WHEN_HIGH = "fico|(credit|bureau) score"
# Teaching sets are often balanced on purpose, so a rate near a half is no sign.
_LIKELY_INVERTED = 0.6
_MOST_ROWS = 20_000


def outcome_findings(loans: LoanBook, features: Mapping[str, pl.Series]) -> Iterator[Finding]:
    """Check the outcome's direction, how many defaults there are, and which loans are missing."""
    if loans.problem:
        yield Finding("cannot-train", "error", None, loans.problem)
    if evidence := _inversion(loans, features):
        yield warning("inverted-outcome", None, f"{evidence} Check that --bad names the defaults.")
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
        yield warning(
            "closed-only",
            None,
            "Only closed loans are used. In young vintages those are the early payoffs and early "
            "defaults, so the default rate and every probability are biased.",
        )


def _inversion(loans: LoanBook, features: Mapping[str, pl.Series]) -> str | None:
    """Ask the columns whose direction everyone knows, and failing that the default rate."""
    verdicts = {
        name: direction
        for name, column in features.items()
        if (direction := _agreement(name, column, loans))
    }
    if sum(verdicts.values()) < 0:
        name = min(verdicts, key=verdicts.__getitem__)
        return f"The loans marked as defaults look safer than the rest by {name!r}."
    rate = np.average(loans.defaulted, weights=loans.weights)
    if rate > _LIKELY_INVERTED and not verdicts:
        return f"{rate:.0%} of the loans are marked as defaults."
    return None


def _agreement(name: str, column: pl.Series, loans: LoanBook) -> int:
    """Return 1 if a well-known column clearly points the usual way, -1 if the other, else 0."""
    usual = mentions(name, _RISKIER_WHEN_HIGH) - mentions(name, _SAFER_WHEN_HIGH)
    if not usual or not column.dtype.is_numeric():
        return 0
    step = 1 + len(column) // _MOST_ROWS
    values, defaulted = as_numbers(column.gather_every(step)), loans.defaulted[::step]
    known = ~np.isnan(values)
    if not known.any():
        return 0
    auc = Ranking(defaulted[known], usual * values[known]).auc_estimate()
    return int(auc.low > 0.53) - int(auc.high < 0.47)
