import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def book(graded_loans):
    return graded_loans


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
