import numpy as np
import polars as pl
import pytest

from obligor.stats.odds import expit


@pytest.fixture(scope="session")
def mixed_loans():
    """Make simulated loans with a column of each kind; returns inputs, outcomes and log-odds."""

    def make(count, seed=0):
        random = np.random.default_rng(seed)
        dti, income = random.uniform(0, 40, count), random.lognormal(11, 0.6, count)
        late = np.where(random.random(count) < 0.04, 98, random.poisson(0.7, count))
        grade, purpose = random.integers(0, 4, count), random.integers(0, 3, count)
        unstated = random.random(count) < 0.1
        log_odds = (
            -2.6
            + 0.05 * dti
            + np.where(unstated, 1.2, -0.7 * (np.log(income) - 11))
            + np.where(late == 98, -1.5, 0.5 * late)
            + 0.3 * grade
            + np.array([0, 0.8, -0.6])[purpose]
        )
        inputs = pl.DataFrame(
            {
                "debt/income [%]": dti,
                "^income$": pl.Series(np.where(unstated, np.nan, income)).fill_nan(None),
                "late": late,
                "grade": pl.Series(np.array(list("ABCD"))[grade], dtype=pl.Enum(list("ABCD"))),
                "a,b": pl.Series(np.array(["car", "card", "home"])[purpose], dtype=pl.Categorical),
                "constant": np.ones(count),
            }
        )
        return inputs, (random.random(count) < expit(log_odds)).astype(np.int8), log_odds

    return make
