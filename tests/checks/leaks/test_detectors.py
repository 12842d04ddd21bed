"""Each check of leaks fires, stays quiet on an honest look-alike, and says when it cannot run."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from obligor.base.errors import InputError
from obligor.checks.leaks.bins import level_bins, number_bins


def reasons(audit):
    return {name: audit.excluded[name] for name in audit.leaks}


def verdicts(audit):
    return audit.leaks, audit.doubtful


def evidence(audit, name):
    return next(finding.evidence for finding in audit.findings if finding.column == name)


def test_binned_auc_agrees_with_scikit_learn(loans):
    order = np.argsort(loans.bad, kind="stable")
    bins = number_bins(loans.score[order], int((~loans.bad).sum()))
    assert bins.auc == pytest.approx(roc_auc_score(loans.bad, -loans.score), abs=0.004)


def test_many_small_levels_earn_no_auc_by_luck(loans):
    codes = loans.random.integers(0, 1_000, loans.count).astype(float)
    assert level_bins(codes, 2_500, [str(code) for code in range(1_000)]).auc < 0.55


def test_a_restated_outcome(loans, audited):
    status = np.where(loans.bad, np.where(loans.chance(0.5), "sold", "sued"), "done")
    audit = audited(loans.tape(a=status, b=1 - loans.bad))
    assert reasons(audit) == {"a": "restates-target", "b": "restates-target"}


def test_a_column_that_predicts_far_too_well(loans, audited):
    assert list(reasons(audited(loans.tape(a=loans.noise() + 2.8 * loans.bad)))) == ["a"]


def test_a_column_that_predicts_through_its_blanks(loans, audited):
    blank = loans.chance(np.where(loans.bad, 0.8, 0.03))
    audit = audited(loans.tape(a=np.where(blank, np.nan, loans.noise())))
    assert reasons(audit) == {"a": "too-strong"}


def test_a_lone_strong_column_is_doubtful_but_one_of_several_is_not(loans, audited):
    peak = loans.noise() + 2.05 * loans.bad
    weak = {name: loans.noise() for name in "xyz"}
    assert verdicts(audited(loans.tape(a=peak, **weak))) == ([], ["a"])
    assert verdicts(audited(loans.tape(bureau_score=peak, **weak))) == ([], [])
    others = {name: 0.6 * peak + loans.noise(0.6) for name in "bc"}
    assert verdicts(audited(loans.tape(a=peak, **weak, **others))) == ([], [])


def test_a_strong_score_is_kept_and_noted_even_beside_a_leak(loans, audited):
    audit = audited(loans.tape(a=loans.noise() + 1.55 * loans.bad, b=loans.bad * loans.amount))
    assert audit.leaks == ["b"]
    assert audit.strong == ["a"]


def test_one_strong_yes_or_no_column_is_honest(loans, audited):
    bad = loans.chance(0.55)
    flag = loans.chance(np.where(bad, 0.8, 0.07))
    assert audited(loans.tape(bad=bad.astype(int), a=flag)).leaks == []


def test_a_fee_set_for_a_third_of_the_defaults(loans, audited):
    charged = loans.bad & loans.chance(1 / 3)
    audit = audited(loans.tape(a=charged * loans.uniform(10, 500)))
    assert reasons(audit) == {"a": "pure-region"}
    assert f"not 0 on {charged.sum()} loans, all of which defaulted" in evidence(audit, "a")


def test_a_fee_that_a_few_good_loans_paid_too(loans, audited):
    charged = loans.chance(np.where(loans.bad, 0.35, 0.004))
    assert audited(loans.tape(a=charged * loans.uniform(10, 500))).leaks == ["a"]
    assert audited(loans.tape(a=charged)).leaks == []


def test_one_code_among_several_that_only_defaults_have(loans, audited):
    ordinary = loans.random.choice([1, 2, 4, 5], loans.count)
    audit = audited(loans.tape(a=np.where(loans.bad & loans.chance(0.2), 3, ordinary)))
    assert reasons(audit) == {"a": "pure-region"}
    assert evidence(audit, "a").startswith("It is 3 on")


def test_a_region_without_defaults(loans, audited):
    audit = audited(loans.tape(a=np.where(~loans.bad & loans.chance(0.3), "early", "no")))
    assert reasons(audit) == {"a": "pure-region"}


def test_a_small_pure_region_is_a_note_until_its_name_joins_it(loans, audited, found):
    count = loans.random.poisson(1, loans.count) + 9 * (loans.bad & loans.chance(0.07))
    audit = audited(loans.tape(delinquencies=count))
    assert (audit.leaks, found(audit, "small-pure-region")) == ([], ["delinquencies"])
    assert reasons(audited(loans.tape(recoveries=count))) == {"recoveries": "suspicious-name"}


def test_a_rare_mark_of_defaults_is_doubtful_whatever_else_has_leaked(loans, audited):
    rare = loans.bad & loans.chance(0.04)
    assert verdicts(audited(loans.tape(a=rare))) == ([], ["a"])
    late = loans.later(loans.uniform(4, 40))
    assert verdicts(audited(loans.tape(a=rare, b=late))) == (["b"], ["a"])


def test_a_name_alone_is_not_enough(loans, audited):
    columns = {name: loans.random.poisson(0.3, loans.count) for name in ("recoveries", "dpd")}
    history = loans.random.poisson(0.3 + 0.5 * loans.bad)
    tape = loans.tape(**columns, chargeoff_within_12_mths=history, a=loans.bad)
    assert audited(tape).leaks == ["a"]


@pytest.mark.parametrize("lent_matters", [False, True])
def test_a_ratio_flags_what_was_paid_and_not_what_was_lent(loans, audited, lent_matters):
    lent = np.exp(9 + loans.noise(0.7)) * (1 + lent_matters * loans.bad)
    paid = lent * np.where(loans.bad, loans.uniform(0.2, 1), loans.uniform(1.02, 1.3))
    for columns in ({"a": lent, "b": paid}, {"b": paid, "a": lent}):
        audit = audited(loans.tape(**columns))
        assert reasons(audit) == {"b": "telling-pair"}
        assert "'a'" in evidence(audit, "b")


def test_a_difference_gives_the_outcome_away(loans, audited):
    before = loans.noise(30)
    after = before + np.where(loans.bad, loans.uniform(-30, 2), loans.uniform(0, 10))
    assert reasons(audited(loans.tape(a=before, b=after))) == {"b": "telling-pair"}


def test_a_strong_honest_ratio_passes(loans, audited):
    assert (
        audited(loans.tape(a=loans.amount * np.exp(0.2 * loans.noise() + 0.33 * loans.bad))).leaks
        == []
    )


def test_a_score_taken_again(loans, audited):
    again = np.round(loans.score - 110 * loans.bad + loans.noise(65))
    assert reasons(audited(loans.tape(a=again))) == {"a": "refreshed-score"}


def test_a_better_score_on_the_same_scale_passes(loans, audited):
    better = np.round(700 + 0.4 * (loans.score - 700) - 45 * loans.bad + loans.noise(38))
    assert audited(loans.tape(a=better)).leaks == []


def test_a_late_date_and_the_columns_filled_with_it(loans, audited):
    event = loans.chance(0.04)
    tape = loans.tape(
        a=loans.later(loans.uniform(4, 30), event),
        b=np.where(event, loans.noise(), np.nan),
        c=np.where(event, "y", "n"),
        d=np.where(loans.chance(0.04), loans.noise(), np.nan),
        e=loans.later(-loans.uniform(10, 200)),
    )
    expected = {"a": "late-date", "b": "filled-with-leak", "c": "filled-with-leak"}
    assert reasons(audited(tape)) == expected


def test_a_fee_charged_only_after_another_leak(loans, audited):
    chased = loans.chance(np.where(loans.bad, 0.7, 0.1))
    secured = loans.chance(0.4)
    tape = loans.tape(
        a=loans.later(loans.uniform(4, 30), chased),
        b=(chased & loans.chance(0.3)) * loans.uniform(10, 90),
        first_value=np.where(secured, loans.uniform(1e4, 1e5), np.nan),
        c=np.where(secured, loans.uniform(1e4, 1e5) * ~loans.bad, np.nan),
    )
    audit = audited(tape)
    assert verdicts(audit) == (["a", "c"], ["b"])


def test_dates_fixed_by_the_contract_pass_and_incriminate_nothing(loans, audited, found):
    term = loans.random.integers(6, 90, loans.count)
    tape = loans.tape(
        term=term,
        interest=np.round(loans.amount * term * loans.uniform(0.004, 0.006), 2),
        a=loans.later(term),
        b=loans.later(loans.uniform(1, 2)),
        c=loans.later(loans.random.choice([12, 24, 60], loans.count)),
    )
    audit = audited(tape)
    assert audit.leaks == []
    assert sorted(found(audit, "fixed-date")) == ["a", "b", "c"]


def test_without_a_decision_date_the_audit_says_what_it_could_not_check(loans, audited):
    audit = audited(loans.tape(a=loans.later(loans.uniform(4, 30))).drop("made"))
    assert audit.excluded["a"] == "undated"
    assert any(f.code == "not-checked" and "--date" in f.evidence for f in audit.findings)


def test_with_a_handful_of_defaults_the_audit_says_what_it_could_not_check(loans, audited):
    bad = (np.arange(loans.count) < 4).astype(int)
    audit = audited(loans.tape(bad=bad, a=loans.later(loans.uniform(4, 30))))
    assert audit.leaks == ["a"]
    assert any(f.code == "not-checked" and "4 defaults" in f.evidence for f in audit.findings)


def test_the_parts_of_a_leaked_total(loans, audited):
    principal = np.round(loans.amount * np.where(loans.bad, loans.uniform(0, 0.8), 1), 2)
    interest = np.round(loans.amount * loans.uniform(0.01, 0.3), 2)
    fees = 15.0 * loans.chance(0.05)
    unrelated = np.round(loans.amount * loans.uniform(0.01, 0.3), 2)
    total = principal + interest + fees
    audit = audited(loans.tape(a=principal, b=interest, c=fees, d=total, e=unrelated))
    assert audit.leaks == ["a", "b", "c", "d"]
    assert reasons(audit)["b"] == reasons(audit)["c"] == "part-of-leak"


def test_the_amount_lent_is_not_flagged_for_adding_up_with_leaks(loans, audited):
    lent = np.round(loans.uniform(1_000, 30_000), 2)
    lost = np.round(lent * loans.bad * loans.uniform(0.2, 1), 2)
    assert audited(loans.tape(a=lent, b=lost, c=lent - lost)).leaks == ["b", "c"]


def test_months_left_are_flagged_though_most_terms_are_equal_and_some_were_extended(loans, audited):
    term = np.where(loans.chance(0.8), 360, 180)
    age = np.ceil(loans.uniform(2, np.where(loans.bad, 100, 150)))
    left = np.where(loans.chance(0.04), 480, term - age)
    tape = loans.tape(term=term, a=loans.later(age), b=age, c=left)
    assert audited(tape).leaks == ["a", "b", "c"]


def test_the_balance_is_flagged_though_it_is_nearly_the_amount_lent(loans, audited):
    paid = np.round(
        loans.amount * np.where(loans.bad, loans.uniform(0, 0.05), loans.uniform(0.05, 0.1)), 2
    )
    assert audited(loans.tape(a=paid, b=loans.amount - paid)).leaks == ["a", "b"]


def test_interest_that_grows_until_the_last_payment(loans, audited):
    term = loans.random.choice([12, 36, 60, 120], loans.count)
    lasted = np.ceil(term * loans.uniform(0.05, np.where(loans.bad, 0.6, 1)))
    tape = loans.tape(
        term=term,
        agreed=np.round(loans.amount * term * loans.uniform(0.004, 0.006), 2),
        a=loans.later(lasted),
        b=np.round(loans.amount * lasted * loans.uniform(0.004, 0.006), 2),
        c=lasted,
    )
    assert reasons(audited(tape)) == {
        "a": "late-date",
        "b": "grows-with-age",
        "c": "grows-with-age",
    }


def test_amounts_that_grow_until_the_extract(loans, audited):
    age = (np.datetime64("2016-01-01") - loans.made).astype(int) / 30.4375
    tape = loans.tape(
        a=np.round(loans.amount * age * loans.uniform(0.004, 0.006), 2),
        b=np.floor(age),
        base_rate=np.round(0.25 + age / 10, 1),
    )
    assert reasons(audited(tape)) == {"a": "grows-with-age", "b": "grows-with-age"}


def test_a_horizon_does_not_hide_what_follows_later_defaults(loans, audited):
    tape = loans.tape(
        when=loans.later(loans.uniform(2, 36), loans.bad),
        a=(loans.bad & loans.chance(0.4)) * loans.uniform(10, 500),
    )
    assert audited(tape, default_date="when", horizon=12).leaks == ["a"]


def test_an_earlier_extract_shows_what_changed(loans, audited, found):
    now = loans.tape(
        id=np.arange(loans.count), a=loans.noise(), b=loans.uniform(1e3, 1e4), c=loans.noise()
    )
    earlier = now.with_columns(
        pl.col("id").cast(pl.Float64).cast(pl.String),
        a=pl.when(pl.col("id") % 10 == 0).then(0.0).otherwise("a"),
        b=pl.col("b").round(2),
        score=pl.col("score") + (pl.col("id") == 5),
    )
    audit = audited(now, earlier=earlier.drop("c").head(2_000).reverse())
    assert reasons(audit) == {"a": "changed"}
    assert "200 of 2,000" in evidence(audit, "a")
    assert found(audit, "corrected") == ["score"]
    assert any(f.code == "not-checked" and "lacks 'c'" in f.evidence for f in audit.findings)


def test_an_earlier_extract_must_share_its_loans(loans, audited):
    with pytest.raises(InputError, match="Give --id"):
        audited(loans.tape(), earlier=loans.tape())
    ids = np.arange(loans.count)
    with pytest.raises(InputError, match="No value of 'id' is in both"):
        audited(loans.tape(id=ids), earlier=loans.tape(id=ids + 10_000))


def test_a_copy_revised_for_loans_that_went_bad(loans, audited):
    rate = np.round(loans.uniform(3, 7), 2)
    revised = rate - loans.chance(np.where(loans.bad, 0.3, 0.001)) * loans.uniform(0.5, 2)
    assert reasons(audited(loans.tape(a=revised, b=rate))) == {"a": "revised-copy"}
    cut_back = loans.amount * np.where(loans.chance(np.where(loans.bad, 0.3, 0.1)), 0.8, 1)
    assert audited(loans.tape(a=cut_back, b=loans.bad)).leaks == ["b"]


@pytest.mark.parametrize("name", ["a", "arrears_amount", "monto_vencido", "num_charge_offs"])
def test_honest_arrears_stay_beside_unrelated_leaks(loans, audited, name):
    arrears = loans.chance(np.where(loans.bad, 0.2, 0.02)) * loans.uniform(15, 60)
    recovered = (loans.bad & loans.chance(0.5)) * loans.uniform(10, 500)
    paid = loans.amount * np.where(loans.bad, loans.uniform(0, 0.7), loans.uniform(1, 1.3))
    tape = loans.tape(**{name: arrears}, recoveries=recovered, total_paid=paid)
    assert verdicts(audited(tape)) == (["recoveries", "total_paid"], [])


def test_a_late_fee_counts_alone_if_it_is_named_as_one(loans, audited):
    fee = loans.chance(np.where(loans.bad, 0.2, 0.02)) * loans.uniform(15, 60)
    assert reasons(audited(loans.tape(late_fees=fee))) == {"late_fees": "suspicious-name"}


def test_a_current_ratio_is_no_sign_of_servicing(loans, audited):
    tape = loans.tape(current_ratio=loans.noise() - 1.2 * loans.bad, a=loans.bad)
    assert audited(tape).leaks == ["a"]


def test_interest_that_only_repaid_loans_have_in_full(loans, audited):
    rate = np.round(loans.uniform(0.05, 0.25), 2)
    agreed = np.round(1.6 * loans.amount * rate, 2)
    ran = np.where(loans.bad | loans.chance(0.5), loans.uniform(0.1, 1), 1)
    odd = loans.chance(np.where(loans.bad, 0.8, 0.2)) * loans.random.integers(1, 24, loans.count)
    term = 24 * (2 + loans.amount // 4_000) - odd
    tape = loans.tape(rate=rate, agreed=agreed, term=term, a=np.round(agreed * ran, 2))
    assert reasons(audited(tape.drop("agreed"))) == {"a": "off-schedule"}
    assert audited(tape.drop("a")).leaks == []


def test_the_share_repaid_tells_how_long_a_default_lasted(loans, audited):
    ran = loans.uniform(0.05, 0.9)
    tape = loans.tape(
        a=np.round(loans.amount * np.where(loans.bad, ran, 1), 2),
        b=np.round(loans.amount * ran * loans.uniform(0.02, 0.03), 2),
        instalment=np.round(loans.amount * loans.uniform(0.02, 0.03), 2),
    )
    audit = audited(tape.drop("made"))
    assert (audit.leaks, audit.excluded["b"]) == (["a", "b"], "grows-with-age")


def test_a_balance_that_is_nearly_the_amount_lent_still_shows_its_age(loans, audited):
    lasted = np.ceil(loans.uniform(3, 60))
    tape = loans.tape(
        a=loans.later(lasted),
        b=np.round(loans.amount * (1 - lasted * loans.uniform(0.001, 0.002)), 2),
        net_of_fees=np.round(loans.amount * loans.uniform(0.95, 1), 2),
    )
    assert reasons(audited(tape)) == {"a": "late-date", "b": "grows-with-age"}


def test_months_on_book_do_not_pass_for_the_term(loans, audited):
    term, lasted = loans.random.choice([180, 360], loans.count), np.ceil(loans.uniform(3, 120))
    tape = loans.tape(term=term, matures=loans.later(term), a=loans.later(lasted), b=lasted)
    assert audited(tape).leaks == ["a", "b"]


def test_a_status_and_the_balance_that_goes_with_it(loans, audited):
    late = loans.chance(np.where(loans.bad, 0.7, 0.1))
    status = np.where(late, "late", np.where(loans.chance(0.7), "repaid", "current"))
    tape = loans.tape(
        a=loans.later(loans.uniform(4, 30), late),
        b=status,
        c=(status != "repaid") * loans.uniform(100, 900),
        home=loans.random.choice(["own", "rent", "other"], loans.count),
    )
    assert audited(tape).leaks == ["a", "b", "c"]


def test_a_label_for_the_decisions_period_is_left_out_but_a_season_is_not(loans, audited):
    made = pl.Series(loans.made)
    audit = audited(loans.tape(a=made.dt.strftime("FY%y"), b=made.dt.strftime("Q%q")))
    assert (audit.excluded["a"], "b" in audit.features) == ("role", True)
