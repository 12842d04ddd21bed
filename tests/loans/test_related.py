import asyncio
import datetime as dt

import httpx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import obligor
from obligor.base.errors import InputError
from obligor.base.settings.audit import RelatedAuditSettings
from obligor.loans.related.joining import load_like, load_with_related
from obligor.scoring.service.app import create_app
from obligor.simulation.history import simulate_history

QUICK = {"target": "defaulted", "models": "scorecard", "effort": "quick", "jobs": 1}
DECIDED = "2024-06-10 10:00:00"


def joined(tape, related, **options):
    return load_with_related(tape, RelatedAuditSettings(related=related, **options))


def post(app, body):
    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.post("http://localhost/score", json=body)

    return asyncio.run(send())


def table(text):
    return pl.read_csv(text.replace("    ", "").strip().encode(), infer_schema=False)


@pytest.fixture(scope="module")
def history():
    return simulate_history(2500, seed=1)


@pytest.fixture(scope="module")
def trained(history):
    return obligor.train(history.tape, related=history.related, **QUICK)


@pytest.fixture(scope="module")
def candidates(history):
    return joined(history.tape, history.related, target="defaulted")


@pytest.fixture
def tape():
    return pl.DataFrame(
        {
            "loan_id": ["L1", "L2", "L3"],
            "customer_id": ["A", "B", "C"],
            "approved_at": [DECIDED] * 3,
            "amount": [600, 100, 100],
        }
    )


def test_summaries_match_a_hand_calculation(tape):
    loans = table("""
    loan_id,customer_id,approved_at,amount,due_date,repaid_date,status
    K1,A,2024-01-01 09:00:00,100,2024-02-01,2024-02-05 12:00:00,good
    K2,A,2024-03-01 09:00:00,200,2024-06-08,2024-06-10 09:00:00,good
    K3,A,2024-04-01 09:00:00,300,2024-06-01,2024-06-10 11:00:00,bad
    K4,A,2024-06-01 09:00:00,200,2024-07-01,2024-09-01 11:00:00,bad
    L1,A,2024-06-09 10:00:00,600,2024-07-10,2024-12-01 11:00:00,bad
    K5,A,2024-08-01 09:00:00,900,2024-09-02,2024-09-03 11:00:00,good
    K6,B,2024-01-01 09:00:00,100,2024-02-03,2024-01-31 12:00:00,bad
    """)
    found = joined(tape, {"past": loans}, date="approved_at", on="customer_id").table
    expected = {
        "past_number": [4, 1, 0],
        # 4 and 2 days late, and 9 overdue at the decision. The fourth is not due yet.
        "past_average_days_late": [5, -3, None],
        "past_most_days_late": [9, -3, None],
        "past_number_with_no_repaid_date_yet": [2, 0, 0],
        "past_number_with_status_bad": [0, 1, 0],
        "past_fewest_days_since_approved_at": [9, 161, None],
        "this_loan_over_past_average_amount": [3, 1, None],
    }
    assert found[list(expected)].to_dict(as_series=False) == expected


def as_at_decision(history, random):
    """Return the tables with everything after each decision removed, or else made up anew."""
    decided = history.tape.select("customer_id", decided="issue_date")
    accounts, instalments = (
        each.join(decided, on="customer_id") for each in history.related.values()
    )

    def rewritten(rows, start, event, value, other):
        later = (pl.col(event) >= pl.col("decided")).fill_null(True)
        days, erased = random.integers(0, 300, rows.height), random.random(rows.height) < 0.5
        moved = pl.when(~pl.Series(erased)).then(
            pl.col("decided") + pl.duration(days=pl.Series(days))
        )
        rows = rows.with_columns(
            pl.when(later).then(moved).otherwise(event).alias(event),
            pl.when(later).then(pl.lit(other)).otherwise(value).alias(value),
        )
        kept = (pl.col(start) < pl.col("decided")) | pl.Series(random.random(rows.height) < 0.3)
        return rows.filter(kept).drop("decided").sample(fraction=1, shuffle=True, seed=0)

    return {
        "accounts": rewritten(accounts, "issue_date", "closed_date", "status", "open"),
        "instalments": rewritten(instalments, "due_date", "paid_date", "amount_paid", 7.0),
    }


@pytest.mark.parametrize("seed", range(3))
def test_nothing_dated_after_a_decision_changes_a_summary_or_a_score(
    history, trained, candidates, seed
):
    other = as_at_decision(history, np.random.default_rng(seed))
    names = list(candidates.related.summaries)
    again = load_like(history.tape, RelatedAuditSettings(related=other), candidates)
    assert len(names) > 60
    assert_frame_equal(again.table[names], candidates.table[names], check_exact=True)
    scores = (
        trained.model.predict(history.tape, related=each) for each in (history.related, other)
    )
    assert_frame_equal(*scores, check_exact=True)


def test_a_model_comes_near_the_truth_and_not_beyond_it(trained):
    new = simulate_history(6000, seed=2)
    probability = trained.model.predict(new.tape, related=new.related)["default_probability"]
    best, own = (
        roc_auc_score(new.tape["defaulted"], p) for p in (new.true_probability, probability)
    )
    assert best - 0.025 < own < best + 0.003
    assert 1 <= len(trained.model.derived) <= 10
    assert trained.audit.leaks == []


def test_the_outcomes_of_test_loans_choose_no_summary(history, trained):
    tested = pl.col("loan_id").is_in(trained.split.test.table["loan_id"].implode())
    outcome = pl.when(tested).then(pl.col("defaulted").shuffle(0)).otherwise("defaulted")
    again = obligor.train(history.tape.with_columns(outcome), related=history.related, **QUICK)
    assert again.audit.features == trained.audit.features


def test_files_nested_rows_and_written_summaries_score_alike(history, trained, tmp_path, command):
    trained.save(tmp_path / "run")
    model, tape = tmp_path / "run/model.obligor", history.tape.head(40)
    expected = trained.model.predict(tape, related=history.related)["default_probability"].to_list()
    tape.write_csv(tmp_path / "new.csv")
    files = []
    for number, rows in enumerate(reversed(history.related.values())):
        rows.write_csv(tmp_path / f"renamed-{number}.csv")
        files += ["--related", tmp_path / f"renamed-{number}.csv"]
    out = tmp_path / "scored.csv"
    assert (
        command("score", model, tmp_path / "new.csv", *files, "--summaries", "--out", out)[0] == 0
    )
    written = pl.read_csv(out)
    assert written["default_probability"].to_list() == pytest.approx(expected, abs=1e-12)
    with_summaries = trained.model.predict(tape.hstack(written[list(trained.model.derived)]))
    assert with_summaries["default_probability"].to_list() == pytest.approx(expected, abs=1e-12)

    def nested(loan):
        own = pl.col("customer_id") == loan["customer_id"]
        return loan | {
            name: rows.filter(own).drop("customer_id").cast(pl.String).to_dicts()
            for name, rows in history.related.items()
        }

    loans = [nested(loan) for loan in tape.cast(pl.String).to_dicts()]
    app = create_app(obligor.load(model), "")
    answers = post(app, loans).json()
    assert [each["default_probability"] for each in answers] == pytest.approx(expected, abs=1e-12)
    assert post(app, loans[3]).json()["default_probability"] == pytest.approx(expected[3])
    no_rows = loans[0] | {"accounts": [], "instalments": []}
    assert post(app, no_rows).status_code == 200
    refused = post(app, tape.cast(pl.String).row(0, named=True))
    assert refused.status_code == 422
    assert "related table" in refused.text


def test_a_file_with_only_a_header_means_no_history(history, trained, tmp_path):
    for name, rows in history.related.items():
        rows.clear().write_csv(tmp_path / f"{name}.csv")
    loan = history.tape.row(0, named=True)
    from_files = trained.model.predict(loan, related=sorted(tmp_path.iterdir()))
    assert_frame_equal(
        from_files, trained.model.predict(loan | {"accounts": [], "instalments": []})
    )


def test_an_export_defines_each_summary(trained, tmp_path):
    obligor.export(trained.model, format="sql", out=tmp_path / "model.sql")
    header = " ".join((tmp_path / "model.sql").read_text().replace("--", "").split())
    assert all(definition in header for definition in trained.model.derived.values())


def test_monitoring_summarises_the_new_tables(trained):
    new = simulate_history(1500, seed=3)
    result = obligor.monitor(trained.model, new.tape, related=new.related)
    assert (result.loans, result.score.drifted) == (1500, [])


def test_days_counted_from_the_decision_date_the_rows():
    tape = pl.DataFrame({"SK_ID_CURR": [100001, 100002, 100003], "AMT_CREDIT": [5, 6, 7]})
    rows = table("""
    SK_ID_CURR,DAYS_INSTALMENT,DAYS_ENTRY_PAYMENT,AMT_INSTALMENT,AMT_PAYMENT
    100001,-60,-55,100,50
    100001,-20,12,100,100
    100001,10,11,100,100
    100002,-30,-31,200,200
    """)
    found = joined(tape, {"paid": rows}).table
    assert found["paid_most_days_late"].to_list() == [20, -1, None]
    assert found["paid_average_amt_payment_against_amt_instalment"].to_list() == [0.25, 1, None]


def test_a_month_counts_only_once_it_has_ended(tape):
    rows = table("customer_id,month,dpd\nA,2024-04,0\nA,2024-05,30\nA,2024-06,60\nB,2024-03,0")
    assert joined(tape, {"m": rows}, date="approved_at").table["m_highest_dpd"].to_list() == [
        30,
        0,
        None,
    ]


def test_a_table_with_a_row_per_key_is_joined_and_cut_in_time(tape):
    rows = table(
        "customer_id,report_date,score\nA,2024-06-03,700\nB,2024-06-20,400\nA,2024-06-03,700"
    )
    found = joined(tape, {"bureau": rows}, date="approved_at")
    assert found.table["score"].to_list() == [700, None, None]
    assert "2 of 3 loans have no earlier row" in found.notes[-2]
    assert "but 1 repeat" in found.notes[-1]


def test_a_status_that_no_date_closes_is_left_out(history):
    found = joined(history.tape, {"accounts": history.related["accounts"].drop("closed_date")})
    assert not [name for name in found.table.columns if "status" in name]
    assert "'status' may have changed after the decision" in found.notes[-1]


def test_an_undated_table_that_predicts_too_well_is_left_out(history):
    payments = history.related["instalments"]["customer_id", "amount_due", "amount_paid"]
    audit = obligor.audit(history.tape, target="defaulted", related={"payments": payments})
    assert not [name for name in audit.features if "payments" in name]
    assert any("cannot be cut in time" in finding.evidence for finding in audit.findings)


def test_summaries_of_a_protected_or_dropped_column_are_left_out(history):
    accounts = history.related["accounts"].drop("closed_date", "status")
    sex = np.random.default_rng(0).choice(["M", "F"], accounts.height)
    related = {"accounts": accounts.with_columns(holder=sex).rename({"amount": "principal"})}
    audit = obligor.audit(history.tape, target="defaulted", related=related, drop="principal")
    assert "accounts_number" in audit.features
    assert not [name for name in audit.features if "holder" in name or "principal" in name]
    assert audit.excluded["accounts_share_with_holder_m"] == "protected"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"person": [1, 2], "x": [1, 2]}, {"date": "approved_at"}, "--on TAPE_COL=TABLE_COL"),
        ({"customer_id": ["A"], "x": [1]}, {"on": "client"}, "--on names 'client'"),
        ({"p": ["X", "Y"], "x": [1, 2]}, {"on": "customer_id=p"}, "No loan's 'customer_id'"),
        ({"customer_id": ["A"], "day": [dt.date(2024, 1, 2)]}, {}, "--date"),
    ],
)
def test_a_table_that_cannot_be_joined_gets_a_message(tape, rows, options, message):
    tape = tape if "date" in options else tape.drop("approved_at")
    with pytest.raises(InputError, match=message):
        joined(tape, pl.DataFrame(rows), **options)


def test_a_provision_joins_the_related_tables(history):
    issued = pl.col("issue_date")
    random = np.random.default_rng(0)
    ended = issued + pl.duration(days=pl.Series(random.integers(90, 365, history.tape.height)))
    closed = pl.when(ended <= issued.max()).then(ended)
    outcome = pl.col("defaulted").replace_strict({1: "Default", 0: "Repaid"})
    tape = history.tape.with_columns(
        closed=closed,
        term_months=12,
        defaulted=pl.when(closed.is_null()).then(pl.lit("Active")).otherwise(outcome),
    )
    run = obligor.train(tape, related=history.related, **QUICK | {"models": "logistic"})
    assert set(run.model.columns) - set(tape.columns)
    loans = obligor.provision(run, tape, related=history.related).loans
    scores = obligor.score(run, tape.filter(defaulted="Active"), related=history.related)
    np.testing.assert_allclose(loans["default_probability"], scores["default_probability"], 1e-6)
