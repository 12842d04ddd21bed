"""What servicing systems write is left out, and a loan's own terms and history are not."""

import numpy as np
import polars as pl
import pytest

from obligor.checks.inputs.protected import protected_trait

WRITTEN_LATER = """watchlist direct_debit_cancelled ifrs9_stage impairment_flag dpd_bucket cured
legal_action num_returned_payments promise_to_pay_count Rücklastschriften Einzelwertberichtigung
promesas_de_pago ajuizado nb_relances solleciti janji_bayar судебный_приказ 扣款失败次数""".split()
HISTORY = """prior_defaults ccj_count collections_on_file restructure_of_old_debt bureau_watchlist
returned_payments_12m previous_legal_action life_stage income_bucket legal_status""".split()


def flags(loans, names):
    return {name: loans.chance(np.where(loans.bad, 0.3, 0.04)).astype(int) for name in names}


@pytest.mark.parametrize("part", range(3))
def test_names_of_distress_are_doubted_and_history_is_not(loans, audited, part):
    later = WRITTEN_LATER[part::3]
    audit = audited(loans.tape(**flags(loans, later + HISTORY[part::3])))
    assert {*audit.leaks, *audit.doubtful} == set(later)


def test_a_provision_is_doubted_only_if_the_data_agrees(loans, audited):
    rate = np.where(loans.chance(np.where(loans.bad, 0.6, 0.05)), 0.4, 0.02)
    provision = loans.amount * rate * loans.uniform(0.5, 1.5)
    tape = loans.tape(provision_amount=provision, Provision=loans.uniform(10, 90))
    assert audited(tape).doubtful == ["provision_amount"]


def test_levels_of_distress(loans, audited):
    levels = {"team": "Workout", "desk": "Contentieux", "组别": "催收", "phase": "Stage 3"}
    honest = {"purpose": "Legal", "worst_status": "Written off", "segment": "Subprime"}
    columns = {
        name: np.where(marked, (levels | honest)[name], "Standard")
        for name, marked in flags(loans, levels | honest).items()
    }
    columns["unit"] = np.where(loans.chance(0.1), "Collections", "Sales")
    assert audited(loans.tape(**columns)).doubtful == list(levels)


@pytest.mark.parametrize(
    ("name", "trait"),
    [
        ("Elterngeld", "pregnancy or maternity"),
        ("kindergeld_betrag", "familial status"),
        ("child_benefit", "familial status"),
        ("pension_viudedad", "marital status"),
        ("Pflegegeld", "disability"),
        ("allocation_chômage", "receipt of public assistance"),
        ("失业金", "receipt of public assistance"),
        ("employee_benefit_cost", None),
    ],
)
def test_benefits_that_reveal_a_trait(name, trait):
    assert protected_trait(name, pl.Series([0, 1])) == trait


@pytest.mark.parametrize("terms", [[36, 60], range(3, 40)], ids=["customary", "any"])
def test_the_term_is_no_leak_where_defaults_keep_their_scheduled_end(loans, audited, terms):
    term = loans.random.choice(terms, loans.count)
    ended = loans.later(np.where(loans.bad, term, term * loans.uniform(0.1, 1)))
    maturity = {"b": loans.later(term)} if len(terms) > 2 else {}
    assert audited(loans.tape(a=term, c=ended, **maturity)).leaks == ["c"]


def test_a_rate_and_an_amount_may_fall_across_vintages(loans, audited):
    age = (loans.made.max() - loans.made).astype(int) / 1_400
    drifting = {"interest_rate": 0.02 + 0.2 * age + loans.uniform(0, 0.01)}
    drifting["amount"] = np.round(2e4 + 9e5 * age * loans.uniform(0.7, 1.3), -2)
    accrued = 500 * age * loans.uniform(0.7, 1.3) + 1
    assert audited(loans.tape(**drifting, x=accrued)).leaks == ["x"]


def test_principal_repaid_on_a_young_book_but_not_a_fee_withheld(loans, audited):
    unpaid = loans.bad & loans.chance(0.08)
    repaid = np.round(loans.amount * loans.uniform(0.02, 0.3) * ~unpaid, 2)
    fee = np.round(loans.amount * loans.uniform(0.01, 0.05) * loans.chance(0.8), 2)
    tape = loans.tape(a=repaid, b=loans.amount - repaid, c=fee, d=loans.amount - fee)
    assert audited(tape.with_columns(e=pl.col("b") * 0.999)).leaks == ["a", "b", "e"]


def live_tape(loans, **columns):
    """Return a book in which the loans of the last two years are mostly open."""
    running = ~loans.bad & loans.chance(np.where(loans.made > np.datetime64("2014"), 0.8, 0.2))
    status = np.select([loans.bad, running], ["Default", "Active"], "Repaid")
    columns = {name: make(running) for name, make in columns.items()}
    closed = loans.later(loans.uniform(3, 9), ~running)
    return loans.tape(status=status, closed=closed, **columns).drop("bad")


def test_todays_state_is_left_out_and_bureau_history_stays(loans, audited):
    def late(among):
        return (among & loans.chance(0.05)) * 30 * loans.random.integers(1, 4, loans.count)

    today = dict.fromkeys(["days_past_due", "dias_de_mora", "逾期天数", "arrears_eom"], late)
    today["etapa"] = lambda running: 1 + (late(running) > 0)
    today["os_principal"] = lambda running: running * loans.amount * loans.uniform(0.1, 1)
    history = dict.fromkeys(["delinq_2yrs", "max_dpd_last_12m"], lambda _: late(True))
    history["account_balance"] = lambda _: loans.uniform(0, 3000).round()
    audit = audited(live_tape(loans, **today, **history), target="status", date="made")
    assert set(today) <= set(audit.leaks)
    assert set(history) <= set(audit.features)


def test_a_plain_name_for_todays_state_is_enough_for_a_doubt(loans, audited):
    def counts():
        return loans.random.integers(1, 4, loans.count)

    today = {name: counts() for name in ("Verzugstage", "jours_de_retard", "dpd_bucket", "stage")}
    today["saldo_actual"] = loans.amount * loans.uniform(0, 1)
    others = {"outstanding_balance": loans.uniform(0, 60_000), "num_dpd_30": counts()}
    assert audited(loans.tape(**today, **others)).doubtful == list(today)


def test_a_balance_that_runs_down_is_found_without_repaid_loans(loans, audited):
    age = (loans.made.max() - loans.made).astype(int)
    owed = loans.amount * (1 - age / 1_500) * loans.uniform(0.7, 1)
    assert audited(loans.tape(ledger_bal=owed.round(2))).leaks == ["ledger_bal"]
