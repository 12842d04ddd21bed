import pytest


@pytest.fixture(scope="session")
def book(graded_loans):
    return graded_loans
