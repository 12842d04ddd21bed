"""Credit files at application. Three hidden traits tie their fields together."""

from dataclasses import dataclass

import numpy as np

from obligor.base.arrays import Array, Floats
from obligor.simulation.layout import month_number, only
from obligor.stats.odds import expit

# As in the real export, some fields exist only from a certain vintage on.
_INSTALMENT_FIELDS_FROM = month_number("2012-01")


@dataclass(frozen=True)
class Traits:
    """What a lender cannot see, each a standard normal: money trouble, means and experience."""

    strain: Floats
    means: Floats
    experience: Floats


def credit_files(random: np.random.Generator, traits: Traits, issued: Array) -> dict[str, Array]:
    """Draw the numeric bureau fields, with NaN for a blank."""
    fields = _accounts(random, traits)
    fields |= _balances(random, traits, fields)
    fields |= _arrears(random, traits, fields)
    fields |= _activity(random, traits)
    later = _instalment_fields(random, traits, fields)
    fields |= {name: only(issued >= _INSTALMENT_FIELDS_FROM, later[name]) for name in later}
    lead = -0.7 * traits.strain + 0.2 * traits.experience + random.normal(0, 0.6, len(issued))
    fico = np.minimum(660 + 5 * np.floor(14 * np.logaddexp(0, 1.2 * lead - 0.5)), 845)
    fields |= {"fico_range_low": fico, "fico_range_high": fico + 4}
    return {name: np.asarray(values, float) for name, values in fields.items()}


def _count(random: np.random.Generator, typical: float, lean: Floats) -> Array:
    return random.poisson(typical * np.exp(lean))


def _amount(random: np.random.Generator, typical: float, lean: Floats, spread: float) -> Array:
    return np.round(typical * random.lognormal(lean, spread))


def _accounts(random: np.random.Generator, traits: Traits) -> dict[str, Array]:
    lean = 0.2 * traits.means + 0.2 * traits.experience
    cards, others = 1 + _count(random, 3.5, lean), _count(random, 3.2, lean)
    instalments, mortgages = _count(random, 2.6, lean), _count(random, 1.2, 2.5 * lean)
    active_cards = random.binomial(cards, 0.78)
    active = active_cards + random.binomial(others, 0.6)
    all_cards = cards + _count(random, 3, lean)
    all_revolving = all_cards + others + _count(random, 2.8, lean)
    all_instalments = instalments + _count(random, 5.5, lean)
    open_accounts = cards + others + instalments + (mortgages > 0)
    oldest = np.clip(_amount(random, 165, 0.4 * traits.experience, 0.2), 36, 600)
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
        "mo_sin_old_il_acct": only(
            all_instalments > 0, np.round(oldest * random.uniform(0.3, 1.2, len(oldest)))
        ),
    }


def _balances(
    random: np.random.Generator, traits: Traits, accounts: dict[str, Array]
) -> dict[str, Array]:
    count = len(traits.means)
    limit = np.round(_amount(random, 25_000, 0.5 * traits.means, 0.55) + 300, -2)
    used = 1.03 * expit(0.1 + 0.7 * traits.strain + random.normal(0, 0.9, count))
    revolving = np.round(limit * used)
    card_limit = np.round(limit * random.beta(5, 2, count), -2)
    card_used = np.clip(used + random.normal(0.05, 0.1, count), 0, 1.1)
    instalments = accounts["open_act_il"] * _amount(random, 9_000, 0.3 * traits.means, 0.7)
    instalment_limit = np.round(instalments / random.uniform(0.4, 1, count))
    mortgage = (accounts["mort_acc"] > 0) * _amount(random, 140_000, 0.4 * traits.means, 0.5)
    total, cards = revolving + instalments + mortgage, accounts["num_bc_sats"]
    has_card_data = random.random(count) > 0.012
    return {
        "revol_bal": revolving,
        "revol_util": only(random.random(count) > 0.002, np.round(100 * used, 1)),
        "total_rev_hi_lim": limit,
        "total_bc_limit": card_limit,
        "bc_util": only(has_card_data, np.round(100 * card_used, 1)),
        "bc_open_to_buy": only(has_card_data, np.round(card_limit * (1 - card_used).clip(0))),
        "percent_bc_gt_75": only(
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


def _arrears(
    random: np.random.Generator, traits: Traits, accounts: dict[str, Array]
) -> dict[str, Array]:
    count, lean = len(traits.strain), 0.6 * traits.strain
    recent, older = _count(random, 0.26, lean), _count(random, 0.5, lean)
    ever, records = recent + older > 0, _count(random, 0.15, lean)
    since = np.where(recent > 0, random.integers(0, 24, count), random.integers(24, 84, count))
    serious, now = random.binomial(recent + older, 0.45), random.binomial(recent, 0.02)
    bankruptcies = random.binomial(records, 0.65)

    def months_since(shown: Array) -> Array:
        return only(shown, since + random.geometric(0.3, count) - 1)

    return {
        "delinq_2yrs": recent,
        "mths_since_last_delinq": only(ever, since),
        "mths_since_last_major_derog": months_since(serious > 0),
        "mths_since_recent_bc_dlq": months_since(ever & (random.random(count) < 0.5)),
        "mths_since_recent_revol_delinq": months_since(ever & (random.random(count) < 0.7)),
        "num_accts_ever_120_pd": serious,
        "num_tl_90g_dpd_24m": random.binomial(recent, 0.25),
        "acc_now_delinq": now,
        "num_tl_30dpd": random.binomial(now, 0.7),
        "num_tl_120dpd_2m": only(random.random(count) > 0.04, random.binomial(now, 0.15)),
        "delinq_amnt": now * _amount(random, 400, lean, 1.2),
        "pct_tl_nvr_dlq": np.round(100 * (1 - (recent + older) / accounts["total_acc"]).clip(0), 1),
        "pub_rec": records,
        "pub_rec_bankruptcies": bankruptcies,
        "tax_liens": random.binomial(records - bankruptcies, 0.6),
        "mths_since_last_record": only(records > 0, random.integers(6, 120, count)),
        "collections_12_mths_ex_med": _count(random, 0.015, lean),
        "chargeoff_within_12_mths": _count(random, 0.008, lean),
        "tot_coll_amt": _count(random, 0.14, lean) * _amount(random, 450, 0 * lean, 1.1),
    }


def _activity(random: np.random.Generator, traits: Traits) -> dict[str, Array]:
    count = len(traits.strain)
    appetite = 0.2 * traits.strain + random.normal(0, 0.4, count)
    opened, inquiries = _count(random, 4.2, appetite), _count(random, 0.55, 1.5 * appetite)
    newest = _amount(random, 6, -appetite, 0.7)
    newest_revolving = newest + _amount(random, 3, -appetite, 1)
    asked = np.where(inquiries > 0, random.integers(0, 6, count), random.integers(6, 25, count))
    return {
        "acc_open_past_24mths": opened,
        "num_tl_op_past_12m": random.binomial(opened, 0.47),
        "inq_last_6mths": inquiries,
        "mths_since_recent_inq": only((inquiries > 0) | (random.random(count) > 0.18), asked),
        "mo_sin_rcnt_tl": newest,
        "mo_sin_rcnt_rev_tl_op": newest_revolving,
        "mths_since_recent_bc": newest_revolving + _amount(random, 4, -appetite, 1.1),
    }


def _instalment_fields(
    random: np.random.Generator, traits: Traits, fields: dict[str, Array]
) -> dict[str, Array]:
    count, last_year = len(traits.strain), fields["num_tl_op_past_12m"]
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
        "il_util": only(limit > 0, np.round(100 * balance / np.maximum(limit, 1))),
        "all_util": np.round(
            100 * fields["total_bal_ex_mort"] / (limit + fields["total_rev_hi_lim"])
        ),
        "max_bal_bc": np.round(fields["revol_bal"] * random.beta(3, 4, count)),
        "inq_fi": _count(random, 0.9, 0.2 * traits.strain),
        "inq_last_12m": fields["inq_last_6mths"] + _count(random, 1.3, 0.2 * traits.strain),
        "total_cu_tl": random.geometric(0.4, count) - 1,
    }
