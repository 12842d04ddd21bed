"""Families of leaks, live books, the model check, and how a user settles a doubt."""

import numpy as np
import polars as pl
import pytest

import obligor
from obligor.base.errors import InputError
from obligor.simulation.book import simulate_book
from obligor.simulation.hardship import WAVE_TYPE

QUICK = {"target": "bad", "date": "made", "effort": "quick", "models": ["scorecard"], "jobs": 1}


def left_out(audit):
    return {*audit.leaks, *audit.doubtful}


def test_a_leaked_series_casts_doubt_on_a_parallel_one_but_on_no_other(loans, audited):
    repaid_in = np.where(loans.bad, 99, loans.random.integers(3, 12, loans.count))
    series = {}
    for month in range(1, 9):
        series[f"BAL{month}"] = np.where(month < repaid_in, loans.amount * 0.9**month, np.nan)
        series[f"PMT{month}"] = loans.uniform(50, 500)
    history = {f"bill_{month}": loans.uniform(0, 900) for month in range(1, 5)}
    audit = audited(loans.tape(**series, **history))
    assert left_out(audit) == set(series)
    assert audit.excluded["PMT1"] == "doubtful"


def test_unrelated_columns_with_numbers_for_names_are_no_series(loans, audited):
    columns = {f"X{place}": loans.noise() + 6 * loans.bad * (place < 3) for place in range(1, 7)}
    assert left_out(audited(loans.tape(**columns))) == {"X1", "X2"}


def test_a_block_that_fills_in_as_loans_age_but_not_a_field_that_stopped(loans, audited):
    age = (loans.made.max() - loans.made).astype(int) / 30.4375
    block = {name: np.where(age > 3 * k, loans.noise(), np.nan) for k, name in enumerate("abc", 1)}
    assert audited(loans.tape(**block)).doubtful == ["a", "b", "c"]
    assert left_out(audited(loans.tape(a=block["a"]))) == set()


def test_the_remaining_term_is_doubtful_but_the_term_is_not(loans, audited):
    age = (np.datetime64("2016-01") - loans.made.astype("M8[M]")).astype(int)
    term = loans.random.choice([60, 84, 120], loans.count)
    assert left_out(audited(loans.tape(a=term, b=term - age))) == {"b"}


def test_a_flag_that_matches_one_code_of_a_leak(loans, audited):
    prepaid = loans.chance(np.where(loans.bad, 0.04, 0.6))
    code = np.where(prepaid, 2, loans.bad & loans.chance(0.8))
    assert audited(loans.tape(a=prepaid, b=code)).leaks == ["a", "b"]


def test_a_kind_of_loan_is_no_leak_for_fixing_a_leaks_code(loans, audited):
    kind = np.where(loans.chance(np.where(loans.bad, 0.3, 0.02)), 2, loans.chance(0.5))
    months = 1 + kind + 3 * (loans.bad & (kind < 2) & loans.chance(0.6))
    assert left_out(audited(loans.tape(a=np.array(["x", "y", "z"])[kind], b=months))) == {"b"}


def test_a_plans_type_is_no_leak_for_fixing_its_length(audited):
    tape = simulate_book(12_000, plan_share=0.15).tape
    two_types = tape.filter(pl.col("hardship_type").is_in([WAVE_TYPE, "ST0650PV01"]))
    assert "hardship_type" in audited(two_types, moment="hardship", closed_only=True).features


def test_a_short_loans_repayment_date_is_a_leak_but_its_due_date_is_not(loans, audited):
    days = np.where(loans.chance(np.where(loans.bad, 0.8, 0.2)), 30, 15)
    late = np.where(loans.bad, loans.uniform(1, 20), loans.uniform(-8, 12))
    tape = loans.tape(days=days, a=loans.made + days, b=loans.made + (days + late).astype(int))
    assert left_out(audited(tape)) == {"b"}


def test_a_name_of_servicing_counts_only_beside_a_leak_of_its_kind(loans, audited):
    tape = loans.tape(próxima_cuota=loans.uniform(50, 500), recuperado=loans.bad * loans.amount)
    assert left_out(audited(tape)) == {"recuperado"}
    paid = loans.amount * np.where(loans.bad, loans.uniform(0, 0.7), loans.uniform(1, 1.3))
    assert audited(tape.with_columns(total_pagado=paid)).doubtful == ["próxima_cuota"]


@pytest.mark.parametrize("name", ["late_payments", "missed_payments", "outstanding_debt"])
def test_an_applicants_record_may_reach_certain_default_in_its_tail(loans, audited, name):
    count = loans.random.poisson(1, loans.count) + 9 * (loans.bad & loans.chance(0.07))
    assert left_out(audited(loans.tape(**{name: count}))) == set()


def test_lendingclubs_list_applies_without_its_status_column(loans, audited):
    noise = {name: loans.noise() for name in ("last_pymnt_amnt", "hardship_flag")}
    assert audited(loans.tape(**noise)).leaks == ["last_pymnt_amnt"]
    own = {name: loans.noise() for name in ("loan_amnt", "annual_inc", "revol_bal")}
    assert audited(loans.tape(**noise, **own)).leaks == list(noise)


def test_what_is_fixed_at_funding_is_left_out(loans, audited):
    funded = loans.amount * np.where(loans.chance(0.1), 0.8, 1)
    tape = loans.tape(
        funded_amount=funded,
        Investors=loans.random.poisson(40, loans.count),
        disbursed_on=loans.made + loans.random.integers(0, 9, loans.count),
        first_due=loans.made + loans.random.integers(20, 50, loans.count),
    )
    assert audited(tape).features == ["score", "amount", "first_due"]
    assert "funded_amount" in audited(tape.drop("amount")).features


@pytest.mark.parametrize("horizon", [None, 6])
def test_a_live_book_loses_its_leaks_and_keeps_what_only_young_loans_have(loans, audited, horizon):
    age = (loans.made.max() - loans.made).astype(int) / 30.4375
    lasted = np.where(loans.bad, loans.uniform(4, 30), loans.uniform(1, 250))
    lasted = np.where(loans.bad & (age < 16), 99, lasted)
    ended = lasted < age
    tape = loans.tape(
        bad=np.where(ended, np.where(loans.bad, "Charged Off", "Fully Paid"), "Current"),
        closed=loans.later(lasted, ended),
        a=(loans.bad | ~ended) * loans.uniform(100, 900),
        b=(ended & loans.bad & loans.chance(0.4)) * loans.uniform(10, 500),
        new_field=np.where(age < 16, loans.noise(), np.nan),
        new_product=(age < 16) & loans.chance(0.9),
    )
    audit = audited(tape, default_date="closed", horizon=horizon)
    assert left_out(audit) == {"a", "b"}


def test_the_terminal_names_a_doubtful_column_with_both_aucs(loans):
    tape = loans.tape(**{"new score": loans.noise() + 2.05 * loans.bad})
    result = obligor.train(tape, **QUICK)
    without, with_it = result.audit.impact.aucs.values()
    assert without < 0.72 and with_it > 0.9
    assert f"{without:.3f} without it and {with_it:.3f} with" in result.summary()
    assert "--keep 'new score'" in result.summary()
    assert "0 leaks and 1 doubtful column left out" in result.summary()


def test_training_stops_on_perfect_prediction_until_it_is_settled(loans, audited):
    # Neither flag says anything alone, but they differ on exactly the defaults.
    flag = loans.chance(0.5)
    tape = loans.tape(a1=flag, a2=flag ^ loans.bad)
    with pytest.raises(InputError, match=r"all but perfect.*--drop.*--keep.*: a[12] a[12]$"):
        obligor.train(tape, **QUICK)
    assert audited(tape, keep="a2").impact.unsettled == ["a1"]
    kept = audited(tape, keep="a*").impact
    assert (sorted(kept.dominant), kept.unsettled) == (["a1", "a2"], [])
    assert audited(tape, drop="a2").impact.dominant == []
    assert audited(tape.rename({"a2": "paid"})).doubtful == ["paid"]


def test_patterns_give_way_to_names_and_bring_back_no_trait(loans, audited):
    columns = {"pay_1": loans.bad * loans.amount, "pay_2": loans.noise(), "pay_3": loans.noise()}
    tape = loans.tape(**columns, age=loans.uniform(18, 80), blank=pl.Series([None] * loans.count))
    assert audited(tape, drop="PAY*", keep="pay_3").features == ["score", "amount", "pay_3"]
    assert audited(tape, keep="*", drop="score").features == ["amount", *columns]
    with pytest.raises(InputError, match=r"No column matches 'PMT\*'"):
        audited(tape, drop="PMT*")
