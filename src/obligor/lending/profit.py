"""What each loan earned or lost: from its cash flows, or else from its terms."""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Floats
from obligor.base.errors import InputError
from obligor.base.settings.lending import ProfitSettings
from obligor.loans.book import LoanBook
from obligor.losses.columns import numbers
from obligor.losses.exposure import Exposure
from obligor.losses.lgd import LossGivenDefault
from obligor.losses.model import LossModel
from obligor.losses.pricing import Pricing
from obligor.reading.columns import find_column

# Cash flows are used when they are final for at least this share of the loans.
_MIN_ENDED = 0.95

# An ordinary consumer loan. It may choose a cut-off, but gives no figure in money.
_FALLBACK_RATE, _FALLBACK_TERM = 0.15, 36


@dataclass(frozen=True)
class Money:
    """Each loan's amount and profit, and how they were found.

    Attributes
    ----------
    if_repaid, if_defaulted
        The profit in each case, from the loan's terms and the settings.
    profit
        The cash received less the amount when ``realised``, and otherwise one of those two.
    missing
        Those of amount, rate and term that neither the tape nor the user gave.
    assumptions
        In words, what ``if_repaid`` and ``if_defaulted`` rest on without being told.
    """

    amount: Floats
    profit: Floats
    if_repaid: Floats
    if_defaulted: Floats
    realised: bool
    columns: dict[str, str]
    missing: tuple[str, ...]
    assumptions: tuple[str, ...]

    @property
    def known(self) -> bool:
        """Whether the profit may be shown as money."""
        return self.realised or not self.missing

    def expected(self, probability: Floats) -> Floats:
        """Return the profit to expect, which is zero at the break-even probability."""
        return (1 - probability) * self.if_repaid + probability * self.if_defaulted


def money_columns(loans: LoanBook, settings: ProfitSettings) -> dict[str, str]:
    """Return the tape's columns for ``amount``, ``rate``, ``term`` and ``received``, if known."""
    table, named = loans.table, loans.tape.terms.columns | {"received": loans.tape.roles.received}
    if settings.received is not None:
        named["received"] = find_column(settings.received, table.columns, "--received")
    # A test tape may lack a column that the training tape had.
    found = {
        role: name
        for role, name in named.items()
        if name in table.columns and table[name].dtype.is_numeric() and table[name].count()
    }
    if settings.received is not None and "received" not in found:
        raise InputError(
            f"The column {named['received']!r} holds no numbers. Give --received one that does."
        )
    if "amount" not in found and settings.received is not None:
        raise InputError("Profit is cash received less the amount lent. Give --amount as well.")
    return found


def loan_money(loans: LoanBook, settings: ProfitSettings, losses: LossModel | None = None) -> Money:
    """Work out each loan's profit, by the fitted ``losses`` or else by the settings alone.

    Without a column of amounts, every loan lends one unit.
    """
    columns = money_columns(loans, settings)
    terms, table = loans.tape.terms, loans.table
    lent, received = terms.amounts(table), np.abs(numbers(table, columns.get("received")))
    amount = _filled(lent, 1.0)
    rates, months = terms.yearly_rates(table), terms.months(table)
    missing = [] if "amount" in columns else ["amount"]
    if "rate" not in columns and settings.assumed_rate is None:
        missing.append("rate")
    if "term" not in columns and settings.assumed_term is None:
        missing.append("term")
    term = _filled(months, settings.assumed_term or _FALLBACK_TERM)
    usual_rate = _fallback_rate(term) if settings.assumed_rate is None else settings.assumed_rate
    rate = _filled(rates, usual_rate)
    losses = losses or assumed_losses(loans, settings)
    schedules = loans.curves, term, losses.exposure.balloons(terms, table)
    flows = Pricing(losses, *schedules).flows(rate)
    margin = rate - settings.funding_cost
    if_repaid = amount * margin * flows.years_if_repaid
    if_defaulted = amount * (margin * flows.years_if_defaulted - losses.lgd.of(table) * flows.owed)
    bad = loans.defaulted == 1
    profit = np.where(bad, if_defaulted, if_repaid)
    cash = received - lent
    final = loans.ended & ~np.isnan(cash)
    realised = bool(np.average(final, weights=loans.sample_weights) >= _MIN_ENDED)
    if realised:
        whole = Pricing(losses.model_copy(update={"horizon": None}), *schedules).flows(rate)
        years = np.where(bad, whole.years_if_defaulted, whole.years_if_repaid)
        profit = np.where(final, cash - amount * settings.funding_cost * years, profit)
    assumptions = _assumptions(missing, usual_rate, losses, settings)
    return Money(
        amount, profit, if_repaid, if_defaulted, realised, columns, tuple(missing), assumptions
    )


def assumed_losses(loans: LoanBook, settings: ProfitSettings) -> LossModel:
    """Return the losses that the settings alone give."""
    return LossModel(
        exposure=Exposure(scheduled=False, share=settings.balance_at_default, assumed=True),
        lgd=LossGivenDefault(mean=settings.lgd),
        horizon=loans.outcome.horizon,
        prepayment=settings.prepayment,
    )


def _fallback_rate(terms: Floats) -> float:
    """Return a yearly rate. Loans of under a year earn in all what an ordinary loan does."""
    months = float(np.median(terms))
    if months >= 12:
        return _FALLBACK_RATE
    # With level instalments, a unit lent is out for about (term + 1) / 2 months.
    return _FALLBACK_RATE * (_FALLBACK_TERM + 1) / min(months + 1, 2 * months)


def _assumptions(
    missing: list[str], rate: float, losses: LossModel, settings: ProfitSettings
) -> tuple[str, ...]:
    said = {
        "rate": f"interest of {rate:.0%} a year (--rate)",
        "term": f"a term of {_FALLBACK_TERM} months (--term)",
    }
    found = [said[name] for name in missing if name in said]
    given = settings.model_fields_set
    if losses.lgd.source is None and "lgd" not in given:
        found.append(f"a loss given default of {settings.lgd:.0%} (--lgd)")
    if losses.exposure.assumed and "balance_at_default" not in given:
        found.append(f"a balance at default of {losses.exposure.share:.0%} (--balance-at-default)")
    return tuple(found)


def _filled(values: Floats, assumed: float) -> Floats:
    """Fill blanks with the column's median, or with ``assumed`` when it has no values at all."""
    blank = np.isnan(values)
    if not blank.any():
        return values
    return np.where(blank, assumed if blank.all() else np.median(values[~blank]), values)
