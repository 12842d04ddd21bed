"""Applications, their true risk, and the grade and rate that the lender gives them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from obligor.base.arrays import Array, Floats
from obligor.simulation.bureau import Factors, credit_files
from obligor.simulation.layout import (
    Columns,
    draw,
    labels,
    masked,
    month_number,
    month_text,
    percent_text,
)
from obligor.simulation.titles import ORDINARY_SHARE, draw_titles
from obligor.stats.odds import expit

# Each purpose's share of loans, and what it adds to the log-odds of default.
_PURPOSES = {
    "debt_consolidation": (0.54, 0.0),
    "credit_card": (0.21, -0.15),
    "home_improvement": (0.07, 0.0),
    "other": (0.06, 0.15),
    "major_purchase": (0.03, 0.0),
    "small_business": (0.03, 0.75),
    "car": (0.02, -0.25),
    "medical": (0.02, 0.25),
    "moving": (0.01, 0.25),
    "vacation": (0.01, 0.1),
}
_STATES = """
    CA NY TX FL IL NJ PA OH GA VA NC MI MD AZ MA WA CO MN IN MO TN NV CT WI AL OR SC LA KY OK
""".split()
_EMPLOYMENT = ["< 1 year", "1 year", *(f"{years} years" for years in range(2, 10)), "10+ years"]
_GRADES = "ABCDEFG"
_SUB_GRADES = [f"{grade}{step}" for grade in _GRADES for step in range(1, 6)]
_JOINT_FROM = month_number("2015-10")
_SECOND_APPLICANT = """
    fico_range_low fico_range_high inq_last_6mths mort_acc open_acc revol_util open_act_il
    num_rev_accts chargeoff_within_12_mths collections_12_mths_ex_med mths_since_last_major_derog
""".split()
_VERIFICATION = ("Not Verified", "Source Verified", "Verified")


@dataclass(frozen=True)
class Applications:
    """Loans on the day they are made. ``issued`` is a month number, and ``rate`` is a month's."""

    columns: Columns
    issued: Array
    term: Array
    amount: Floats
    investors_share: Floats
    rate: Floats
    instalment: Floats
    fico: Floats
    title_effect: Floats
    probability: Floats


def draw_applications(random: Generator, issued: Array) -> Applications:
    """Draw a loan for each issue month. True risk depends only on columns of the tape."""
    count = len(issued)
    distress, wealth, experience = random.normal(size=(3, count))
    factors = Factors(distress, 0.95 * wealth + 0.3 * experience, experience)
    fields = credit_files(random, factors, issued)
    fields |= _request(random, factors, issued)
    titles, title_effect = draw_titles(random, count)
    purpose = draw(random, [share for share, _ in _PURPOSES.values()], count)
    owns = (fields["mort_acc"] > 0) & (random.random(count) < 0.75)
    home = np.where(owns, 0, 1 + (random.random(count) < 0.2))

    linear = _linear_risk(fields) + 0.2 * (home == 1)
    nonlinear = _nonlinear_risk(fields, issued)
    nonlinear += np.array([effect for _, effect in _PURPOSES.values()])[purpose]
    lender_view = linear + 0.35 * nonlinear + random.normal(0, 0.3, count)
    sub_grade = np.floor(35 * expit(1.15 * lender_view - 0.85)).astype(int)
    percent = np.round(5.4 + 0.62 * sub_grade + 0.5 * np.sin(issued // 6), 2)

    amount, term, rate = fields["loan_amnt"], fields["term"].astype(int), percent / 1200
    instalment = np.round(amount * rate / (1 - (1 + rate) ** -term), 2)
    unsold = 25 * random.geometric(0.25, count) * (random.random(count) < 0.12)
    invested = np.maximum(amount - unsold, 25)
    columns: Columns = {
        **fields,
        **_descriptions(random, fields, issued, titles),
        **_joint_fields(random, fields, issued),
        "funded_amnt": amount,
        "funded_amnt_inv": invested,
        "term": labels((" 36 months", " 60 months"), term == 60),
        "int_rate": percent_text(percent, 2, width=7),
        "installment": instalment,
        "grade": labels(list(_GRADES), sub_grade // 5),
        "sub_grade": labels(_SUB_GRADES, sub_grade),
        "home_ownership": labels(("MORTGAGE", "RENT", "OWN"), home),
        "purpose": labels(list(_PURPOSES), purpose),
        "title": labels([name.replace("_", " ").capitalize() for name in _PURPOSES], purpose),
    }
    return Applications(
        columns=columns,
        issued=issued,
        term=term,
        amount=amount,
        investors_share=invested / amount,
        rate=rate,
        instalment=instalment,
        fico=fields["fico_range_low"],
        title_effect=title_effect,
        probability=expit(-2.33 + 1.12 * (linear + nonlinear) + ORDINARY_SHARE * title_effect),
    )


def _request(random: Generator, factors: Factors, issued: Array) -> dict[str, Array]:
    count = len(issued)
    income = np.round(65_000 * random.lognormal(0.42 * factors.wealth, 0.28), -2)
    wanted = 12_000 * random.lognormal(0.3 * factors.wealth, 0.6)
    amount = np.clip(25 * np.round(np.minimum(wanted, income / 2) / 25), 1_000, 40_000)
    long = (amount >= 10_000) & (random.random(count) < 0.3)
    # Later borrowers carry more debt.
    mean_dti = 17 + 0.03 * (issued - month_number("2014-01"))
    dti = random.normal(mean_dti + 2 * factors.distress - 1.2 * factors.wealth, 7)
    return {
        "annual_inc": income,
        "loan_amnt": amount,
        "term": np.where(long, 60, 36),
        "dti": np.round(np.abs(dti), 2),
    }


def _linear_risk(fields: dict[str, Array]) -> Floats:
    """Return the linear part of the log-odds, which the lender's grade captures."""
    return (
        -0.009 * (fields["fico_range_low"] - 695)
        + 0.7 * ((fields["term"] == 60) - 0.2)
        + 0.016 * (fields["dti"] - 17)
        + 0.15 * (np.minimum(fields["inq_last_6mths"], 4) - 0.7)
        - 0.3 * np.log(fields["annual_inc"] / 65_000)
    )


def _nonlinear_risk(fields: dict[str, Array], issued: Array) -> Floats:
    """Return the curves, interactions, informative blanks and credit cycle, mostly ungraded."""
    loan_to_income = fields["loan_amnt"] / fields["annual_inc"]
    used = np.nan_to_num(fields["revol_util"], nan=90) / 100
    return (
        2.2 * np.maximum(loan_to_income - 0.2, 0)
        + 2.5 * (used - 0.45) ** 2
        + 0.45 * ((fields["dti"] > 24) & (used > 0.65))
        + 0.4 * (fields["mo_sin_old_rev_tl_op"] < 90)
        + 0.06 * (np.minimum(fields["acc_open_past_24mths"], 12) - 4.5)
        - 0.25 * np.isnan(fields["mths_since_recent_inq"])
        + 0.08 * np.sin((issued - month_number("2006-01")) / 15)
    )


def _descriptions(
    random: Generator, fields: dict[str, Array], issued: Array, titles: pl.Series
) -> Columns:
    count = len(issued)
    state = draw(random, 1 / np.arange(2, len(_STATES) + 2), count)
    postcodes = [f"{area:03}xx" for area in range(30 * len(_STATES))]
    employment = np.minimum(random.geometric(0.11, count) - 1, 10)
    history = np.fmax(fields["mo_sin_old_rev_tl_op"], fields["mo_sin_old_il_acct"])
    return {
        "issue_d": month_text(issued),
        "emp_title": titles,
        "emp_length": labels(_EMPLOYMENT, employment, titles.is_not_null().to_numpy()),
        "verification_status": labels(_VERIFICATION, random.integers(0, 3, count)),
        "addr_state": labels(_STATES, state),
        "zip_code": labels(postcodes, 30 * state + random.integers(0, 30, count)),
        "earliest_cr_line": month_text(issued - history),
        "revol_util": percent_text(fields["revol_util"], 1),
        "initial_list_status": labels(("f", "w"), random.random(count) < 0.5),
        "disbursement_method": labels(("Cash", "DirectPay"), random.random(count) < 0.04),
        "policy_code": np.ones(count),
    }


def _joint_fields(random: Generator, fields: dict[str, Array], issued: Array) -> Columns:
    """Give a few recent loans a second applicant, whose file is another borrower's."""
    count = len(issued)
    joint = (issued >= _JOINT_FROM) & (random.random(count) < 0.06)
    other = random.permutation(count)
    history = fields["mo_sin_old_rev_tl_op"][other]
    return {
        **{f"sec_app_{name}": masked(joint, fields[name][other]) for name in _SECOND_APPLICANT},
        "sec_app_earliest_cr_line": month_text(issued - history, joint),
        "application_type": labels(("Individual", "Joint App"), joint),
        "annual_inc_joint": masked(joint, fields["annual_inc"] + fields["annual_inc"][other]),
        "dti_joint": masked(joint, np.round((fields["dti"] + fields["dti"][other]) / 2, 2)),
        "revol_bal_joint": masked(joint, fields["revol_bal"] + fields["revol_bal"][other]),
        "verification_status_joint": labels(_VERIFICATION, random.integers(0, 3, count), joint),
    }
