import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import obligor
from obligor.base.settings import TrainingSettings
from obligor.base.settings.tape import OutcomeSettings
from obligor.lending.scored import Scored
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.stats.odds import expit


def pytest_collection_modifyitems(items):
    # This check of scikit-learn's is for estimators that take GPU arrays, and skips otherwise.
    items[:] = [item for item in items if "check_array_api_input" not in item.name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Make a skip a failure in CI, which provides all that a test can need."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("OBLIGOR_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"may not skip here: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public tapes."""
    if not os.environ.get("OBLIGOR_DATA"):
        pytest.skip("OBLIGOR_DATA does not name the folder of public tapes")
    return Path(os.environ["OBLIGOR_DATA"])


@pytest.fixture(scope="session")
def postgres_url():
    if not os.environ.get("OBLIGOR_POSTGRES"):
        pytest.skip("OBLIGOR_POSTGRES does not give a PostgreSQL connection string")
    return os.environ["OBLIGOR_POSTGRES"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which(os.environ.get("OBLIGOR_BROWSER", "chromium"))
    if program is None:
        pytest.skip("chromium is not on the PATH, and OBLIGOR_BROWSER names no other")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def book():
    """A small simulated book, with its true probabilities."""
    from obligor.simulation.book import simulate_book

    return simulate_book(4000, seed=7)


@pytest.fixture(scope="session")
def book_csv(book, tmp_path_factory):
    path = tmp_path_factory.mktemp("book") / "loans.csv"
    book.tape.write_csv(path)
    return path


@pytest.fixture(scope="session")
def applications():
    """Simulated applicants of a lender whose columns are its own, with awkward names and values."""
    random = np.random.default_rng(3)
    count = 1500
    debt, income = random.beta(2, 5, count), random.lognormal(10.8, 0.5, count)
    collateral = random.choice(["None", "car", "Builder's loan", "=1+1", "<b>x</b>"], count)
    term = random.choice([36, 60], count)
    log_odds = -2.8 + 4 * debt - 1.1 * np.log(income / 50_000) + 0.9 * (collateral == "None")
    log_odds += 0.6 * (term == 60)
    return pl.DataFrame(
        {
            "loan_id": [f"0{10**16 + number}" for number in range(count)],
            "debt/income [%]": [f"{100 * value:.2f}%" for value in debt],
            "a,b": income.round(2),
            "order": collateral,
            "term": [f" {months} months" for months in term],
            "years here": [
                None if gap else n
                for gap, n in zip(
                    random.random(count) < 0.1, random.integers(0, 30, count).tolist(), strict=True
                )
            ],
            "status": np.where(
                random.random(count) < 1 / (1 + np.exp(-log_odds)), "Charged Off", "Fully Paid"
            ),
        }
    )


@pytest.fixture(scope="session")
def blend_run(applications, tmp_path_factory):
    """The result of training a blend on ``applications``, and the folder of its outputs."""
    out = tmp_path_factory.mktemp("run")
    return obligor.train(
        applications, target="status", champion="blend", effort="quick", out=out
    ), out


@pytest.fixture
def command(capsys):
    """Run a command line in this process, and return its status, output and messages."""
    from obligor.cli.main import run

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def write(content, name="tape.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(save):
    """Load a tape from a source, or from the text of a file."""

    def read(source, rules=None, **options):
        source = save(source) if isinstance(source, str | bytes) else source
        return load_tape(source, OutcomeSettings(**options), rules)

    return read


@pytest.fixture
def label(load):
    def labelled(source, strict=True, **options):
        return loan_book(load(source, **options), OutcomeSettings(**options), strict=strict)

    return labelled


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
def graded_loans():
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
