"""Panels: outcomes, summaries and the audit, on small tapes by hand and on simulated ones."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import obligor
from obligor.base.errors import InputError
from obligor.base.settings.audit import AuditSettings
from obligor.loans.labelling import loan_book
from obligor.loans.panel.book import saved_panel_book
from obligor.loans.tape import load_tape
from obligor.simulation.panel import TRAPS, simulate_panel
from obligor.stats.discrimination import Ranking

BY_DPD = {"period": "month", "default_when": "dpd >= 90"}
MONTH, DPD = pl.col("month"), pl.col("dpd")
COUNT = (MONTH // 100 - 2020) * 12 + MONTH % 100
DATE = pl.date(MONTH // 100, MONTH % 100, 1)


def book(tape, **options):
    asked = AuditSettings(**options)
    return loan_book(load_tape(tape, asked), asked)


def by_hand(**loans):
    rows = [(name, t, days) for name, own in loans.items() for t, days in own.items()]
    return pl.DataFrame(rows, ["loan_id", "month", "dpd"], orient="row")


@pytest.fixture(scope="module")
def simulated():
    return simulate_panel(1500, seed=3)


@pytest.fixture(scope="module")
def honest(simulated):
    return simulated.tape.drop(TRAPS)


@pytest.fixture(scope="module")
def expected(honest):
    return book(honest, **BY_DPD)


def test_outcomes_follow_cures_gaps_and_late_entry():
    tape = by_hand(
        cures={1: 0, 2: 60, 3: 90, 4: 0, 5: 0, 6: 60, 7: 90, 8: 120},
        gap={1: 30, 2: 0, 6: 0, 7: 0, 8: 0},
        late={7: 0, 8: 0},
    )
    loans = book(tape.reverse(), horizon=2, **BY_DPD)
    assert loans.table["month"].to_list() == [1, 2, 4, 5, 6, 1, 2, 6, 7, 7]
    assert loans.defaulted.tolist() == [1, 1, 0, 1, 1, 0, 0, 0, 0, 0]
    assert loans.table["periods_since_default"].to_list()[:5] == [None, None, 1, 2, 3]
    assert loans.table["worst_arrears_3"].to_list()[5:9] == [30, 30, 0, 0]
    assert loans.table["periods_since_arrears"].to_list()[5:] == [0, 1, 5, 6, None]
    assert loans.set_aside == {"already in default": 3, "no later period to watch": 2}
    assert (loans.maturity[-2:] < 1).all()
    assert (loans.maturity[:-2] == 1).all()


def test_where_chooses_rows_and_hides_no_default(honest, expected):
    current = book(honest, where="dpd = 0", **BY_DPD)
    assert current.defaulted.sum() == expected.defaulted[expected.state == 0].sum() > 0


STATUS = (
    pl.when(pl.col("status") == "Paid off")
    .then(pl.lit("Prepaid"))
    .when(DPD >= 90)
    .then(pl.lit("Default"))
    .when(DPD > 0)
    .then(pl.format("{}-{} days", DPD, DPD + 29))
    .otherwise(pl.lit("Current"))
)
LAYOUTS = {
    "numbered": ({"month": COUNT}, BY_DPD),
    "mmyyyy": ({"month": DATE.dt.strftime("%m%Y")}, BY_DPD),
    "month ends": ({"month": DATE.dt.month_end().dt.strftime("%d/%m/%Y")}, BY_DPD),
    "months late": ({"dpd": DPD // 30}, {"period": "month", "default_when": "DPD >= 3"}),
    "codes": (
        {"dpd": (DPD // 30).cast(pl.String).str.zfill(2)},
        {"period": "month", "default_when": "dpd >= 3"},
    ),
    "flag": ({"bad": (DPD >= 90).cast(pl.Int8)}, {"period": "month", "target": "bad"}),
    "sparse flag": (
        {"bad": pl.when(DPD >= 90).then(pl.lit("Y"))},
        {"period": "month", "target": "bad"},
    ),
    "status": ({"status": STATUS, "dpd": pl.lit(None)}, {"period": "month", "target": "status"}),
}


@pytest.mark.parametrize(("columns", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_the_same_book(honest, expected, columns, options, tmp_path):
    shuffled = honest.with_columns(**columns).sample(fraction=1, shuffle=True, seed=0)
    shuffled.write_csv(tmp_path / "panel.csv")
    loans = book(tmp_path / "panel.csv", **options)
    assert loans.set_aside == expected.set_aside
    assert len(loans) + sum(loans.set_aside.values()) == honest.height
    np.testing.assert_array_equal(loans.defaulted, expected.defaulted)
    np.testing.assert_allclose(loans.weights, expected.weights)
    assert_frame_equal(loans.roll_rates, expected.roll_rates)


def test_rows_watched_in_part_give_the_true_rate():
    tape, truth = simulate_panel(12_000, seed=5)
    tape = tape.drop(TRAPS).with_columns(truth=truth).filter(MONTH >= 202207)
    loans = book(tape.select("loan_id", "month", "dpd", "status", "truth"), horizon=12, **BY_DPD)
    for state in (0, 2):
        rows = (loans.state == state) & (loans.histories.watched < 12)
        rate = np.average(loans.defaulted[rows], weights=loans.weights[rows])
        assert rate == pytest.approx(loans.table["truth"].to_numpy()[rows].mean(), rel=0.12)


def test_roll_rates_match_a_count_of_pairs(honest, expected):
    later = honest.select("loan_id", n=COUNT - 1, later=DPD)
    pairs = honest.with_columns(n=COUNT).filter(dpd=60).join(later, on=["loan_id", "n"])
    rolls = expected.roll_rates.row(by_predicate=pl.col("from") == "60-89 days", named=True)
    assert (rolls["rows"], rolls["Default"]) == (pairs.height, (pairs["later"] == 90).mean())


@pytest.mark.parametrize("period", [MONTH, COUNT], ids=["calendar", "numbered"])
def test_the_audit_leaves_out_the_future_and_keeps_arrears(simulated, period):
    of_loan = {
        "end": period.max(),
        "n_obs": pl.len(),
        "x1": pl.col("balance").last(),
        "x2": (DPD >= 90).any().cast(pl.Int8),
        "x3": COUNT.max() - COUNT,
        "x4": period.filter(DPD >= 90).min(),
        "x7": (pl.col("status") == "Paid off").any(),
        "x8": 1.1 * (pl.col("loan_amount") - pl.col("balance").last()),
        "x5": DPD.shift(-3).fill_null(0),
        "x6": (DPD >= 90).shift(-1).fill_null(False).cast(pl.Int8),
    }
    tape = simulated.tape.with_columns(
        **{name: value.over("loan_id") for name, value in of_loan.items()},
        month=period,
        amount_overdue=DPD / 30 * pl.col("loan_amount") / 120,
        dpd_last_month=DPD.shift().over("loan_id"),
    )
    audit = obligor.audit(tape, **BY_DPD)
    assert {*TRAPS, *of_loan} <= set(audit.excluded)
    assert not [name for name in audit.features if name.startswith((*TRAPS, *of_loan))]
    kept = {"dpd", "balance", "credit_score", "amount_overdue", "dpd_last_month", "months_on_book"}
    assert kept <= set(audit.features)


def test_the_audit_of_a_plain_tape_names_the_option(honest):
    tape = honest.with_columns(bad=(DPD >= 90).cast(pl.Int8)).head(8000)
    [found] = [each for each in obligor.audit(tape, target="bad").findings if each.code == "panel"]
    assert "add --period month" in found.evidence


def test_the_mortgage_panel_loses_its_outcomes(data):
    audit = obligor.audit(data / "mortgage/panel.csv.gz", period="time", target="default_time")
    assert {"lgd_time", "res_time", "status_time", "payoff_time"} <= set(audit.audit.leaks)
    assert {"LTV_time", "balance_time", "orig_time_elapsed"} <= set(audit.features)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(4, 46), st.integers(0, 1000))
def test_nothing_after_a_period_changes_its_inputs(honest, expected, period, seed):
    later = period < COUNT
    scrambled = honest.filter(later).with_columns(pl.col("dpd", "balance", "status").shuffle(seed))
    tape = pl.concat([scrambled.sample(fraction=0.7, seed=seed), honest.filter(~later)])
    asked = AuditSettings(**BY_DPD)
    read = load_tape(tape, asked, expected.tape.rules)
    changed = saved_panel_book(read, asked, expected.panel, expected.outcome)
    earlier = [
        each.table.filter(each.period < expected.period.min() + period)
        for each in (expected, changed)
    ]
    both = earlier[0].join(earlier[1], on=["loan_id", "month"], how="semi")
    assert both.height == earlier[1].height > 0.9 * earlier[0].height
    assert_frame_equal(both, earlier[1], check_dtypes=False, check_column_order=False)


def test_copies_of_a_loan_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    outcome, loan = random.random(500) < 0.2, np.arange(500).repeat(6)
    score = outcome + random.normal(size=500)
    copied = Ranking(outcome[loan], score[loan], clusters=loan).auc_estimate()
    alone = Ranking(outcome, score).auc_estimate()
    assert copied.standard_error == pytest.approx(alone.standard_error, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"default_when": "dpd >= 90"}, "Name that column with --period"),
        ({"period": "month"}, "Say which rows are in default"),
        ({"period": "month", "target": "dpd"}, '--default-when "dpd >= N"'),
        ({"period": "month", "target": "final_status"}, "gives the final outcome"),
        (BY_DPD | {"default_when": "dpd >="}, "Cannot apply --default-when"),
        (BY_DPD | {"default_when": "dpd >= 900"}, "There are no defaults"),
        (BY_DPD | {"horizon": 60}, "too few for a horizon of 60"),
        (BY_DPD | {"id": "credit_score"}, "check --id and --period"),
        (BY_DPD | {"period": "status"}, "are not dates"),
    ],
)
def test_bad_options_name_their_cause(simulated, options, message):
    with pytest.raises(InputError, match=message):
        book(simulated.tape.head(12_000), **options)
