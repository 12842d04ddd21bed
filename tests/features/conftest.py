import numpy as np
import polars as pl
import pytest

from obligor.stats.odds import expit


@pytest.fixture(scope="session")
def sample_loans():
    """Simulated inputs with every kind of column, and their outcomes, a fifth of them defaults."""
    random, count = np.random.default_rng(0), 1500
    income, grade = random.lognormal(11, 0.7, count), random.integers(0, 4, count)
    late, home = random.poisson(0.5, count), random.choice(["own", "rent", "other"], count)
    risk = -2.8 - np.log(income / 60_000) + 0.4 * grade + 0.4 * late + 0.6 * (home == "rent")
    inputs = pl.DataFrame(
        {
            "income": pl.Series(np.where(random.random(count) < 0.1, np.nan, income)).fill_nan(
                None
            ),
            "late": np.where(random.random(count) < 0.05, 98, late),
            "noise": random.normal(size=count),
            "grade": pl.Series(np.array(list("ABCD"))[grade]).cast(pl.Enum(list("ABCD"))),
            "home": pl.Series(home).replace("other", None).cast(pl.Categorical),
        }
    )
    return inputs, (random.random(count) < expit(risk)).astype(np.int8)


@pytest.fixture(scope="session")
def german_credit(data):
    table = pl.read_csv(data / "german" / "credit.csv")
    return table.drop("default"), (table["default"] == "yes").to_numpy().astype(np.int8)
