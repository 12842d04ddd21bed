"""``obligor provision``, on simulated books whose expected loss is known."""

import datetime
import json
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import obligor
from obligor import InputError
from obligor.losses.economy import Published

AS_OF = "2024-12-31"
AGE = 12 * (2024 - pl.col("opened").dt.year()) + 12 - pl.col("opened").dt.month()


@pytest.fixture(scope="module")
def whole(live, live_run):
    return obligor.provision(live_run, live.tape)


@pytest.fixture
def copies(live):
    """Return one current loan, a year old, once for each value of the columns given."""
    year_old = pl.col("opened") == datetime.date(2023, 12, 31)
    loan = live.tape.filter(year_old, status="Current", days_past_due=0).head(1)

    def copy(**columns):
        changes = pl.DataFrame(columns)
        return loan.drop(columns, strict=False).join(changes, how="cross")

    return copy


def test_the_total_is_near_the_truth_and_its_parts_add_up(live, whole):
    truth, (low, high) = live.expected_loss.sum(), whole.lifetime_loss_interval
    assert whole.lifetime_loss == approx(truth, rel=0.07)
    assert 0.8 * truth < low < truth < high < 1.2 * truth
    assert whole.open_loans == (live.tape["status"] == "Current").sum()
    assert whole.by_month["loss"].sum() == approx(whole.lifetime_loss)
    sums = whole.coverage.group_by("by").agg(pl.col("provision").sum())["provision"]
    assert sums.to_list() == approx([whole.loans["provision"].sum()] * 3)


def test_arrears_move_the_loss_between_loans_and_are_not_counted_twice(live, live_run, whole):
    assert whole.forecaster.losses.roll_rates.loans > 30
    blind = obligor.provision(live_run, live.tape.drop("days_past_due"))
    assert blind.lifetime_loss == approx(whole.lifetime_loss, rel=0.04)
    assert "too low a provision" in blind.summary()
    assert "too low a provision" not in whole.summary()


def test_losses_and_balances_are_never_inputs(live, live_run, train_live):
    assert {"net_loss", "balance"}.isdisjoint(live_run.audit.features)
    with pytest.raises(InputError, match="cannot be a feature"):
        train_live(live.tape.head(3000), loss="net_loss", keep="net_loss")


def test_stages_follow_the_days_past_due(live_run, copies):
    tape = copies(days_past_due=[0, 30, 89, 90])
    loans = obligor.provision(live_run, tape, as_of=AS_OF).loans
    assert loans["stage"].to_list() == [1, 2, 2, 3]
    assert loans["provision"].is_sorted()
    assert loans["provision"][3] == approx(tape["balance"][3] * loans["lgd"][3])


def test_the_lenders_own_stage_overrides_the_rules(live_run, copies):
    tape = copies(days_past_due=[120, 0, 0, 45], ifrs9_stage=["1", "Stage 2", "3", None])
    loans = obligor.provision(live_run, tape, as_of=AS_OF).loans
    assert loans["stage"].to_list() == [1, 2, 3, 2]
    assert (loans["lifetime_probability"] == 1).to_list() == [False, False, True, False]
    with pytest.raises(InputError, match="is not a stage"):
        obligor.provision(live_run, copies(stage=["funded"]))


def test_a_default_stays_certain_in_any_stage(live_run, copies):
    tape = copies(status=["Default"] * 3, balance=500, ifrs9_stage=[1, 2, 3])
    result = obligor.provision(live_run, tape, bad="Default", as_of=AS_OF)
    assert result.loans["stage"].to_list() == [1, 2, 3]
    assert result.loans["provision"].to_list() == approx([500 * result.loans["lgd"][0]] * 3)
    assert "in default, in stage 1 or 2: 2" in result.summary()


def test_a_bucket_of_arrears_counts_as_its_least(live_run, copies):
    def provide(*buckets):
        tape = copies(bucket=buckets).drop("days_past_due")
        return obligor.provision(live_run, tape, as_of=AS_OF, days_past_due="bucket")

    result = provide("Current", "1-29", "30-59", "60 - 89 days", "90+", "1,200", "XX")
    assert result.loans["days_past_due"].to_list() == [0, 1, 30, 60, 90, 1200, 0]
    assert result.filled_in == {"days_past_due": 1}
    with pytest.raises(InputError, match="neither days past due nor buckets"):
        provide(*"ABDEFGHIJK")


def test_a_default_that_closed_later_was_on_the_books(live_run, copies):
    day = datetime.date
    written_off = copies(
        loan_id=["earlier", "later", "open then"],
        status="Charged Off",
        balance=0.0,
        defaulted=[day(2024, 4, 30), day(2024, 5, 31), day(2024, 9, 30)],
        closed=[day(2024, 5, 31), day(2024, 11, 30), day(2024, 12, 31)],
    )
    options = {"as_of": "2024-06-30", "default_date": "defaulted"}
    loans = obligor.provision(live_run, written_off, **options).loans
    assert loans["loan_id", "stage"].rows() == [("later", 3), ("open then", 1)]
    assert loans["exposure"][0] > loans["exposure"][1] > 0


def test_losses_in_money_without_an_amount_are_refused_first(live, train_live, monkeypatch):
    monkeypatch.delattr("obligor.training.intake.audit_loans")
    with pytest.raises(InputError, match="Name the sum lent"):
        train_live(live.tape.head(2000).drop("amount"), loss="net_loss")


def test_only_loans_on_the_books_carry_a_provision(live_run, copies):
    statuses = ["Default", "Default", "Charged Off", "Fully Paid", "Sold", "Current"]
    tape = copies(status=statuses, balance=[500, 0, 500, 0, 500, 0], loan_id=list("abcdef"))
    named = {"bad": ["Default", "Charged Off"], "as_of": AS_OF}
    result = obligor.provision(live_run, tape, **named)
    assert result.loans["loan_id", "stage", "exposure"].rows() == [("a", 3, 500), ("f", 1, 0)]
    assert result.provision == approx(500 * result.loans["lgd"][0])
    assert sum(result.set_aside.values()) == 4


def test_a_loan_past_its_term_is_overdue_unless_it_owes_nothing(live_run, copies):
    opened = [datetime.date(2021, month, 28) for month in (11, 5, 5, 5)]
    loans = copies(opened=opened, balance=[800, 800, None, 0], amount=10_000, interest_rate=0.12)
    tape = loans.with_columns(term_months=36).drop("days_past_due")
    result = obligor.provision(live_run, tape, as_of=AS_OF)
    assert result.loans["stage"].to_list() == [1, 3, 3, 1]
    # With no balance shown, it owes the principal of its last instalment of 332.14.
    assert result.loans["exposure"].to_list() == approx([800, 800, 332.1431 / 1.01, 0])
    assert result.loans["lifetime_loss"][0] > 0
    screen = " ".join(result.summary().split())
    assert "2 in stage 1, 2 in stage 3" in screen and "balance is 0 for 1 open loan" in screen
    assert "nothing to stage by" not in screen


def test_cecl_takes_every_lifetime_loss(live, live_run, whole):
    cecl = obligor.provision(live_run, live.tape, standard="cecl")
    assert cecl.provision == approx(whole.lifetime_loss)
    assert whole.provision < 0.8 * cecl.provision


def test_a_new_loan_loses_what_score_expects(live, live_run):
    new = live.tape.filter(opened=datetime.date(2024, 12, 31))
    expected = obligor.score(live_run, new)["expected_loss"].sum()
    assert obligor.provision(live_run, new).lifetime_loss == approx(expected, rel=0.15)


def test_parts_a_ledgers_sign_and_order_change_nothing(live, live_run, whole, tmp_path, command):
    tape = live.tape.reverse().with_columns(-pl.col("balance"))
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(tape.iter_slices(7000)):
        part.write_csv(tmp_path / "parts" / f"{number}.csv")
    live_run.save(tmp_path / "run")
    model, out = tmp_path / "run" / "model.obligor", tmp_path / "out"
    status, printed, _ = command("provision", model, tmp_path / "parts", "--out", out)
    assert status == 0
    assert "model's estimate" in printed
    loans = pl.read_csv(out / "loans.csv").reverse()
    assert loans.columns[:6] == "loan_id stage exposure lgd lifetime_loss provision".split()
    assert loans["provision"].to_list() == approx(whole.loans["provision"].to_list())
    assert json.loads((out / "results.json").read_bytes())["provision"] == approx(whole.provision)
    assert "Back-test: the book was rewound" in (tmp_path / "run" / "report.html").read_text(
        "utf-8"
    )


def test_an_earlier_date_rewinds_the_tape(live, live_run):
    date = datetime.date(2022, 12, 31)
    result = obligor.provision(live_run, live.tape, as_of=date)
    then = live.tape.filter(pl.col("opened") <= date, (pl.col("closed") > date).fill_null(True))
    assert result.open_loans == then.height
    assert result.loans["exposure"].min() > 0
    assert result.loans.filter(pl.col("age") <= pl.col("term"))["stage"].max() == 1
    unused = obligor.provision(live_run, live.tape.drop("days_past_due"), as_of=date)
    assert unused.loans.equals(result.loans)


def test_balances_date_a_book_that_has_stopped_lending(live, live_run):
    tape = live.tape.filter(pl.col("opened") < datetime.date(2024, 1, 1), status="Current")
    found, told = (obligor.provision(live_run, tape, as_of=date) for date in (None, AS_OF))
    assert (str(found.as_of), found.provision) == (AS_OF, approx(told.provision))
    assert "Give --as-of if that is wrong" in " ".join(found.summary().split())
    earlier = obligor.provision(live_run, tape, as_of="2023-12-31")
    assert (earlier.rewound, earlier.exposure) == (False, approx(tape["balance"].sum()))


@pytest.mark.parametrize("closures", [True, False])
def test_equal_payments_of_principal_do_not_move_the_date(live, live_run, closures):
    pool = live.tape.filter(AGE.is_between(20, 22), (pl.col("status") == "Current") | closures)
    left = (pl.col("balance") > 0) * pl.col("amount") * (1 - AGE / pl.col("term_months"))
    result = obligor.provision(live_run, pool.with_columns(balance=left))
    assert (str(result.as_of), result.dated_by_balances) == (AS_OF, not closures)


def test_balances_under_an_undrawn_amount_give_no_date(live, live_run):
    tape = live.tape.filter(status="Current").with_columns(0.8 * pl.col("balance"))
    assert str(obligor.provision(live_run, tape).as_of) == AS_OF


def test_a_balance_is_found_by_its_values(live, live_run, whole):
    owes = pl.col("balance") > 0
    decoys = live.tape.with_columns(
        a=owes * pl.col("amount"), b=pl.col("amount") - pl.col("balance"), c=0.2 * pl.col("balance")
    )
    found = obligor.provision(live_run, decoys.rename({"balance": "d"}))
    assert (found.columns["balance"], found.provision) == ("d", approx(whole.provision))
    assert "'d' is taken for the balance" in " ".join(found.summary().split())
    assert "balance" not in obligor.provision(live_run, decoys.drop("balance")).columns


def test_defaults_that_are_left_out_for_want_of_a_balance_are_flagged(live_run, copies):
    tape = copies(status=["Default", "Current"], closed=[datetime.date(2024, 9, 30), None])
    result = obligor.provision(live_run, tape.drop("balance"), bad="Default", as_of=AS_OF)
    screen = " ".join(result.summary().split())
    assert "leaves out 1 defaulted loan" in screen and "owes with --balance" in screen


def test_a_few_slow_payers_in_an_amortising_book_have_no_balloon(live, live_run):
    slow = (pl.int_range(pl.len()) % 200 == 0) & (pl.col("balance") > 0)
    tape = live.tape.with_columns(balance=pl.when(slow).then("amount").otherwise("balance"))
    assert obligor.provision(live_run, tape).loans["balloon"].max() == 0
    unpaid = tape.with_columns(balance=(pl.col("balance") > 0) * pl.col("amount"))
    assert obligor.provision(live_run, unpaid).loans["balloon"].max() == 1


def test_undated_payoffs_still_count_in_a_loans_survival(live, train_live):
    defaulted = pl.when(pl.col("status") == "Charged Off").then("closed")
    tape = live.tape.with_columns(defaulted=defaulted).drop("closed")
    result = obligor.provision(train_live(tape, default_date="defaulted"), tape)
    assert result.lifetime_loss == approx(live.expected_loss.sum(), rel=0.1)


def test_a_horizon_model_provides_for_whole_lives(live, train_live):
    result = obligor.provision(train_live(live.tape, horizon=12), live.tape)
    assert result.lifetime_loss == approx(live.expected_loss.sum(), rel=0.1)


def test_the_back_test_sets_a_forecast_beside_the_losses_since(live, live_run):
    backtest = live_run.loss_backtest
    date = backtest.as_of
    since = live.tape.filter(pl.col("opened") <= date, pl.col("closed") > date)
    assert backtest.actual == approx(since["net_loss"].sum())
    assert backtest.low < backtest.actual < backtest.high


def test_what_cannot_give_a_provision_is_refused(live, live_run, copies, scenario):
    refusals = {
        "no open loan": (live.tape.filter(status="Fully Paid").head(50), {}),
        "each loan's age": (copies(loan_id=[1]).drop("opened"), {}),
        "no column 'owed'": (copies(loan_id=[1]), {"balance": "owed"}),
        "with --economy": (copies(loan_id=[1]), {"scenario": {scenario("a.csv", 5): 1}}),
        "add up to 1": (copies(loan_id=[1]), {"scenario": ["a.csv=0.5", "b.csv=0.3"]}),
    }
    for message, (tape, options) in refusals.items():
        with pytest.raises(InputError, match=message):
            obligor.provision(live_run, tape, **options)
    released = next((Path(__file__).parents[1] / "scoring/released/1").glob("*.obligor"))
    with pytest.raises(InputError, match="Train it again"):
        obligor.provision(released, live.tape)
    with pytest.raises(InputError, match="--end-date"):
        obligor.provision(live_run.model.model_copy(update={"curves": None}), live.tape)


def test_the_economy_is_found_and_noise_is_not(cyclical, cyclical_run):
    real, noise = cyclical_run.model.policy.losses.experience.drivers
    assert (real.series.name, real.verdict, real.measure) == ("unemployment", "used", "level")
    assert real.effect == approx(0.4, abs=2.5 * real.standard_error)
    assert (noise.series.name, noise.verdict) == ("rainfall", "within noise")
    low, high = obligor.provision(cyclical_run, cyclical.tape).lifetime_loss_interval
    assert low < cyclical.expected_loss.sum() < high


def test_a_wrong_sign_is_reported_and_not_used(cyclical, train_live):
    run = train_live(cyclical.tape, economy=cyclical.economy.rename({"unemployment": "gdp_growth"}))
    assert not run.model.policy.losses.experience.used
    assert run.tables["economy"]["verdict"].to_list() == ["wrong sign"]


def test_a_value_counts_only_once_it_is_published(cyclical, cyclical_run):
    series = cyclical_run.model.policy.losses.experience.used[0].series
    assert series.values[-1] == cyclical.economy["unemployment"][-2]
    quarters = pl.int_range(3, 120, 3, eager=True).to_numpy()
    known = Published("rate", quarters, quarters / 3).known_in(61)
    assert known.values[-5:] == (19, 19, 19, 20, 20)


def test_scenarios_are_weighed_by_their_losses(cyclical, cyclical_run, scenario):
    calm, slump = scenario("calm.csv", 5, 5), scenario("slump.csv", 7, 10, 9)

    def loss(weights):
        return obligor.provision(cyclical_run, cyclical.tape.head(500), scenario=weights)

    low, high = (loss({path: 1}).lifetime_loss for path in (calm, slump))
    assert high > 1.5 * low
    assert loss([f"{calm}=75", f"{slump}=25"]).lifetime_loss == approx(0.75 * low + 0.25 * high)
    with pytest.raises(InputError, match="same unit"):
        loss({scenario("shares.csv", 0.05, 0.09): 1})
    with pytest.raises(InputError, match="lacks the series"):
        loss({scenario("other.csv", 5, column="gdp"): 1})
