"""The loan book: each loan's inputs, what has happened to it, and the target as a view of that."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.loans.curves import Curves, fit_curves
from obligor.loans.events import Histories
from obligor.loans.outcome import Outcome
from obligor.loans.tape import Tape
from obligor.reading.ages import model_inputs
from obligor.stats.odds import scale_odds
from obligor.stats.rates import weights_or_ones


@dataclass(frozen=True)
class LoanBook:
    """The loans that a model may learn from or be tested on.

    Attributes
    ----------
    table, histories, dates, sample_weights
        For each loan: its typed row, its event and timing, its decision date and its weight.
    curves
        Default and prepayment by age and term, if the tape dates its defaults.
    rows_read, set_aside
        Rows read are the loans used plus those set aside, which are counted by reason.
    as_of
        The extract's date.
    open_statuses
        The loans that count although they are open, by status.
    vintages
        ``vintage``, ``loans``, ``open_share``, how many were ``used``, and their ``default_rate``.
    vintage_curves
        ``vintage``, ``month`` and ``cumulative_default_rate``, if default dates are known.
    notes
        What a user should know of how open loans were treated.
    censored
        Evidence that open loans were removed before the tape was handed over.
    problem
        Why these loans cannot train a model.
    """

    tape: Tape
    table: pl.DataFrame
    histories: Histories
    dates: Array | None
    sample_weights: Floats | None
    outcome: Outcome
    set_aside: dict[str, int]
    as_of: datetime.date | None
    vintages: pl.DataFrame
    vintage_curves: pl.DataFrame | None = None
    curves: Curves | None = None
    open_statuses: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    censored: str | None = None
    problem: str | None = None

    def __len__(self) -> int:
        return self.table.height

    @property
    def rows_read(self) -> int:
        return self.tape.rows_read

    @property
    def ended(self) -> Array:
        """Marks the loans that have closed."""
        return ~self.histories.unresolved

    @property
    def is_live(self) -> bool:
        """Whether some loans have been watched for only part of the outcome's time."""
        return self.outcome.window == "live"

    @property
    def clusters(self) -> Array | None:
        """Numbers the rows whose outcomes are not independent, as one loan's periods are not."""
        return None

    def independent_rows(self) -> Array:
        """Return rows whose outcomes are independent, for the tests that assume so."""
        return np.arange(len(self))

    @cached_property
    def defaulted(self) -> Array:
        """1 for a loan that has defaulted so far, within the outcome's time."""
        return self.histories.defaulted_within(self.outcome.months).astype(np.int8)

    @cached_property
    def maturity(self) -> Floats:
        """Each loan's odds of default in the time that it was watched, over its odds in all."""
        if not self.is_live or self.curves is None:
            return np.ones(len(self))
        watched = np.minimum(self.histories.watched, self.outcome.months or np.inf)
        return self.curves.odds_ratio(self.histories.term, watched)

    @cached_property
    def weights(self) -> Floats | None:
        """The weights under which ``defaulted`` stands for the whole outcome.

        A default counts in full, and any other loan by its maturity. That divides the odds seen
        so far by the maturity, so any classifier or weighted rate estimates the final figure.
        """
        if not self.is_live:
            return self.sample_weights
        own = weights_or_ones(self.sample_weights, len(self))
        return own * np.where(self.defaulted, 1.0, self.maturity)

    def expected_so_far(self, probability: Floats) -> Floats:
        """Return the chance that each loan has defaulted by now, given its chance in all."""
        return scale_odds(probability, self.maturity)

    def inputs(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return ``columns`` as model inputs, with dates as ages."""
        return model_inputs(self.table, self.tape.rules, columns)

    def dataset(self, columns: Sequence[str], groups: Array | None = None) -> Dataset:
        """Return the view that a model of the outcome learns from."""
        inputs, clusters = self.inputs(columns), self.clusters
        return Dataset(inputs, self.defaulted, self.weights, groups, self.dates, clusters=clusters)

    def take(self, positions: Array) -> "LoanBook":
        """Return some of the loans. What describes the whole tape stays as it is."""
        rows = np.arange(len(self))[positions]
        return replace(
            self,
            table=self.table[rows],
            histories=self.histories.take(rows),
            dates=None if self.dates is None else self.dates[rows],
            sample_weights=None if self.sample_weights is None else self.sample_weights[rows],
        )

    def with_own_curves(self) -> "LoanBook":
        """Return the book with curves that are fitted on its own loans and no others."""
        if self.curves is None or not np.isfinite(self.histories.months[self.defaulted > 0]).any():
            return self
        weights = weights_or_ones(self.sample_weights, len(self))
        return replace(self, curves=fit_curves(self.histories, weights, self.outcome.months))

    def rewound(self, months: int) -> "LoanBook":
        """Return every loan as an extract made ``months`` earlier would have shown it.

        Loans that had not yet been made have a negative age.
        """
        as_of = self.as_of and (np.datetime64(self.as_of, "M") - months + 1).astype("M8[D]") - 1
        return replace(
            self,
            histories=self.histories.rewound(months),
            outcome=self.outcome.model_copy(update={"window": "live"}),
            as_of=as_of and as_of.item(),
        )
