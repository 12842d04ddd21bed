"""The steps of docs/methods/provision.md, in plain Python, give each loan's figures."""

import csv
import json

import polars as pl
from pytest import approx

import obligor


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def by_hand(loan, curves, calendar, missed):
    p, age, term = float(loan["default_probability"]), int(loan["age"]), float(loan["term"])
    monthly, roll = float(loan["rate"]) / 12, float(loan["roll_rate"])
    exposure, lgd = float(loan["exposure"]), float(loan["lgd"])
    curve = [row for row in curves if float(row["term"]) == term]

    def defaulted(a):
        odds = p / (1 - p) * float(curve[a]["odds_ratio"])
        return odds / (1 + odds)

    def prepaid(a):
        return (1 - defaulted(-1)) * float(curve[a]["prepaid_share"])

    def schedule(payments):
        balloon, to_run = float(loan["balloon"]), min(max(term - payments, 1), term)
        amortising = (1 - (1 + monthly) ** -to_run) / (1 - (1 + monthly) ** -term)
        return balloon + (1 - balloon) * amortising

    lifetime = provision = roll * exposure * lgd
    for month in calendar:
        k = int(month["months_ahead"])
        if k == 1:
            survival = 1 - roll
        if (a := age + k) >= len(curve):
            continue
        still_open = 1 - defaulted(a - 1) - prepaid(a - 1)
        factors = loan["loan_factor"], curve[a]["age_factor"], month["calendar_factor"]
        h = (defaulted(a) - defaulted(a - 1)) / still_open
        for factor in factors:
            h *= float(factor)
        owed = exposure * schedule(a - missed) / schedule(age)
        loss = float(month["weight"]) * survival * h * owed * lgd
        survival *= 1 - h - (prepaid(a) - prepaid(a - 1)) / still_open
        lifetime += loss
        provision += loss / (1 + monthly) ** k if k <= 12 or loan["stage"] != "1" else 0
    return lifetime, provision


def test_any_loan_can_be_redone(cyclical, cyclical_run, scenario, tmp_path):
    days = pl.Series("days_past_due", [0, 0, 10, 45, 70, 120] * 10)
    tape = cyclical.tape.filter(status="Current").head(60).with_columns(days)
    unpaid = pl.col("amount") * pl.Series([0.0, 0, 0, 0.8, 1] * 12)
    tape = tape.with_columns(balance=pl.max_horizontal("balance", unpaid))
    paths = {scenario("calm.csv", 5, 5): 0.7, scenario("slump.csv", 6, 9, 8): 0.3}
    out = tmp_path / "out"
    obligor.provision(cyclical_run, tape, out=out, scenario=paths, as_of="2024-12-31")
    loans, *tables = (rows_of(out / f"{name}.csv") for name in ("loans", "curves", "calendar"))
    results = json.loads((out / "results.json").read_bytes())
    worked = [by_hand(loan, *tables, results["losses"]["exposure"]["missed"]) for loan in loans]
    assert {loan["stage"] for loan in loans} == {"1", "2", "3"}
    assert {0, 1} < {float(loan["balloon"]) for loan in loans}
    for name, figures in zip(
        ("lifetime_loss", "provision"), zip(*worked, strict=True), strict=True
    ):
        assert [float(loan[name]) for loan in loans] == approx(figures)
        assert results[name] == approx(sum(figures))
