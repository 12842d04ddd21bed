"""Default and prepayment curves: how a loan's one probability is spread over its life.

A loan's odds of default by some age are its odds under the model times a ratio that depends only
on that age and its term. In log-odds the curve is therefore one more term of the sum.
"""

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.record import Record
from obligor.loans.events import Histories
from obligor.loans.outcome import Outcome
from obligor.stats.incidence import cumulative_incidence
from obligor.stats.odds import expit, logit

# The share of defaults that may rest on ages that the tape has hardly seen.
MAX_EXTRAPOLATED = 2 / 3
# Ages at which no default has been seen still have some risk.
_MIN_RATIO = 1e-4
# With more distinct terms than this, those within a quarter of each other share a curve.
_MAX_TERMS, _TERM_STEP = 12, 1.25
_DIGITS = 8


class TermCurve(Record):
    """The curves of one term. Each tuple is by age in months, from 0, and is flat past its end.

    Attributes
    ----------
    term : float or None
        In months. None on a tape that gives no term.
    seen : int
        The last age that enough of these loans have reached. Later ones are extrapolated.
    default, prepaid : tuple
        The share of an average vintage that has defaulted, and that has repaid before its term.
    odds_ratio : tuple
        A loan's odds of default by that age, over its odds under the model.
    length_ratio : float
        The odds of default over those of the commonest term, if both had the same monthly hazard.
    """

    term: float | None
    loans: int
    seen: int
    default: tuple[float, ...]
    prepaid: tuple[float, ...] | None
    odds_ratio: tuple[float, ...]
    length_ratio: float


class Curves(Record):
    """A curve for each term, shortest first. Methods take arrays with one value for each loan."""

    by_term: tuple[TermCurve, ...]

    @property
    def last_age(self) -> int:
        """The age past which no curve changes."""
        return len(self.by_term[0].default) - 1

    @property
    def last_seen(self) -> int:
        """The last age that enough loans of any term have reached."""
        return max(curve.seen for curve in self.by_term)

    @property
    def has_prepayment(self) -> bool:
        return self.by_term[0].prepaid is not None

    @property
    def term_edges(self) -> Floats:
        """The terms from which the second and later curves apply: the nearest in proportion."""
        return _edges(np.array([curve.term for curve in self.by_term], float))

    @property
    def commonest(self) -> int:
        """The position of the curve that a loan with no term takes."""
        return int(np.argmax([curve.loans for curve in self.by_term]))

    def positions(self, term: Floats) -> Array:
        """Return the position of each loan's curve."""
        nearest = np.searchsorted(self.term_edges, term, side="right")
        return np.where(np.isnan(term), self.commonest, nearest)

    def odds_ratio(self, term: Floats, months: Floats | float) -> Floats:
        """Return the odds of default by an age, over the odds under the model."""
        return self._at(self._odds_ratios, term, months)

    def default_within(self, log_odds: Floats, term: Floats, months: Floats | float) -> Floats:
        """Return the probability of default by an age, for loans with the model's ``log_odds``."""
        return expit(log_odds + np.log(self.odds_ratio(term, months)))

    def prepaid_within(self, log_odds: Floats, term: Floats, months: Floats | float) -> Floats:
        """Return the probability of repaying early by an age. It is 0 without payoff dates."""
        never_defaults = 1 - self.default_within(log_odds, term, self.last_age)
        return never_defaults * self._at(self._prepaid_shares, term, months)

    def extrapolated_share(self, horizon: int | None = None) -> float:
        """Return the share of the book's defaults, ever or within a horizon, at unseen ages."""
        end = min(horizon or self.last_age, self.last_age)
        total = sum(curve.loans * curve.default[end] for curve in self.by_term)
        seen = sum(curve.loans * curve.default[min(curve.seen, end)] for curve in self.by_term)
        return 1 - seen / total if total else 1.0

    def reaches(self, months: int, outcome: Outcome) -> bool:
        """Tell whether enough has been seen to give the probability of default by that age."""
        if outcome.months is None or months <= max(outcome.months, self.last_seen):
            return True
        has_term = self.by_term[0].term is not None
        return has_term and self.extrapolated_share(months) <= MAX_EXTRAPOLATED

    def matched_to(self, log_odds: Floats, term: Floats, horizon: int | None) -> "Curves":
        """Return the curves under which these loans together default at each term's pace.

        Risky loans default sooner, so the more a model spreads its loans, the lower the ratios.
        """
        positions, trials = self.positions(term), np.linspace(np.log(_MIN_RATIO), 8, 173)
        end = min(horizon or self.last_age, self.last_age)
        matched = []
        for position, curve in enumerate(self.by_term):
            own = log_odds[positions == position]
            typical = np.quantile(own if len(own) else log_odds, np.arange(0.005, 1, 0.01))
            rate = np.log(expit(typical + trials[:, None]).mean(axis=1))
            pace = np.maximum(curve.default, 1e-12) / max(curve.default[end], 1e-12)
            ratio = np.interp(np.log(pace) + np.interp(0, trials, rate), rate, trials)
            matched.append(curve.model_copy(update={"odds_ratio": _rounded(np.exp(ratio))}))
        return Curves(by_term=tuple(matched))

    def table(self) -> pl.DataFrame:
        """Return the curves in long form: ``term``, ``month``, the shares, and ``extrapolated``."""
        ages = np.arange(self.last_age + 1)
        return pl.concat(
            pl.DataFrame({"month": ages}).select(
                pl.lit(curve.term, pl.Float64).alias("term"),
                "month",
                default=np.array(curve.default),
                prepaid=pl.lit(None, pl.Float64)
                if curve.prepaid is None
                else np.array(curve.prepaid),
                odds_ratio=np.array(curve.odds_ratio),
                extrapolated=ages > curve.seen,
            )
            for curve in self.by_term
        )

    @property
    def _odds_ratios(self) -> Floats:
        return np.array([curve.odds_ratio for curve in self.by_term])

    @property
    def _prepaid_shares(self) -> Floats:
        """Of the loans that never default, the share that has prepaid."""
        prepaid = [curve.prepaid or np.zeros(len(curve.default)) for curve in self.by_term]
        never = [[max(1 - curve.default[-1], 1e-12)] for curve in self.by_term]
        return np.minimum(np.array(prepaid) / never, 1)

    def _at(self, table: Floats, term: Floats, months: Floats | float) -> Floats:
        rows, age = self.positions(term), np.clip(months, 0, self.last_age)
        below = np.minimum(age, self.last_age - 1).astype(np.int64)
        part = age - below
        return (1 - part) * table[rows, below] + part * table[rows, below + 1]


def fit_curves(loans: Histories, weights: Floats, horizon: int | None) -> Curves:
    """Fit the curves for a model of default ever, or within ``horizon``."""
    terms, positions = _term_groups(loans.term)
    found = cumulative_incidence(
        loans.event, loans.months, loans.age, positions, terms, weights, loans.payoffs_dated
    )
    last = found.default.shape[1] - 1
    end = min(horizon or last, last)
    ratios = np.exp(logit(found.default) - logit(found.default[:, [end]]))
    counts, length = np.bincount(positions), logit(found.unlevelled[:, end])
    curves = tuple(
        TermCurve(
            term=None if np.isnan(term) else term,
            loans=counts[row],
            seen=found.seen[row],
            default=_rounded(found.default[row]),
            prepaid=None if found.prepaid is None else _rounded(found.prepaid[row]),
            odds_ratio=_rounded(np.maximum(ratios[row], _MIN_RATIO)),
            length_ratio=round(np.exp(length[row] - length[counts.argmax()]), _DIGITS),
        )
        for row, term in enumerate(terms)
    )
    return Curves(by_term=curves)


def _term_groups(term: Floats) -> tuple[Floats, Array]:
    """Return the terms that get a curve, and each loan's position among them."""
    months = np.maximum(np.round(term), 1)
    distinct, counts = np.unique(months[~np.isnan(months)], return_counts=True)
    if not len(distinct):
        return np.array([np.nan]), np.zeros(len(term), np.int64)
    if len(distinct) > _MAX_TERMS:
        band = np.floor(np.log(distinct) / np.log(_TERM_STEP))
        commonest = [np.argmax(counts * (band == each)) for each in np.unique(band)]
        distinct, counts = distinct[commonest], counts[commonest]
    nearest = np.searchsorted(_edges(distinct), months, side="right")
    return distinct, np.where(np.isnan(months), counts.argmax(), nearest)


def _edges(terms: Floats) -> Floats:
    return np.sqrt(terms[1:] * terms[:-1])


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(np.round(values, _DIGITS).tolist())
