"""The report's words and exhibits on the cut-off and what it earns."""

from typing import Any

import polars as pl

from obligor.base.exhibits import Chart, Check, Headline, Section, Status, Table
from obligor.base.settings.lending import LendingSettings
from obligor.lending.strategies import (
    BY_PROFIT,
    EVERYONE,
    MODEL,
    RANDOM,
    Strategies,
)
from obligor.report.basis import Basis
from obligor.report.formats import money
from obligor.report.groups import group_table
from obligor.report.losses import exposure_sentence, lgd_sentence
from obligor.validation.review import LendingReview

_TITLE = "Cut-off and profit"
# A cut-off that approves more than this says little about ranking, so a tighter one is quoted.
_NEARLY_ALL, _TIGHTER = 0.9, 0.8
_FEW = 0.5
_OUTCOMES = ("approval_rate", "default_rate", "return", "profit", "gain")
_SWAPS = ("loans", "default_rate", "lent", "return", "profit")


def cutoff_headline(review: LendingReview) -> list[Headline]:
    """Return the cut-off's figure for the top of the report, if there is a cut-off."""
    if review.strategies is None:
        return []
    approved = review.strategies.outcomes.filter(_is(MODEL))["approval_rate"].item()
    value = "None" if review.policy.cutoff == 1 else f"{review.policy.cutoff:.1%}"
    return [Headline("Cut-off", value, f"approves {approved:.1%}")]


def profit_checks(review: LendingReview) -> list[Check]:
    """Say what the cut-off approves and earns on the test loans, and what that rests on."""
    if review.strategies is None:
        return []
    return [_cutoff_check(review, review.strategies), _profit_check(review, review.strategies)]


def _cutoff_check(review: LendingReview, strategies: Strategies) -> Check:
    rows = strategies.outcomes
    model, everyone = (rows.row(named=True, by_predicate=_is(name)) for name in (MODEL, EVERYONE))
    text = "The cut-off declines none of the test loans."
    if model["default_rate"] is None:
        text = "The cut-off declines all the test loans."
    elif model["loans"] < everyone["loans"]:
        text = (
            f"Loans approved below a probability of {review.policy.cutoff:.1%} default at "
            f"{model['default_rate']:.1%}, against {everyone['default_rate']:.1%} for all"
            f"{' (projected, mostly from seasoned loans)' * review.basis.live}."
        )
    text = f"{text} {review.policy.cutoff_note}".strip()
    if review.policy.cutoff_assumptions and model["approval_rate"] < _FEW:
        text += (
            " On those assumptions most of the loans that were booked would lose money. Before "
            "using the decisions, check them and the rate's unit, or give --target-approval."
        )
    return Check("Cut-off", "watch" if review.policy.cutoff_assumptions else "note", text)


def _profit_check(review: LendingReview, strategies: Strategies) -> Check:
    basis, sign = review.basis, review.basis.currency
    if not basis.known:
        return Check("Profit", "not run", _no_money(review))
    best = strategies.best_baseline()
    status: Status = "pass" if best["gain_low"] > 0 else "fail" if best["gain_high"] < 0 else "note"
    text = (
        f"Against {_named(best, review)}, the best rule that does without it, the model "
        f"{_gain(best, sign)}"
    )
    if not basis.realised and basis.assumptions:
        text += ", assuming " + " and ".join(
            each.partition(" (--")[0] for each in basis.assumptions
        )
    if strategies.outcomes["approval_rate"][0] > _NEARLY_ALL:
        best = strategies.best_baseline(_TIGHTER)
        status = "watch" if best["gain_high"] < 0 and status != "fail" else status
        text += (
            f". At {_TIGHTER:.0%} approved, it {_gain(best, sign)} against {_named(best, review)}"
        )
    by_profit = strategies.outcomes.filter(_is(BY_PROFIT), pl.col("gain_high") < 0)
    if by_profit.height:
        more = money(-by_profit["gain"][0], sign)
        text += f". Approving by the model's expected profit would earn {more} more"
    return Check("Profit", status, f"{text}.")


def _earnings(review: LendingReview, strategies: Strategies) -> str:
    model, sign = strategies.outcomes.row(0, named=True), review.basis.currency
    source = "realised cash flows" if review.basis.realised else "the loans' terms"
    return (
        f"The approved loans earn {money(model['profit'], sign)} (95% interval "
        f"{_span(model, 'profit', sign)}) on {money(model['lent'], sign)} lent, by {source}."
    )


def _is(strategy: str) -> pl.Expr:
    return pl.col("strategy") == strategy


def _named(row: dict[str, Any], review: LendingReview) -> str:
    names = {RANDOM: "approving as many at random", EVERYONE: "approving everyone"}
    return names.get(row["strategy"], f"approving as many by {review.basis.lender_grade}")


def _gain(row: dict[str, Any], sign: str) -> str:
    if max(abs(row["gain_low"]), abs(row["gain_high"])) < 0.005:
        return "neither gains nor loses"
    verb = "gains" if row["gain"] >= 0 else "loses"
    doubt = ", so within chance" if row["gain_low"] <= 0 <= row["gain_high"] else ""
    return f"{verb} {money(abs(row['gain']), sign)} ({_span(row, 'gain', sign, '+')}{doubt})"


def _span(row: dict[str, Any], name: str, sign: str, plus: str = "") -> str:
    return " to ".join(money(row[f"{name}_{end}"], sign, plus) for end in ("low", "high"))


def profit_section(review: LendingReview, basis: Basis) -> Section:
    """Show the cut-off beside its alternatives, and the trade-off at every approval rate."""
    strategies = review.strategies
    if strategies is None:
        text = (
            "These loans are already lent, so no cut-off was chosen. To flag the riskiest, set "
            "--cutoff or --target-approval."
        )
        return Section(_TITLE, [text], folded=True)
    note = _no_money(review)
    if review.basis.known:
        note = f"{_earnings(review, strategies)} The model's gain is its profit less that row's."
        if not review.basis.missing:
            note += " Expected profit approves each loan whose rate is above its break-even rate."
        if not review.basis.realised and review.basis.assumptions:
            note += f" Money assumes {' and '.join(review.basis.assumptions)}."
    if strategies.swaps is not None:
        note += " Loans that tie in the lender's last approved grade are each approved in part."
    outcomes = group_table("strategies", "On the test loans", strategies.outcomes, note, _OUTCOMES)
    return Section(
        _TITLE,
        [
            f"{_how_chosen(review.settings, review.policy.cutoff)} {review.policy.cutoff_note} "
            "These results cover booked loans only: they say nothing of the applicants whom the "
            "lender declined.",
            basis.table(outcomes),
            *map(basis.chart, _curves(strategies)),
            Section(
                "Assumptions, swaps and every approval rate", _detail(review, basis), folded=True
            ),
        ],
    )


def _no_money(review: LendingReview) -> str:
    options = {
        "amount": "amounts (--amount)",
        "rate": "interest rates (--rate, --assumed-rate)",
        "term": "terms (--term, --assumed-term)",
    }
    basis = review.basis
    lacking = "; ".join(options[name] for name in basis.missing if name not in basis.columns)
    return f"No money is shown, since the tape lacks: {lacking}."


def _how_chosen(settings: LendingSettings, cutoff: float | None) -> str:
    rule = "approves every loan" if cutoff == 1 else f"approves probabilities below {cutoff:.2%}"
    if settings.cutoff is not None:
        return f"The cut-off was supplied. It {rule}."
    aim = "for the greatest profit"
    if settings.target_approval is not None:
        aim = f"to approve {settings.target_approval:.1%}"
    elif settings.target_default_rate is not None:
        aim = f"for a default rate of {settings.target_default_rate:.2%}"
    return f"The cut-off was chosen on the training folds {aim}. It {rule}."


def _curves(strategies: Strategies) -> list[Chart]:
    marks = {"cut-off": strategies.outcomes["approval_rate"][0]}
    return [
        Chart(
            f"approval_{measure}",
            title,
            "line",
            strategies.trade_off,
            x="approval_rate",
            y=measure,
            series="strategy",
            low=f"{measure}_low",
            high=f"{measure}_high",
            marks=marks,
            formats={"approval_rate": ".0%", "default_rate": ".0%", "profit": ",.0f"},
        )
        for measure, title in (
            ("profit", "Profit against approval rate"),
            ("default_rate", "Default rate of the approved loans"),
        )
        if strategies.trade_off[measure].count()
    ]


def _detail(review: LendingReview, basis: Basis) -> list[str | Table]:
    assert review.strategies is not None
    parts: list[str | Table] = [_basis(review)]
    if review.strategies.swaps is not None:
        title = "Loans that the model and the lender's grade swap"
        parts.append(
            basis.table(group_table("swaps", title, review.strategies.swaps, shown=_SWAPS))
        )
    trade_off = review.strategies.trade_off
    table = group_table("trade_off", "Every approval rate", trade_off, shown=_OUTCOMES)
    return [*parts, basis.table(table)]


def _basis(review: LendingReview) -> str:
    basis, settings = review.basis, review.settings
    columns = basis.columns
    losses = review.policy.losses
    assert losses is not None
    loss = f"{exposure_sentence(losses)} {lgd_sentence(losses)}"
    funding = f"funding costs {settings.funding_cost:.1%} a year (--funding-cost)"
    if basis.realised:
        return (
            f"A loan's profit is {columns['received']} less {columns['amount']}, undiscounted and "
            f"before servicing costs; {funding}. The rest serves only for expected losses and "
            f"profits, and for any loan still open. {loss}"
        )
    if not basis.known:
        return f"{_no_money(review)} The rest serves for expected losses. {loss}"
    prepayment = "follows the prepayment curve"
    if losses.prepayment is not None:
        prepayment = f"costs {losses.prepayment:.0%} of a good loan's interest (--prepayment)"
    why = (
        "Too many loans are still open for their cash flows to be final"
        if "received" in columns
        else "The tape has no cash flows (--received)"
    )
    amount = columns["amount"]
    rate = columns.get("rate") or f"{settings.assumed_rate:.1%} (--assumed-rate)"
    term = columns.get("term") or f"{settings.assumed_term} months (--assumed-term)"
    horizon = f" Only the first {basis.horizon} months count." if basis.horizon else ""
    return (
        f"{why}, so each loan is taken to lend {amount} at {rate} over {term}, in level monthly "
        f"instalments until it stops paying. {loss} Early repayment {prepayment}, and {funding}."
        f"{horizon}"
    )
