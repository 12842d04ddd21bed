"""Losses on a panel: what its defaults lost, and what its open loans have still to lose."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.base.settings import TrainingSettings
from obligor.loans.panel.book import PanelBook
from obligor.loans.panel.definition import Panel
from obligor.loans.vocabulary import likely_column
from obligor.losses.columns import LossColumns, numbers
from obligor.losses.defaults import MAX_SHARE
from obligor.losses.exposure import Exposure
from obligor.losses.forecast import STAGE_2_DAYS, YEAR, Forecast, Scenario
from obligor.losses.hazards import discount_factors
from obligor.losses.lgd import LossGivenDefault, lgd_of
from obligor.losses.model import LossModel
from obligor.reading.columns import find_column

_MIN_DEFAULTS, _MAX_YEARS, _MAX_PERIODS, _CELLS = 10, 30, 360, 500_000


def balance_column(columns: Iterable[str]) -> str | None:
    """Return the column of today's balances. A panel may end its name with ``time`` or the like."""
    stems = {name.lower().removesuffix("_time").removesuffix("_eom"): name for name in columns}
    return stems.get(likely_column("balance", stems) or "")


def panel_loss_columns(loans: PanelBook, settings: TrainingSettings) -> LossColumns:
    """Find the column of losses. Today's balance is an input like any other, and is not named."""
    if settings.economy is not None:
        raise InputError("--economy is not for a panel, whose rows can hold the series as columns.")
    table = loans.defaults.after
    numeric = [name for name, kind in table.schema.items() if kind.is_numeric()]
    if settings.loss is None:
        return LossColumns(likely_column("loss", numeric), None)
    loss = find_column(settings.loss, table.columns, "--loss")
    if loss not in numeric or not table[loss].count():
        raise InputError(
            f"The column {loss!r} holds no numbers for the loans that defaulted. "
            "Give --loss one that does."
        )
    return LossColumns(loss, None)


def fit_panel_losses(loans: PanelBook, column: str | None, settings: TrainingSettings) -> LossModel:
    """Measure the share of its balance that a default loses. One that cures loses nothing."""
    exposure = Exposure(scheduled=False, share=1, assumed=False)
    assumed = LossModel(exposure=exposure, lgd=LossGivenDefault(mean=settings.lgd))
    if column is None or (settings.loss is None and "lgd" in settings.model_fields_set):
        return assumed
    past = loans.defaults
    balance = np.abs(numbers(past.before, balance_column(past.before.columns)))
    loss = np.abs(numbers(past.after, column))
    top, unit = np.quantile(np.nan_to_num(loss[loss > 0]), 0.95) if (loss > 0).any() else 0, "money"
    if top <= MAX_SHARE or (top <= 100 * MAX_SHARE and not np.any(balance < top)):
        share = loss / (1 if top <= MAX_SHARE else 100)
        unit = "a share of exposure" if top <= MAX_SHARE else "a percentage of exposure"
        balance = np.ones(len(loss)) if np.isnan(balance).all() else balance
    else:
        share = loss / np.where(balance > 0, balance, np.nan)
    # A default that is still being worked out has not shown its loss.
    share = np.where(past.cured, np.nan_to_num(share), np.where(past.pending, np.nan, share))
    known = np.isfinite(share) & (balance > 0) & np.isin(past.loan, loans.loan)
    if np.sum(known & (share > 0)) < _MIN_DEFAULTS:
        return assumed
    share, weights = share[known], balance[known]
    lgd = lgd_of(Dataset(pl.DataFrame(), share, weights))
    error = np.linalg.norm(weights * (share - lgd.mean)) / weights.sum()
    source = f"{column!r}, read as {unit}" + ", with no loss on a cure" * bool(past.cured.any())
    lgd = lgd.model_copy(update={"source": source, "standard_error": float(error)})
    return LossModel(exposure=exposure, lgd=lgd)


@dataclass(frozen=True)
class PanelLoans:
    """One value for each loan on the books.

    Attributes
    ----------
    probability, first_probability
        Of default within the model's horizon: today, and on the loan's first row.
    paydown
        The principal that it repays in a period at present.
    stage
        The lender's own, or 0.
    """

    probability: Floats
    first_probability: Floats
    balance: Floats
    paydown: Floats
    rate: Floats
    days_past_due: Floats
    defaulted: Array
    stage: Array


@dataclass(frozen=True)
class PanelForecaster:
    """A panel model's view of the periods ahead, from each loan's present risk."""

    panel: Panel
    losses: LossModel
    now: int
    staged: bool
    discounted: bool
    stage_ratio: float
    shows_arrears: bool
    scenarios: tuple[Scenario, ...] = ()

    @property
    def periods_in_year(self) -> int:
        """The periods that stage 1 provides for. If they are only numbered, that is the horizon."""
        assert self.panel.timing is not None
        months = self.panel.calendar.months
        return self.panel.timing.horizon if months is None else max(round(YEAR / months), 1)

    def forecast(self, loans: PanelLoans) -> Forecast:
        """Return the losses of the loans, which keep their order."""
        ahead = np.arange(min(_MAX_YEARS * self.periods_in_year, _MAX_PERIODS) + 1)
        by_period, variance, parts, lgd = np.zeros(len(ahead)), 0.0, [], self.losses.lgd
        positions = np.arange(len(loans.balance))
        for rows in np.array_split(positions, 1 + len(positions) * len(ahead) // _CELLS):
            own = PanelLoans(**{name: values[rows] for name, values in vars(loans).items()})
            stage, chance, owed = self._paths(own, ahead)
            loss = chance * owed * lgd.mean
            provided = loss.copy()
            if self.discounted:
                provided[:, 1:] *= discount_factors(self._period_rates(own), len(ahead) - 1)
            if self.staged:
                provided[stage == 1, self.periods_in_year + 1 :] = 0
            lifetime = loss.sum(axis=1)
            by_period += loss.sum(axis=0)
            variance += (
                np.sum(chance * owed**2) * (lgd.mean**2 + lgd.spread**2) - lifetime @ lifetime
            )
            columns = {
                "stage": stage.astype(np.int8),
                "exposure": own.balance,
                "lgd": np.full(len(rows), lgd.mean),
                "lifetime_loss": lifetime,
                "provision": provided.sum(axis=1),
                "probability_12m": chance[:, : self.periods_in_year + 1].sum(axis=1),
                "lifetime_probability": chance.sum(axis=1),
                "rate": own.rate,
                "days_past_due": own.days_past_due,
                "paydown": own.paydown,
            }
            parts.append(pl.DataFrame(columns))
        return Forecast(pl.concat(parts), by_period, float(variance))

    def curves_table(self) -> pl.DataFrame:
        """Return the ratio of each period's odds of default to the horizon's, by arrears."""
        assert self.panel.timing is not None
        return self.panel.timing.table(_MAX_PERIODS)

    def _period_rates(self, loans: PanelLoans) -> Floats:
        return np.nan_to_num(loans.rate) * (self.panel.calendar.months or 0) / YEAR

    def _paths(self, loans: PanelLoans, ahead: Array) -> tuple[Array, Floats, Floats]:
        """Return the stages, and by period ahead the chance of default and the exposure then."""
        impaired = loans.defaulted | (loans.stage == 3)
        risen = (loans.days_past_due >= STAGE_2_DAYS) | (
            loans.probability > self.stage_ratio * loans.first_probability
        )
        stage = np.where(loans.stage > 0, loans.stage, np.select([impaired, risen], [3, 2], 1))
        within = self.panel.default_within(loans.probability, loans.days_past_due, ahead[:, None]).T
        within[:, 0], within[impaired] = 0, 1
        # With a level payment the principal repaid grows at the loan's rate. A defaulter's last
        # payment is some months before its default.
        months = self.panel.calendar.months
        missed = round(self.losses.exposure.missed / months) if months else 1
        rate = np.maximum(self._period_rates(loans), 1e-9)[:, None]
        repaid = np.expm1(np.log1p(rate) * np.maximum(ahead - missed, 0)) / rate
        owed = np.maximum(loans.balance[:, None] - loans.paydown[:, None] * repaid, 0)
        return stage, np.diff(within, prepend=0) * (owed > 0), owed
