import datetime
import tomllib
from importlib.resources import files

import polars as pl
import pytest

from obligor.base.errors import InputError
from obligor.base.settings.tape import OutcomeSettings
from obligor.loans.arrears import days_past_due, days_past_due_column
from obligor.loans.extract_date import EventDates
from obligor.loans.outcome import Outcome
from obligor.loans.roles import Roles
from obligor.loans.tape import load_tape
from obligor.loans.vocabulary import likely_column, mentions, names_role, status_meaning

# For each language: id, borrower, decision date, amount, and statuses of default and repayment.
LANGUAGES = [
    ("acct_id", "CUSTNO", "IssueDate", "loan_amnt", "Charged Off", "Paid in full"),
    ("nro_préstamo", "id_cliente", "Fecha de desembolso", "monto", "Castigado", "Pagado"),
    ("NR_CONTRATO", "cod_cliente", "data_concessao", "valor_emprestimo", "Inadimplente", "Quitado"),
    ("numéro du prêt", "idClient", "Date d'octroi", "montant_accordé", "Défaut", "Remboursé"),
    ("Vertragsnummer", "Kundennr", "Auszahlungsdatum", "Kredithoehe", "ausgefallen", "getilgt"),
    ("id_pratica", "codice_cliente", "data_erogazione", "importo", "Sofferenza", "Estinto"),
    ("Leningnummer", "Klantnummer", "Ingangsdatum", "Hoofdsom", "Afgeboekt", "Afgelost"),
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


# An amount, a monthly rate, a term in weeks, days past due, the last and next payments' dates, and
# the statuses of a sold loan and of one that is two months late.
SERVICING = """
principal|rate_pm|tenor_wks|cur_dpd|last_pay_date|next_pay_date|Sold|Late 2 months
capital|tasa_mensual|plazo_semanas|días_de_mora|último_pago|próximo_pago|Cedida|Atrasado 2 meses
valor|taxa_mensal|prazo_semanas|dias_em_atraso|último_pagamento|vencimento|Vendida|Atraso 2 meses
capital|taux_mensuel|durée_semaines|jours_de_retard|dernier_paiement|échéance|Cédée|Retard 2 mois
Kapital|Monatszins|Laufzeit_Wochen|Verzugstage|letzte_Zahlung|nächste_Rate|verkauft|Verzug 2 Monate
capitale|tasso_mensile|durata_settimane|giorni_ritardo|ultima_rata|scadenza|Ceduta|Ritardo 2 mesi
Bedrag|Maandrente|Looptijd weken|Dagen te laat|Laatste betaling|Verval|Verkocht|Te laat 2 mnd
pokok|bunga_bulanan|tenor_minggu|hari_tunggakan|bayar_terakhir|jatuh_tempo|Dijual|Menunggak 2 bulan
Сумма|Месячная ставка|Срок недель|Дней просрочки|Последний платеж|Срок|Продан|Просрочка 2 месяца
本金|月利率|期限周数|逾期天数|上次还款日期|下次还款日期|已转让|逾期2个月
""".strip().splitlines()


@pytest.mark.parametrize("words", SERVICING)
def test_terms_arrears_and_event_dates_are_found_in_each_language(words):
    amount, rate, term, late_days, last, due, sold, late = words.split("|")
    columns = {amount: [900, 700], rate: [2.5, 3.0], term: [12, 24], late_days: [0, 5]}
    dates = {last: ["2020-03-01"] * 2, due: ["2020-09-01"] * 2}
    tape = load_tape(pl.DataFrame(columns | dates), OutcomeSettings())
    terms = tape.terms
    assert (terms.amount, terms.rate.unit, terms.term.unit) == (amount, "monthly-percent", "weeks")
    assert days_past_due_column(columns) == late_days
    events = EventDates(Roles(), Outcome(target="y", bad=(), good=()))
    events.add(tape.table, None, None)
    assert events.extract_date(all_closed=False) == datetime.date(2020, 3, 1)
    assert status_meaning(sold) == "sold"
    assert days_past_due(pl.DataFrame({"status": [late]}), "status", None) == [60]


@pytest.mark.parametrize("running", ["Current", "Vigente"])
def test_a_running_loan_is_not_taken_for_repaid(label, running):
    with pytest.raises(InputError, match="which mean repaid"):
        label(pl.DataFrame({"y": ["x", running, running]}), target="y", bad="x")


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


# Statuses of a default, a loan repaid early and a running one; and the balance and the purpose.
FORMS = """
Castigada|Amortizada anticipadamente|En curso|Capital vivo|Destino del crédito
Baixada para prejuízo|Quitada antecipadamente|Ativa|Capital em dívida|Finalidade
Passée en perte|Remboursée par anticipation|En amortissement|Encours restant|Objet du prêt
ausgebucht|vorzeitig getilgt|in Tilgung|Restsaldo|Verwendungszweck
Passata a perdita|Estinta anticipatamente|In ammortamento|Debito residuo|Finalità
Oninbaar|Vervroegd afgelost|Lopend|Restschuld|Leendoel
Dihapusbukukan|Lunas dipercepat|Berjalan|Sisa pokok|Tujuan pinjaman
Списана|Погашена досрочно|Действует|Остаток долга|Цель кредита
核銷|提前結清|還款中|剩余本金|借款用途
""".strip().splitlines()


@pytest.mark.parametrize("words", FORMS)
def test_inflected_statuses_and_standard_names_are_known(words):
    *statuses, balance, purpose = words.split("|")
    assert list(map(status_meaning, statuses)) == ["default", "repaid", "open"]
    assert likely_column("balance", [balance, purpose]) == balance
    assert mentions(purpose, "purpose")


def test_a_german_pension_gives_way_to_the_rate():
    assert likely_column("rate", ["Rente", "Zinssatz"]) == "Zinssatz"
    pensions, rates = (pl.DataFrame({"Rente": each}) for each in ([900, 1400], [9.5, 14.0]))
    assert load_tape(pensions, OutcomeSettings()).terms.rate is None
    assert load_tape(rates, OutcomeSettings()).terms.rate.unit == "percent"


def test_the_statuses_that_are_not_recognised_are_named(label):
    with pytest.raises(InputError, match=r"does not recognise 'Chiusa'\. Say"):
        label(pl.DataFrame({"y": ["Estinta", "Sofferenza", "Chiusa"]}), target="y")


def test_a_column_of_statuses_is_suggested_as_the_target(label):
    tape = {"Stato pratica": list("abc"), "x": ["Lopend", "Afgeboekt", "Afgelost"]}
    with pytest.raises(InputError, match="look like statuses: 'Stato pratica', 'x'"):
        label(pl.DataFrame(tape | {"Stato": list("def")}))


def test_a_number_of_instalments_does_not_hide_those_paid():
    assert mentions("QT_PARCELAS_PAGAS", "progress")
    assert mentions("num_installments_paid", "progress")
