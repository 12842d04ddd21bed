"""Fitting a model's loss parts on its training loans."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from obligor.base.arrays import Floats
from obligor.base.errors import InputError, listing
from obligor.base.settings import TrainingSettings
from obligor.loans.arrears import days_past_due, days_past_due_column
from obligor.loans.book import LoanBook
from obligor.loans.curves import Curves
from obligor.loans.moments import MOMENTS
from obligor.loans.panel.book import PanelBook
from obligor.loans.tape import Tape
from obligor.loans.timeline import month_numbers
from obligor.losses.columns import LossColumns, find_loss_columns, numbers
from obligor.losses.defaults import fit_exposure, months_unpaid, past_defaults
from obligor.losses.economy import Published, read_series
from obligor.losses.experience import fit_experience, month_of
from obligor.losses.forecast import Forecaster, OpenLoans
from obligor.losses.lgd import LossGivenDefault, fit_lgd
from obligor.losses.model import LossModel
from obligor.losses.panel import fit_panel_losses, panel_loss_columns
from obligor.losses.roll_rates import RollRates, fit_roll_rates
from obligor.stats.incidence import DEFAULT, OPEN
from obligor.stats.odds import logit
from obligor.stats.rates import weights_or_ones

# Where the tape cannot show it: the share of good loans that repay early, evenly over the term.
_REPAID_EARLY, _REPAID_PRIOR, _MAX_REPAID = 0.6, 20, 0.95
_MAX_STALE_MONTHS = 12


@dataclass(frozen=True)
class LossData:
    """What a training run knows of losses beyond the loans' histories."""

    columns: LossColumns
    economy: Sequence[Published]


def loss_data(loans: LoanBook, settings: TrainingSettings) -> LossData:
    """Find the columns and read the economy. Refuse what is wrong before any model is fitted."""
    if isinstance(loans, PanelBook):
        return LossData(panel_loss_columns(loans, settings), ())
    columns = find_loss_columns(loans, settings)
    if settings.loss is not None or (columns.loss and "lgd" not in settings.model_fields_set):
        # Reading the losses refuses those that cannot be set against an amount.
        bad = loans.take(np.flatnonzero(loans.histories.event == DEFAULT))
        past_defaults(bad, fit_exposure(loans, columns, settings), columns, settings)
    if settings.economy is None:
        return LossData(columns, ())
    if loans.curves is None:
        raise InputError(
            "--economy needs to know when each loan was made and when it defaulted. Name those "
            "columns with --date, and --end-date or --default-date."
        )
    economy, now = read_series(settings.economy, settings, "--economy"), month_of(loans)
    bad = loans.take(np.flatnonzero(loans.defaulted))
    assert bad.dates is not None
    first, last = np.nanquantile(month_numbers(bad.dates) + bad.histories.months, [0.05, 0.95])
    if short := [
        each.name
        for each in economy
        if (series := each.known_in(now)) is None
        or each.months[0] > first
        or series.end < last - _MAX_STALE_MONTHS
    ]:
        start, end = (np.datetime64(int(month), "M") for month in (first, last))
        raise InputError(
            f"{listing(short)} (--economy) must vary over at least two years, and cover the "
            f"tape's defaults from {start} to {end}. Give a longer series."
        )
    return LossData(columns, economy)


def fit_losses(
    loans: LoanBook,
    probability: Floats,
    features: Sequence[str],
    data: LossData,
    settings: TrainingSettings,
    today: LoanBook | None = None,
) -> LossModel:
    """Fit on loans with out-of-fold probabilities.

    If they are rewound, ``today`` holds the same loans as the tape shows them. Its losses are
    then used for the earlier defaults, and its balances show only which loans have balloons.
    """
    if isinstance(loans, PanelBook):
        return fit_panel_losses(loans, data.columns.loss, settings)
    given, curves, columns = settings.model_fields_set, loans.curves, data.columns
    exposure = fit_exposure(loans, columns, settings, today)
    columns = columns if today is None else replace(columns, balance=None)
    lgd = LossGivenDefault(mean=settings.lgd)
    if settings.loss is not None or "lgd" not in given:
        bad = (today or loans).take(np.flatnonzero(loans.histories.event == DEFAULT))
        defaults = past_defaults(bad, exposure, columns, settings)
        lgd = fit_lgd(defaults, features, settings.lgd, settings.seed)
    by_curve = curves is not None and curves.has_prepayment and exposure.scheduled
    losses = LossModel(
        exposure=exposure,
        lgd=lgd,
        horizon=loans.outcome.horizon,
        funding_cost=settings.funding_cost,
        prepayment=None if by_curve and "prepayment" not in given else settings.prepayment,
        currency=currency(loans.tape, loans.tape.terms.amount),
    )
    if curves is None or loans.dates is None or MOMENTS[settings.moment].mid_life:
        return losses
    economy = [series for each in data.economy if (series := each.known_in(month_of(loans)))]
    anchored = settings.anchor_rate is not None
    experience = fit_experience(loans, curves, logit(probability), economy, anchored=anchored)
    repaid = None if curves.has_prepayment else _repaid_shares(loans, curves, columns)
    losses = losses.model_copy(update={"experience": experience, "repaid": repaid})
    if today is not None:
        return losses
    return losses.model_copy(update={"roll_rates": _roll_rates(loans, probability, curves, losses)})


def currency(tape: Tape, amount: str | None) -> str:
    """Return the sign of the money in the column ``amount``, if it is known."""
    if amount is None:
        return ""
    unit = "$" if tape.roles.profile == "lendingclub" else tape.rules.columns[amount].unit
    return unit if len(unit) == 1 and unicodedata.category(unit) == "Sc" else ""


def on_schedule(loans: LoanBook, probability: Floats, losses: LossModel) -> OpenLoans:
    """Return the loans as if all were open, and had paid what was due."""
    assert loans.dates is not None
    terms, table, zeros = loans.tape.terms, loans.table, np.zeros(len(loans), np.int8)
    return OpenLoans(
        log_odds=logit(probability),
        opened=month_numbers(loans.dates).astype(np.int64),
        amount=np.nan_to_num(terms.amounts(table)),
        rate=terms.yearly_rates(table),
        term=loans.histories.term,
        balloon=losses.exposure.own_balloons(terms, table),
        lgd=losses.lgd.of(table),
        balance=np.full(len(loans), np.nan),
        days_past_due=np.zeros(len(loans)),
        defaulted=zeros > 0,
        stage=zeros,
    )


def _roll_rates(
    loans: LoanBook, probability: Floats, curves: Curves, losses: LossModel
) -> RollRates:
    rows, months = np.flatnonzero(loans.histories.event == OPEN), months_unpaid(loans) - 1
    if not (len(rows) and months):
        return RollRates()
    running = loans.take(rows)
    column = days_past_due_column(running.table.columns)
    days = days_past_due(running.table, loans.outcome.target, column)
    if not days.any():
        return RollRates()
    forecaster = replace(Forecaster.of(curves, losses, month_of(loans)), months=months)
    soon = forecaster.forecast(on_schedule(running, probability[rows], losses)).loans
    weights = weights_or_ones(running.sample_weights, len(rows))
    return fit_roll_rates(days, weights, weights @ soon["lifetime_probability"].to_numpy(), months)


def _repaid_shares(loans: LoanBook, curves: Curves, columns: LossColumns) -> tuple[float, ...]:
    """Measure prepayment without its dates, by how many loans of each age have gone."""
    past, tenths = loans.histories, np.linspace(0, 1, 11)
    elapsed = past.age / np.nan_to_num(past.term, nan=curves.last_age)
    gone = (past.event != OPEN) | (numbers(loans.table, columns.balance) == 0)
    rows = (past.event != DEFAULT) & (elapsed >= 0) & (elapsed < 1)
    if loans.outcome.good_so_far and columns.balance is None:
        # Repaid loans carry the same flag as open ones, and so count as open in a provision too.
        return tuple(0 * tenths)
    if gone[rows].all():
        rows[:] = False
    band = np.round(10 * elapsed[rows]).astype(np.int64)
    seen, count = np.bincount(band, gone[rows], 11), np.bincount(band, minlength=11)
    shares = (
        (seen + _REPAID_PRIOR * _REPAID_EARLY * tenths) / (count + _REPAID_PRIOR) * (tenths > 0)
    )
    return tuple(np.minimum(np.maximum.accumulate(shares), _MAX_REPAID).round(4).tolist())
