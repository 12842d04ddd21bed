"""What is known about LendingClub's exports."""

import re
from collections.abc import Collection, Iterable

from obligor.base.settings.tape import Moment
from obligor.loans.moments import MOMENTS
from obligor.reading.columns import name_key

# A loan is charged off about this long after its last payment.
MONTHS_TO_CHARGE_OFF = 5
POLICY_PREFIX = re.compile(r"^does not meet the credit policy\.?\s*status:\s*")

IDENTIFIERS = ("id", "member_id", "url")
FREE_TEXT = ("emp_title", "title", "desc")
GRADES = ("sub_grade", "grade")
RATES = ("int_rate", "revol_util")
UNITS = {"term": "months", "emp_length": "years"}
LENDER_VIEW = (*GRADES, "int_rate", "installment", "funded_amnt", "funded_amnt_inv")
CREDIT_LINES = ("earliest_cr_line", "sec_app_earliest_cr_line")

# Recorded when a hardship plan starts. Its length and deferral may show a later extension.
AT_PLAN_START = tuple(
    """hardship_start_date hardship_type hardship_reason hardship_amount hardship_dpd
    hardship_loan_status hardship_payoff_balance_amount hardship_last_payment_amount
    orig_projected_additional_accrued_interest""".split()
)
AFTER_PLAN_START = tuple(
    """loan_status pymnt_plan out_prncp out_prncp_inv total_pymnt total_pymnt_inv total_rec_prncp
    total_rec_int total_rec_late_fee recoveries collection_recovery_fee last_pymnt_d
    last_pymnt_amnt next_pymnt_d last_credit_pull_d last_fico_range_high last_fico_range_low
    hardship_flag hardship_status hardship_end_date hardship_length deferral_term
    payment_plan_start_date debt_settlement_flag debt_settlement_flag_date settlement_status
    settlement_date settlement_amount settlement_percentage settlement_term""".split()
)
POST_ORIGINATION = AT_PLAN_START + AFTER_PLAN_START
DATES = (
    "issue_d",
    *CREDIT_LINES,
    *(name for name in POST_ORIGINATION if name.endswith(("_d", "_date"))),
)

_KEY_COLUMNS = {"loan_status", "issue_d", "sub_grade"}
_OWN_SPELLINGS = _KEY_COLUMNS | set(
    """loan_amnt funded_amnt funded_amnt_inv int_rate emp_title emp_length annual_inc addr_state
    earliest_cr_line fico_range_low delinq_2yrs inq_last_6mths revol_bal revol_util pub_rec
    total_pymnt last_pymnt_d last_pymnt_amnt total_rec_prncp""".split()
)
_MIN_SPELLINGS = 4
_OWN_ABBREVIATION = re.compile(
    "pymnt|prncp|total_rec_|last_fico_range|credit_pull_d|debt_settlement"
)
_COPY = re.compile(r"(\.\d+|_duplicated_\d+|_\d|_[xy])$")


def is_lendingclub(columns: Iterable[str]) -> bool:
    found = _OWN_SPELLINGS.intersection(map(name_key, columns))
    return len(found) >= _MIN_SPELLINGS and bool(found & _KEY_COLUMNS)


def field_of(column: str) -> str:
    """Return the field that a column holds, also when it is a copy such as ``grade.1``."""
    return _COPY.sub("", name_key(column))


def holding(fields: Collection[str], columns: Iterable[str]) -> tuple[str, ...]:
    """Return the columns that hold any of ``fields``, copies included."""
    return tuple(column for column in columns if field_of(column) in fields)


def first_of(fields: Iterable[str], columns: Iterable[str]) -> str | None:
    """Return the column of the first of ``fields`` that the tape has."""
    by_key = {name_key(column): column for column in reversed(list(columns))}
    return next((by_key[field] for field in fields if field in by_key), None)


def later_columns(columns: Collection[str], moment: Moment) -> tuple[str, ...]:
    """Return the columns named as LendingClub names what it writes after ``moment``.

    Its own abbreviations count on any tape. Plain words, such as ``recoveries``, count only beside
    several of its spellings.
    """
    later = holding(AFTER_PLAN_START if MOMENTS[moment].mid_life else POST_ORIGINATION, columns)
    if len(_OWN_SPELLINGS.intersection(map(name_key, columns))) >= _MIN_SPELLINGS:
        return later
    return tuple(name for name in later if _OWN_ABBREVIATION.search(name_key(name)))
