import pytest

from obligor.loans.risk_drivers import expected_sign

NAMES = {
    (1, False): """delinq_2yrs no_of_delinquencies NumberOfTime30-59DaysPastDueNotWorse dti
        debt_to_income loan_percent_income revol_util LTV_orig pub_rec_bankruptcies 逾期次数
        UnsecuredDebt total_debt other_debts amount_owed deuda_total Schulden""",
    (-1, False): """annual_inc ingreso_mensual Monatseinkommen fico_range_low emp_length
        pct_tl_nvr_dlq months_without_arrears mo_sin_old_rev_tl_op""",
    (-1, True): """mths_since_last_delinq MSinceMostRecentDelq delinq_months_since
        meses_desde_ultima_mora 距上次逾期月数""",
    None: """score risk_score credit_score_type rent_to_income income_to_debt income_verified
        lien_position utility_bill mths_since_recent_bc MaxDelqEver inquiries_since_2020
        mortgage_debt debt_free debt_consolidation debt_age savings_balance""",
}


@pytest.mark.parametrize(
    ("name", "expected"), [(name, sign) for sign, names in NAMES.items() for name in names.split()]
)
def test_a_sign_is_known_only_where_the_name_leaves_no_doubt(name, expected):
    assert expected_sign(name) == expected


def test_the_date_of_an_adverse_event_is_the_time_since_it():
    assert expected_sign("last_delinquency_date", is_date=True) == (-1, True)
    assert expected_sign("credit_score_date", is_date=True) is None


@pytest.mark.parametrize(
    ("names", "sign"),
    [
        ("MESES_ULT_ATRASO dias_ultimo_atraso mths_last_delinq MonateLetzterVerzug", -1),
        ("inq_last_6mths inquiries_last_month consultas_ultimo_mes dias_atraso last_dpd", 1),
        ("last_arrears_months ULT_ATRASO meses_ulto_atraso year_last_delinq", None),
    ],
)
def test_a_time_with_last_and_an_event_is_the_time_since_it(names, sign):
    expected = sign and (sign, sign < 0)
    assert {name: expected_sign(name) for name in names.split()} == dict.fromkeys(
        names.split(), expected
    )
