"""Hardship plans: ordinary ones all along, and a late wave that is mostly still open.

A plan is drawn after the loan's outcome, with chances that depend on it. Bayes' rule then gives the
exact probability of default at the plan's start, and the risk at origination is left as it was.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from obligor.base.arrays import Array, Floats
from obligor.simulation.applications import Applications
from obligor.simulation.layout import Columns, draw, labels, masked, month_number, month_text
from obligor.simulation.servicing import Outcomes, balance_after, payments_cdf
from obligor.simulation.titles import ORDINARY_SHARE

WAVE_TYPE = "CVD19SKIP"
WAVE_START, _WAVE_MONTHS = month_number("2020-03"), 4
DEFAULT_PLAN_SHARE = 0.05
# Payments are excused in the wave, so none of its loans can fall behind for this long.
_WAVE_RELIEF = 3

# Chances at the usual share that a loan still paying gets a plan: if it will repay, if not.
_ORDINARY_CHANCE, _WAVE_CHANCE = (0.027, 0.22), (0.19, 0.48)

# Weights of each level among ordinary plans that repay and that default, then in the wave.
_REASONS = {
    "INCOME_CURTAILMENT": (12, 10, 80, 68),
    "UNEMPLOYMENT": (18, 24, 12, 22),
    "NATURAL_DISASTER": (32, 13, 0, 0),
    "EXCESSIVE_OBLIGATIONS": (15, 22, 0, 0),
    "MEDICAL": (11, 16, 1, 2),
    "REDUCED_HOURS": (8, 9, 5, 6),
    "DIVORCE": (1.5, 3, 0, 0),
    "FAMILY_DEATH": (1.5, 2.5, 0, 0),
    "FURLOUGH": (1, 0.5, 2, 2),
}
_TYPES = {
    "INTEREST ONLY-3 MONTHS DEFERRAL": (76, 78, 0, 0),
    "ST0650PV01": (18, 20, 0, 0),
    "DR02INTv01": (5, 1, 0, 0),
    "ST06RIV01": (1, 1, 0, 0),
    WAVE_TYPE: (0, 0, 98, 98),
    "CVD193MO": (0, 0, 2, 2),
}
_TYPE_MONTHS = np.array([3, 3, 2, 4, 2, 3])
_ARREARS = {
    "Current": (42, 18, 82, 62),
    "In Grace Period": (30, 30, 13, 22),
    "Late (16-30 days)": (28, 52, 5, 16),
}


@dataclass(frozen=True)
class Plans:
    """The plan columns, and the true risk at each plan's start, or NaN for a loan without one.

    ``age`` is the loan's at that start, and a default makes at least ``min_paid``.
    """

    columns: Columns
    age: Array
    min_paid: Array
    probability: Floats


def draw_plans(
    random: Generator, loans: Applications, outcomes: Outcomes, as_of: int, share: float
) -> Plans:
    """Put about ``share`` of the loans on a plan."""
    count = len(loans.term)
    wave_age = WAVE_START + random.integers(0, _WAVE_MONTHS, count) - loans.issued
    wave = (wave_age > 0) & (wave_age < loans.term) & (random.random(count) < 0.75)
    age = np.where(wave, wave_age, np.minimum(1 + random.geometric(0.12, count), loans.term - 2))

    good, bad = (
        np.where(wave[:, None], _WAVE_CHANCE, _ORDINARY_CHANCE).T * share / DEFAULT_PLAN_SHARE
    )
    bad *= np.exp((1 - ORDINARY_SHARE) * loans.title_effect)
    good, bad = np.minimum(good, 1), np.minimum(bad, 1)
    asks = random.random(count) < np.where(outcomes.defaults, bad, good)
    min_paid = np.minimum(age + _WAVE_RELIEF * wave, loans.term - 1)
    still_paying = np.where(
        outcomes.defaults, outcomes.payments >= min_paid, outcomes.payments > age
    )
    has_plan = asks & still_paying & (loans.issued + age <= as_of)

    bad *= loans.probability * (1 - payments_cdf(min_paid - 1, loans.term, defaults=True))
    good *= (1 - loans.probability) * (1 - payments_cdf(age, loans.term, defaults=False))
    levels = []
    for table in (_REASONS, _TYPES, _ARREARS):
        level, if_good, if_bad = _draw_level(random, table, wave, outcomes.defaults)
        good, bad = good * if_good, bad * if_bad
        levels.append(level)
    return Plans(
        _plan_columns(random, loans, outcomes, as_of, has_plan, age, levels),
        age,
        min_paid,
        bad / masked(has_plan, good + bad),
    )


def _draw_level(
    random: Generator, table: Mapping[str, tuple[float, ...]], wave: Array, defaults: Array
) -> tuple[Array, Floats, Floats]:
    """Return each plan's level, and its likelihood if the loan repays and if it defaults."""
    weights = np.array(list(table.values()), float).T
    chances = weights / weights.sum(axis=1, keepdims=True)
    level = np.choose(2 * wave + defaults, [draw(random, row, len(wave)) for row in chances])
    return level, chances[2 * wave, level], chances[2 * wave + 1, level]


def _plan_columns(
    random: Generator,
    loans: Applications,
    outcomes: Outcomes,
    as_of: int,
    shown: Array,
    age: Array,
    levels: list[Array],
) -> Columns:
    reason, kind, arrears = levels
    start, months = loans.issued + age, _TYPE_MONTHS[kind]
    owed = balance_after(loans, age)
    interest = np.round(owed * loans.rate, 2)
    skipped = kind >= list(_TYPES).index(WAVE_TYPE)
    active = shown & (start + months > as_of)
    broken = outcomes.defaults & (outcomes.payments < age + months)
    days_late = np.where(arrears == 0, 0, 15 * (arrears - 1) + random.integers(1, 16, len(age)))
    return {
        "hardship_flag": labels(("N", "Y"), active),
        "pymnt_plan": labels(("n", "y"), active),
        "hardship_type": labels(list(_TYPES), kind, shown),
        "hardship_reason": labels(list(_REASONS), reason, shown),
        "hardship_status": labels(
            ("COMPLETED", "BROKEN", "ACTIVE"), np.where(active, 2, broken), shown
        ),
        "deferral_term": masked(shown, months),
        "hardship_amount": masked(shown, interest * ~skipped),
        "hardship_start_date": month_text(start, shown),
        "hardship_end_date": month_text(start + months, shown),
        "payment_plan_start_date": month_text(start + random.integers(0, 2, len(age)), shown),
        "hardship_length": masked(shown, months),
        "hardship_dpd": masked(shown, days_late),
        "hardship_loan_status": labels(list(_ARREARS), arrears, shown),
        "orig_projected_additional_accrued_interest": masked(shown, np.round(months * interest, 2)),
        "hardship_payoff_balance_amount": masked(shown, np.round(owed + interest, 2)),
        "hardship_last_payment_amount": masked(
            shown, np.round(loans.instalment * np.minimum(random.uniform(0, 2, len(age)), 1), 2)
        ),
    }
