import numpy as np
import polars as pl
import pytest

from obligor.base.settings import TrainingSettings
from obligor.lending.scored import Scored
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.stats.odds import expit


@pytest.fixture(scope="session")
def as_loans():
    def label(frame, **options):
        settings = TrainingSettings(target="bad", **options)
        return loan_book(load_tape(frame, settings), settings)

    return label


@pytest.fixture(scope="session")
def as_scored(as_loans):
    return lambda frame, **options: Scored(as_loans(frame, **options), frame["truth"].to_numpy())


@pytest.fixture(scope="session")
def book():
    """Simulated loans whose risk falls with income and bureau score, and rises with debt."""
    random, count = np.random.default_rng(0), 6_000
    bureau = random.normal(700, 40, count).round()
    income, debt = random.lognormal(10.8, 0.5, count).round(), random.uniform(0, 40, count).round(1)
    purpose = random.choice(["car", "home", "venture"], count, p=[0.5, 0.35, 0.15])
    sex = random.choice(["female", "male"], count)
    log_odds = -2 - (bureau - 700) / 50 - np.log(income / 50_000) + (debt - 20) / 25
    truth = expit(log_odds + (purpose == "venture"))
    bad = (random.random(count) < truth).astype(int)
    amount = random.integers(1, 30, count) * 1_000
    return pl.DataFrame(
        {
            "bureau_low": bureau,
            "bureau_high": bureau + 4,
            "income": income,
            "debt": debt,
            "purpose": purpose,
            "sex": sex,
            "height": random.normal(165 + 13 * (sex == "male"), 6).round(),
            "age": random.integers(19, 80, count),
            "own_grade": np.digitize(
                log_odds + random.normal(0, 1.5, count), [-3.5, -2.5, -1.5, -0.5]
            ),
            "amount": amount,
            "cash": amount * np.where(bad, 0.4, 1.2),
            "truth": truth,
            "bad": bad,
        }
    )


@pytest.fixture(scope="session")
def set_a():
    outcome = np.array([0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 1])
    return outcome, np.array([2, 5, 8, 10, 10, 15, 20, 30, 35, 40, 60, 80]) / 100


@pytest.fixture(scope="session")
def set_g():
    """Four grades in which every loan carries its grade's probability."""
    loans, defaults = [400, 300, 200, 100], [6, 9, 16, 22]
    outcome = np.concatenate([np.arange(n) < d for n, d in zip(loans, defaults, strict=True)])
    grades = pl.Series(np.repeat(list("ABCD"), loans)).cast(pl.Enum(list("ABCD")))
    return outcome.astype(int), np.repeat([0.01, 0.03, 0.06, 0.15], loans), grades
