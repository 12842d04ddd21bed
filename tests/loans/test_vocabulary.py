import tomllib
from importlib.resources import files

import polars as pl
import pytest

from obligor.base.errors import InputError
from obligor.loans.vocabulary import mentions, names_role, status_meaning

# For each language: id, borrower, decision date, amount, and statuses of default and repayment.
LANGUAGES = [
    ("acct_id", "CUSTNO", "IssueDate", "loan_amnt", "Charged Off", "Paid in full"),
    ("nro_préstamo", "id_cliente", "Fecha de desembolso", "monto", "Castigado", "Pagado"),
    ("NR_CONTRATO", "cod_cliente", "data_concessao", "valor_emprestimo", "Inadimplente", "Quitado"),
    ("numéro du prêt", "idClient", "Date d'octroi", "montant_accordé", "Défaut", "Remboursé"),
    ("Vertragsnummer", "Kundennr", "Auszahlungsdatum", "Kredithoehe", "ausgefallen", "getilgt"),
    ("id_pratica", "codice_cliente", "data_erogazione", "importo", "Sofferenza", "Estinto"),
    ("no_kontrak", "id_nasabah", "tgl_pencairan", "jumlah_pinjaman", "Macet", "Lunas"),
    ("Номер договора", "ID клиента", "ДатаВыдачи", "Сумма займа", "Дефолт", "Погашен"),
    ("借据编号", "客户编号", "放款日期", "贷款金额", "违约", "已结清"),
]


@pytest.mark.parametrize("words", LANGUAGES)
def test_a_tape_in_another_language_needs_only_its_target(label, words):
    loan, borrower, date, amount, bad, good = words
    rows = range(120)
    tape = {
        loan: list(rows),
        borrower: [row // 2 for row in rows],
        date: [f"2015-{1 + row % 12:02}-15" for row in rows],
        amount: [1000 + 100 * row for row in rows],
        "y": [good if row % 5 else bad for row in rows],
    }
    loans = label(pl.DataFrame(tape), target="y")
    roles = loans.tape.roles
    assert (roles.id, roles.borrower, roles.date, roles.amount) == (loan, borrower, date, amount)
    assert (loans.outcome.bad, loans.outcome.good) == ((bad,), (good,))


@pytest.mark.parametrize(("yes", "no"), [("Sí", "No"), ("ja", "nein"), ("Да", "Нет"), ("是", "否")])
def test_yes_means_default_unless_the_name_says_repaid(label, yes, no):
    assert label(pl.DataFrame({"y": [yes, no, no]}), target="y").outcome.bad == (yes,)
    with pytest.raises(InputError, match="suggests the reverse"):
        label(pl.DataFrame({"pagado": [yes, no, no]}), target="pagado")


@pytest.mark.parametrize(
    "value", ["not paid", "inactive", "unpaid", "tidak lancar", "Closed", "-1"]
)
def test_a_doubtful_status_has_no_meaning(value):
    assert status_meaning(value) is None


@pytest.mark.parametrize("name", ["amount_paid", "number_of_loans", "fecha_nacimiento", "还款金额"])
def test_a_name_with_more_in_it_has_no_role(name):
    assert not any(names_role(name, role) for role in ("id", "date", "amount"))


def test_the_longest_term_wins():
    assert mentions("suku", "race_alone") and not mentions("suku_bunga", "race_alone")
    assert mentions("current_dpd", "servicing") and not mentions("CurrentRatio", "servicing")


def test_every_term_is_found_under_a_concept_that_english_defines():
    languages = {
        path.name: tomllib.loads(path.read_text(encoding="utf-8"))
        for path in files("obligor.loans.vocabulary").iterdir()
        if path.name.endswith(".toml")
    }
    assert all(keys.keys() <= languages["en.toml"].keys() for keys in languages.values())
    unmatched = [
        term
        for language in languages.values()
        for concept, listed in language.items()
        for term in listed.replace("*", "").split(",")
        if concept != "stop" and not mentions(term, concept)
    ]
    assert unmatched == []


def test_a_misspelt_concept_is_an_error():
    with pytest.raises(KeyError, match="no concept"):
        mentions("income", "incme")
