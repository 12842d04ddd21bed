import polars as pl
import pytest

import obligor
from obligor.simulation.live_book import simulate_live_book


@pytest.fixture(scope="session")
def train_live():
    def train(tape, **options):
        quick = {"models": "logistic", "effort": "quick", "jobs": 1}
        return obligor.train(tape, **{"target": "status", "date": "opened"} | quick | options)

    return train


@pytest.fixture(scope="session")
def live():
    return simulate_live_book(20_000, months=72, growth=0, drift=0, losses=True, arrears=True)


@pytest.fixture(scope="session")
def live_run(live, train_live):
    return train_live(live.tape)


@pytest.fixture(scope="session")
def cyclical():
    return simulate_live_book(20_000, 3, months=96, growth=0, drift=0, losses=True, cycle=0.4)


@pytest.fixture(scope="session")
def cyclical_run(cyclical, train_live):
    noise = pl.Series("rainfall", range(cyclical.economy.height)).shuffle(0)
    return train_live(cyclical.tape, economy=cyclical.economy.with_columns(noise))


@pytest.fixture
def scenario(tmp_path):
    def write(name, *rates, column="unemployment"):
        dates = [f"{2025 + year}-01-01" for year in range(len(rates))]
        pl.DataFrame({"date": dates, column: rates}).write_csv(tmp_path / name)
        return str(tmp_path / name)

    return write
