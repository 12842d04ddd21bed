import pytest
from sklearn.metrics import roc_auc_score

import obligor
from obligor.base.exhibits import Document, exhibits_in
from obligor.base.settings.audit import AuditSettings
from obligor.checks.audit import audit_loans
from obligor.checks.impact import KEPT, WITH_LEAKS, WITHOUT_DOMINANT
from obligor.report.audit import audit_sections
from obligor.report.page import render
from obligor.simulation.book import simulate_book


def measured(rows):
    return audit_loans(rows, AuditSettings())


def test_the_auc_with_leaks_and_without_a_strong_column(loans, labelled):
    strong = loans.noise() + 1.5 * loans.bad
    rows = labelled(loans.tape(a=loans.bad * loans.amount, b=strong), target="bad", date="made")
    impact = measured(rows).impact
    assert (impact.aucs[WITH_LEAKS], impact.dominant, impact.unsettled) == (1, ["b"], [])
    assert impact.aucs[KEPT] == pytest.approx(roc_auc_score(loans.bad, strong), abs=0.04)
    without = impact.aucs[WITHOUT_DOMINANT]
    assert without == pytest.approx(roc_auc_score(loans.bad, -loans.score), abs=0.06)


def test_a_clean_tape_has_no_impact_and_a_short_report(loans, labelled):
    rows = labelled(loans.tape().drop("made"), target="bad")
    audit = measured(rows)
    assert audit.cautions == []
    names = [exhibit.name for exhibit in exhibits_in(audit_sections(audit, rows))]
    assert names == ["rows", "columns_left_out", "column_evidence", "findings"]


def test_the_report_groups_what_was_left_out(labelled):
    rows = labelled(simulate_book(3_000).tape)
    audit = measured(rows)
    sections = audit_sections(audit, rows)
    frames = {exhibit.name: exhibit.frame for exhibit in exhibits_in(sections)}

    read, *set_aside, used, _ = frames["rows"]["count"]
    assert read == 3_000 == used + sum(set_aside)
    assert frames["columns_left_out"].height < 10
    assert frames["columns_left_out"]["count"].sum() == len(audit.excluded)
    assert frames["vintage_curves"]["vintage"].n_unique() <= 8
    assert "Given the leaks, a quick model scores" in render(Document("Audit", "", sections))


def test_the_terminal_lists_the_columns_that_a_model_may_use(loans):
    tape = loans.tape(**{"Cambio IBAN": loans.random.choice(["Sì", "No"], loans.count)})
    listed = "A model may use\n  numbers: 'score', 'amount'\n  categories: 'Cambio IBAN'\n"
    assert listed in obligor.audit(tape, target="bad", date="made").summary()
