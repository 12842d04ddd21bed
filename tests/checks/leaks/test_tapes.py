"""The audit on whole tapes, real and simulated, with and without help from names."""

import numpy as np
import polars as pl
import pytest

from obligor.checks.findings import DOUBTFUL, LEAK_CODES
from obligor.loans.lendingclub import POST_ORIGINATION
from obligor.simulation.book import simulate_book
from obligor.simulation.products import DATE, PRODUCTS, TARGET, simulate_product

STATUSES = {"bad": "Charged Off", "good": "Fully Paid", "closed_only": True}


@pytest.fixture(scope="module")
def blind(audited):
    """Audit a tape with its columns shuffled and renamed, and return its verdicts by true name."""

    def audit(tape, target, date=None, **options):
        order = np.random.default_rng(len(tape)).permutation(tape.columns).tolist()
        alias = {name: f"c{place}" for place, name in enumerate(order)}
        renamed = tape[order].rename(alias)
        result = audited(renamed, target=alias[target], date=alias.get(date), **options)
        return {name: result.excluded.get(alias[name], "feature") for name in tape.columns}

    return audit


@pytest.fixture(scope="module")
def lendingclub(data):
    tape = pl.read_csv(data / "lendingclub/loans-2007-2011.csv.gz", infer_schema=False)
    return tape.with_columns(pl.col("loan_status").str.replace("^.*Status:", ""))


def leaks_in(verdicts):
    return {name for name, code in verdicts.items() if code in (*LEAK_CODES, DOUBTFUL)}


def assert_exact(verdicts):
    assert {name for name in POST_ORIGINATION if verdicts.get(name) == "feature"} == set()
    assert leaks_in(verdicts) - set(POST_ORIGINATION) == set()


def test_lendingclub_without_its_names(lendingclub, blind):
    verdicts = blind(lendingclub, "loan_status", "issue_d")
    assert_exact(verdicts)
    assert len(leaks_in(verdicts)) >= 19
    assert verdicts["id"] == "identifier"


@pytest.mark.parametrize("rows", [1_000, 5_000])
def test_a_sample_of_lendingclub(lendingclub, blind, rows):
    assert_exact(blind(lendingclub.sample(rows, seed=1), "loan_status", "issue_d"))


@pytest.mark.parametrize(
    "removed",
    [
        ["recoveries", "collection_recovery_fee"],
        ["total_rec_prncp", "last_fico_range_low"],
        ["total_pymnt", "last_pymnt_amnt"],
        ["last_pymnt_d", "settlement_date", "debt_settlement_flag_date"],
    ],
)
def test_lendingclub_with_some_leaks_already_removed(lendingclub, blind, removed):
    assert_exact(blind(lendingclub.sample(6_000, seed=2).drop(removed), "loan_status", "issue_d"))


@pytest.mark.parametrize("name", ["open-loans-2007-2018", "percent-strings"])
def test_raw_exports_without_their_names(data, blind, name):
    tape = pl.read_csv(data / f"lendingclub/raw/{name}.csv", infer_schema=False)
    assert_exact(blind(tape, "loan_status", "issue_d", **STATUSES))


def test_a_simulated_book_without_its_names(blind):
    assert_exact(blind(simulate_book(6_000).tape, "loan_status", "issue_d", **STATUSES))


def test_the_2018_tape(data, audited, found):
    audit = audited(data / "lendingclub/loans-2018.csv.gz")
    assert audit.leaks == ["total_rec_late_fee", "last_pymnt_amnt", "last_pymnt_amnt.1"]
    assert audit.excluded["grade.1"] == audit.excluded["sub_grade.1"] == "duplicate"
    assert found(audit, "censored") == [None]


@pytest.mark.parametrize(
    ("path", "target", "protected", "codes"),
    [
        ("german/credit.csv", "default", ["age"], set()),
        ("taiwan/taiwan.csv", "default_payment_next_month", ["SEX", "MARRIAGE", "AGE"], set()),
        ("other/hmeq.csv", "BAD", [], set()),
        ("other/give-me-some-credit.csv.gz", "SeriousDlqin2yrs", ["age"], {(96, 98)}),
    ],
)
def test_honest_tapes_lose_nothing(data, audited, path, target, protected, codes):
    audit = audited(data / path, target=target)
    assert set(audit.excluded.values()) <= {"role", "protected"}
    assert audit.protected == protected
    assert set(audit.special_codes.values()) == codes


def test_hmeq_has_small_pure_regions_even_without_its_blanks(data, audited, found):
    audit = audited(
        pl.read_csv(data / "other/hmeq.csv", infer_schema=False).drop_nulls(), target="BAD"
    )
    assert audit.leaks == []
    assert "DEBTINC" in found(audit, "small-pure-region")


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize("rows", [2_000, 20_000])
def test_other_products(audited, blind, product, rows):
    simulated = simulate_product(product, rows)
    verdicts = blind(simulated.tape, TARGET, DATE)
    assert leaks_in(verdicts) == set(simulated.leaks)
    assert {verdicts[name] for name in simulated.honest} == {"feature"}
    honest = audited(simulated.tape.drop(simulated.leaks), target=TARGET, date=DATE)
    assert honest.features == list(simulated.honest)
