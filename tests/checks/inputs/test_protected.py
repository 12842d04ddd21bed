import numpy as np
import polars as pl
import pytest

from obligor.checks.inputs.protected import protected_trait, protected_traits

ADULTS, NEW_THINGS = pl.Series(range(19, 75)), pl.Series(range(60))


@pytest.mark.parametrize(
    "name",
    """SEX CODE_GENDER clntgender BorrowerAge APPLICANTAGE custage agegroup years_old age_at_loan
    DAYS_BIRTH dob MARRIAGE MARSTAT NAME_FAMILY_STATUS race skin_colour religion nationality
    foreign_worker country_of_origin is_disabled pregnant public_assistance sexual_orientation
    CNT_CHILDREN zip3 PostalCode census_tract is_single Black edad_cliente EstadoCivil raça idade
    nationalité date_naissance Staatsangehoerigkeit Kundenalter Geburtsdatum stato_civile età
    jenis_kelamin umur agama Пол ВозрастКлиента семейное_положение
    性别 客户年龄 婚姻状况""".split(),
)
def test_protected_names(name):
    assert protected_trait(name, ADULTS)


@pytest.mark.parametrize(
    "name",
    """CLAGE mortgage account_age vehicle_age average age_of_oldest_account percentage usage
    grace_period Essex trace_id zip_pay_balance vehicle_color minority_interest autopay_disabled
    single_family foreign_currency suku_bunga usia_kendaraan Fahrzeugalter полная_сумма""".split(),
)
def test_names_that_only_look_protected(name):
    assert protected_trait(name, ADULTS) is None


def test_values_settle_an_age_that_the_name_does_not():
    for name in ("loan_age", "customer_account_age", "age_xyz"):
        assert protected_trait(name, NEW_THINGS) is None
    assert protected_trait("account_holder_age", ADULTS) == "age"


@pytest.mark.parametrize(
    ("levels", "trait"),
    [
        ("Mr. Mrs. Dr.", "sex"),
        ("M F XNA", "sex"),
        ("男 女", "sex"),
        ("М Ж", "sex"),  # noqa: RUF001
        ("Husband Wife Own-child", "marital status"),
        ("casada solteiro", "marital status"),
        ("White Hispanic Other", "race or colour"),
        ("Islam Kristen", "religion"),
        ("straight gay", "sexual orientation"),
        ("salary welfare pension", "receipt of public assistance"),
        ("white black silver", None),
        ("single joint", None),
        ("A B F M", None),
    ],
)
def test_levels_that_show_a_trait(levels, trait):
    assert protected_trait("x", pl.Series(levels.split(), dtype=pl.Categorical)) == trait


def test_one_hot_columns_are_judged_together():
    names = "x_Asian x_White x_Other paint_White paint_Black".split()
    assert list(protected_traits(dict.fromkeys(names, pl.Series([0, 1])))) == names[:3]


def test_traits_known_by_their_levels_or_declared(loans, audited):
    tape = loans.tape(
        a=np.where(loans.chance(0.5), "Male", "Female"),
        b=loans.random.integers(1, 4, loans.count),
        postcode=loans.random.choice(["N1", "E2", "W3"], loans.count),
    )
    audit = audited(tape, protected="b")
    assert audit.features == ["score", "amount"]
    assert audit.protected == ["a", "b", "postcode"]


def test_names_in_an_unknown_language_are_said_to_be_unchecked(loans, audited, found):
    polish = loans.tape(wiek=loans.noise(), plec=loans.noise(), dochod=loans.noise())
    assert "could not be checked by name" in audited(polish).cautions[0]
    assert not found(audited(polish, protected="wiek"), "unread-names")
    assert not found(audited(loans.tape()), "unread-names")
