"""Credit files at application. Three latent factors tie their fields together."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from obligor.base.arrays import Array, Floats
from obligor.simulation.layout import masked, month_number
from obligor.stats.odds import expit

# As in the real export, some fields exist only from a certain vintage on.
_INSTALMENT_FIELDS_FROM = month_number("2012-01")


@dataclass(frozen=True)
class Factors:
    """What a lender cannot see, each a standard normal: distress, wealth and experience."""

    distress: Floats
    wealth: Floats
    experience: Floats


def credit_files(random: Generator, factors: Factors, issued: Array) -> dict[str, Array]:
    """Draw the numeric bureau fields, with NaN for a blank."""
    fields = _accounts(random, factors)
    fields |= _balances(random, factors, fields)
    fields |= _arrears(random, factors, fields)
    fields |= _activity(random, factors)
    later = _instalment_fields(random, factors, fields)
    fields |= {name: masked(issued >= _INSTALMENT_FIELDS_FROM, later[name]) for name in later}
    quality = (
        -0.7 * factors.distress + 0.2 * factors.experience + random.normal(0, 0.6, len(issued))
    )
    fico = np.minimum(660 + 5 * np.floor(14 * np.logaddexp(0, 1.2 * quality - 0.5)), 845)
    fields |= {"fico_range_low": fico, "fico_range_high": fico + 4}
    return {name: np.asarray(values, float) for name, values in fields.items()}


def _count(random: Generator, typical: float, shift: Floats) -> Array:
    return random.poisson(typical * np.exp(shift))


def _amount(random: Generator, typical: float, shift: Floats, spread: float) -> Array:
    return np.round(typical * random.lognormal(shift, spread))


def _accounts(random: Generator, factors: Factors) -> dict[str, Array]:
    shift = 0.2 * factors.wealth + 0.2 * factors.experience
    cards, others = 1 + _count(random, 3.5, shift), _count(random, 3.2, shift)
    instalments, mortgages = _count(random, 2.6, shift), _count(random, 1.2, 2.5 * shift)
    active_cards = random.binomial(cards, 0.78)
    active = active_cards + random.binomial(others, 0.6)
    all_cards = cards + _count(random, 3, shift)
    all_revolving = all_cards + others + _count(random, 2.8, shift)
    all_instalments = instalments + _count(random, 5.5, shift)
    open_accounts = cards + others + instalments + (mortgages > 0)
    oldest = np.clip(_amount(random, 165, 0.4 * factors.experience, 0.2), 36, 600)
    return {
        "num_bc_sats": cards,
        "num_actv_bc_tl": active_cards,
        "num_actv_rev_tl": active,
        "num_rev_tl_bal_gt_0": random.binomial(active, 0.98),
        "num_op_rev_tl": cards + others,
        "num_bc_tl": all_cards,
        "num_rev_accts": all_revolving,
        "num_il_tl": all_instalments,
        "open_act_il": instalments,
        "mort_acc": mortgages,
        "open_acc": open_accounts,
        "num_sats": random.binomial(open_accounts, 0.99),
        "total_acc": all_revolving + all_instalments + mortgages,
        "mo_sin_old_rev_tl_op": oldest,
        "mo_sin_old_il_acct": masked(
            all_instalments > 0, np.round(oldest * random.uniform(0.3, 1.2, len(oldest)))
        ),
    }


def _balances(random: Generator, factors: Factors, accounts: dict[str, Array]) -> dict[str, Array]:
    count = len(factors.wealth)
    limit = np.round(_amount(random, 25_000, 0.5 * factors.wealth, 0.55) + 300, -2)
    used = 1.03 * expit(0.1 + 0.7 * factors.distress + random.normal(0, 0.9, count))
    revolving = np.round(limit * used)
    card_limit = np.round(limit * random.beta(5, 2, count), -2)
    card_used = np.clip(used + random.normal(0.05, 0.1, count), 0, 1.1)
    instalments = accounts["open_act_il"] * _amount(random, 9_000, 0.3 * factors.wealth, 0.7)
    instalment_limit = np.round(instalments / random.uniform(0.4, 1, count))
    mortgage = (accounts["mort_acc"] > 0) * _amount(random, 140_000, 0.4 * factors.wealth, 0.5)
    total, cards = revolving + instalments + mortgage, accounts["num_bc_sats"]
    has_card_data = random.random(count) > 0.012
    return {
        "revol_bal": revolving,
        "revol_util": masked(random.random(count) > 0.002, np.round(100 * used, 1)),
        "total_rev_hi_lim": limit,
        "total_bc_limit": card_limit,
        "bc_util": masked(has_card_data, np.round(100 * card_used, 1)),
        "bc_open_to_buy": masked(has_card_data, np.round(card_limit * (1 - card_used).clip(0))),
        "percent_bc_gt_75": masked(
            has_card_data,
            np.round(100 * random.binomial(cards, card_used.clip(0, 1) ** 2) / cards, 1),
        ),
        "total_bal_il": instalments,
        "total_il_high_credit_limit": instalment_limit,
        "total_bal_ex_mort": revolving + instalments,
        "tot_cur_bal": total,
        "avg_cur_bal": np.round(total / accounts["open_acc"]),
        "tot_hi_cred_lim": np.round(limit + instalment_limit + 1.15 * mortgage),
    }


def _arrears(random: Generator, factors: Factors, accounts: dict[str, Array]) -> dict[str, Array]:
    count, shift = len(factors.distress), 0.6 * factors.distress
    recent, older = _count(random, 0.26, shift), _count(random, 0.5, shift)
    ever, records = recent + older > 0, _count(random, 0.15, shift)
    since = np.where(recent > 0, random.integers(0, 24, count), random.integers(24, 84, count))
    serious, now = random.binomial(recent + older, 0.45), random.binomial(recent, 0.02)
    bankruptcies = random.binomial(records, 0.65)

    def months_since(shown: Array) -> Array:
        return masked(shown, since + random.geometric(0.3, count) - 1)

    return {
        "delinq_2yrs": recent,
        "mths_since_last_delinq": masked(ever, since),
        "mths_since_last_major_derog": months_since(serious > 0),
        "mths_since_recent_bc_dlq": months_since(ever & (random.random(count) < 0.5)),
        "mths_since_recent_revol_delinq": months_since(ever & (random.random(count) < 0.7)),
        "num_accts_ever_120_pd": serious,
        "num_tl_90g_dpd_24m": random.binomial(recent, 0.25),
        "acc_now_delinq": now,
        "num_tl_30dpd": random.binomial(now, 0.7),
        "num_tl_120dpd_2m": masked(random.random(count) > 0.04, random.binomial(now, 0.15)),
        "delinq_amnt": now * _amount(random, 400, shift, 1.2),
        "pct_tl_nvr_dlq": np.round(100 * (1 - (recent + older) / accounts["total_acc"]).clip(0), 1),
        "pub_rec": records,
        "pub_rec_bankruptcies": bankruptcies,
        "tax_liens": random.binomial(records - bankruptcies, 0.6),
        "mths_since_last_record": masked(records > 0, random.integers(6, 120, count)),
        "collections_12_mths_ex_med": _count(random, 0.015, shift),
        "chargeoff_within_12_mths": _count(random, 0.008, shift),
        "tot_coll_amt": _count(random, 0.14, shift) * _amount(random, 450, 0 * shift, 1.1),
    }


def _activity(random: Generator, factors: Factors) -> dict[str, Array]:
    count = len(factors.distress)
    demand = 0.2 * factors.distress + random.normal(0, 0.4, count)
    opened, inquiries = (_count(random, 4.2, demand), _count(random, 0.55, 1.5 * demand))
    newest = _amount(random, 6, -demand, 0.7)
    newest_revolving = newest + _amount(random, 3, -demand, 1)
    asked = np.where(inquiries > 0, random.integers(0, 6, count), random.integers(6, 25, count))
    return {
        "acc_open_past_24mths": opened,
        "num_tl_op_past_12m": random.binomial(opened, 0.47),
        "inq_last_6mths": inquiries,
        "mths_since_recent_inq": masked((inquiries > 0) | (random.random(count) > 0.18), asked),
        "mo_sin_rcnt_tl": newest,
        "mo_sin_rcnt_rev_tl_op": newest_revolving,
        "mths_since_recent_bc": newest_revolving + _amount(random, 4, -demand, 1.1),
    }


def _instalment_fields(
    random: Generator, factors: Factors, fields: dict[str, Array]
) -> dict[str, Array]:
    count, last_year = len(factors.distress), fields["num_tl_op_past_12m"]
    new_instalments = random.binomial(last_year, 0.35)
    year_before = fields["acc_open_past_24mths"] - last_year
    older_instalments = random.binomial(year_before, 0.35)
    balance, limit = fields["total_bal_il"], fields["total_il_high_credit_limit"]
    return {
        "open_act_il": fields["open_act_il"],
        "total_bal_il": balance,
        "open_acc_6m": random.binomial(last_year, 0.45),
        "open_il_12m": new_instalments,
        "open_il_24m": new_instalments + older_instalments,
        "open_rv_12m": last_year - new_instalments,
        "open_rv_24m": last_year - new_instalments + year_before - older_instalments,
        "mths_since_rcnt_il": fields["mo_sin_rcnt_tl"] + random.geometric(0.08, count),
        "il_util": masked(limit > 0, np.round(100 * balance / np.maximum(limit, 1))),
        "all_util": np.round(
            100 * fields["total_bal_ex_mort"] / (limit + fields["total_rev_hi_lim"])
        ),
        "max_bal_bc": np.round(fields["revol_bal"] * random.beta(3, 4, count)),
        "inq_fi": _count(random, 0.9, 0.2 * factors.distress),
        "inq_last_12m": fields["inq_last_6mths"] + _count(random, 1.3, 0.2 * factors.distress),
        "total_cu_tl": random.geometric(0.4, count) - 1,
    }
