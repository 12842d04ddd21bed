import numpy as np
import polars as pl
import pytest

from obligor.base.settings.audit import AuditSettings
from obligor.checks.audit import audit_loans
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape


@pytest.fixture(scope="session")
def labelled():
    """Read and label a tape, as every command does."""

    def read(source, **options):
        settings = AuditSettings(**options)
        return loan_book(load_tape(source, settings), settings)

    return read


@pytest.fixture(scope="session")
def audited(labelled):
    """Audit a tape. A frame's outcome is `bad` and its decision date `made`, unless told."""

    def audit(source, **options):
        if isinstance(source, pl.DataFrame) and "bad" in source.columns:
            options = {"target": "bad", "date": "made" if "made" in source else None} | options
        return audit_loans(labelled(source, **options), AuditSettings(**options))

    return audit


class Honest:
    """Three thousand honest loans, to which a test adds the columns that it is about."""

    def __init__(self, count=3_000):
        self.count = count
        self.random = np.random.default_rng(7)
        self.score = np.round(self.random.normal(700, 45, count))
        self.amount = np.round(self.random.lognormal(9, 0.6, count), -2)
        self.made = np.datetime64("2012-01-01") + self.random.integers(0, 1_400, count)
        self.bad = self.chance(1 / (1 + np.exp(1.8 + (self.score - 700) / 70)))

    def chance(self, probability):
        return self.random.random(self.count) < probability

    def noise(self, spread=1.0):
        return self.random.normal(0, spread, self.count)

    def uniform(self, low, high):
        return self.random.uniform(low, high, self.count)

    def later(self, months, shown=True):
        dates = self.made + np.round(np.multiply(months, 30.4375)).astype(int)
        return np.where(shown, dates, np.datetime64("NaT", "D"))

    def tape(self, **columns):
        base = {"made": self.made, "score": self.score, "amount": self.amount}
        return pl.DataFrame(base | {"bad": self.bad.astype(int)} | columns, nan_to_null=True)


@pytest.fixture
def loans():
    return Honest()


@pytest.fixture(scope="session")
def found():
    """List the columns, or None for the whole tape, that an audit has one finding about."""
    return lambda audit, code: [f.column for f in audit.findings if f.code == code]
