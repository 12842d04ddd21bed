"""LendingClub's raw layout: its columns in order, and how it spells things."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl
from numpy.random import Generator

from obligor.base.arrays import Array

# Numbers are arrays, with NaN for a blank. Text is a series.
Columns = dict[str, Array | pl.Series]

COLUMNS = """
    id member_id loan_amnt funded_amnt funded_amnt_inv term int_rate installment grade sub_grade
    emp_title emp_length home_ownership annual_inc verification_status issue_d loan_status
    pymnt_plan url desc purpose title zip_code addr_state dti delinq_2yrs earliest_cr_line
    fico_range_low fico_range_high inq_last_6mths mths_since_last_delinq mths_since_last_record
    open_acc pub_rec revol_bal revol_util total_acc initial_list_status out_prncp out_prncp_inv
    total_pymnt total_pymnt_inv total_rec_prncp total_rec_int total_rec_late_fee recoveries
    collection_recovery_fee last_pymnt_d last_pymnt_amnt next_pymnt_d last_credit_pull_d
    last_fico_range_high last_fico_range_low collections_12_mths_ex_med
    mths_since_last_major_derog policy_code application_type annual_inc_joint dti_joint
    verification_status_joint acc_now_delinq tot_coll_amt tot_cur_bal open_acc_6m open_act_il
    open_il_12m open_il_24m mths_since_rcnt_il total_bal_il il_util open_rv_12m open_rv_24m
    max_bal_bc all_util total_rev_hi_lim inq_fi total_cu_tl inq_last_12m acc_open_past_24mths
    avg_cur_bal bc_open_to_buy bc_util chargeoff_within_12_mths delinq_amnt mo_sin_old_il_acct
    mo_sin_old_rev_tl_op mo_sin_rcnt_rev_tl_op mo_sin_rcnt_tl mort_acc mths_since_recent_bc
    mths_since_recent_bc_dlq mths_since_recent_inq mths_since_recent_revol_delinq
    num_accts_ever_120_pd num_actv_bc_tl num_actv_rev_tl num_bc_sats num_bc_tl num_il_tl
    num_op_rev_tl num_rev_accts num_rev_tl_bal_gt_0 num_sats num_tl_120dpd_2m num_tl_30dpd
    num_tl_90g_dpd_24m num_tl_op_past_12m pct_tl_nvr_dlq percent_bc_gt_75 pub_rec_bankruptcies
    tax_liens tot_hi_cred_lim total_bal_ex_mort total_bc_limit total_il_high_credit_limit
    revol_bal_joint sec_app_fico_range_low sec_app_fico_range_high sec_app_earliest_cr_line
    sec_app_inq_last_6mths sec_app_mort_acc sec_app_open_acc sec_app_revol_util
    sec_app_open_act_il sec_app_num_rev_accts sec_app_chargeoff_within_12_mths
    sec_app_collections_12_mths_ex_med sec_app_mths_since_last_major_derog hardship_flag
    hardship_type hardship_reason hardship_status deferral_term hardship_amount
    hardship_start_date hardship_end_date payment_plan_start_date hardship_length hardship_dpd
    hardship_loan_status orig_projected_additional_accrued_interest
    hardship_payoff_balance_amount hardship_last_payment_amount disbursement_method
    debt_settlement_flag debt_settlement_flag_date settlement_status settlement_date
    settlement_amount settlement_percentage settlement_term
""".split()

_FIRST_MONTH, _LAST_MONTH = np.datetime64("1900-01"), np.datetime64("2040-01")


def month_number(month: str) -> int:
    """Count months from January 1970, as the simulator does throughout.

    >>> month_number("1971-02")
    13
    """
    return int(np.datetime64(month, "M").astype(int))


def labels(
    levels: Sequence[str] | pl.Series, codes: Array, shown: Array | None = None
) -> pl.Series:
    """Return each code's level, and a blank where it is not ``shown``."""
    positions = pl.Series(codes.astype(np.int64))
    if shown is not None:
        positions = positions.set(pl.Series(~shown), None)
    return pl.Series(levels, dtype=pl.String).gather(positions)


def month_text(months: Array, shown: Array | None = None) -> pl.Series:
    """Spell month numbers as ``Sep-2016``."""
    return labels(_month_names(), months - _FIRST_MONTH.astype(int), shown)


def percent_text(percents: Array, decimals: int, width: int = 0) -> pl.Series:
    """Spell 11.55 as ``11.55%``, padded on the left to ``width``."""
    digits = pl.Series(percents, nan_to_null=True).cast(pl.Decimal(scale=decimals)).cast(pl.String)
    return (digits + "%").str.pad_start(width)


def masked(shown: Array, values: Array | float) -> Array:
    """Return ``values`` where ``shown``, and blanks elsewhere."""
    return np.where(shown, values, np.nan)


def draw(random: Generator, weights: Sequence[float] | Array, count: int) -> Array:
    """Draw positions in proportion to ``weights``."""
    return random.choice(len(weights), count, p=np.divide(weights, np.sum(weights)))


def as_frame(columns: Mapping[str, Array | pl.Series]) -> pl.DataFrame:
    """Gather columns into a frame, with the marker that says its loans are simulated."""
    series = [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]
    return pl.DataFrame(series).with_columns(simulated=pl.lit("yes"))


@cache
def _month_names() -> pl.Series:
    return pl.Series(np.arange(_FIRST_MONTH, _LAST_MONTH).astype("M8[D]")).dt.strftime("%b-%Y")
