import pytest
from sklearn.metrics import roc_auc_score

from obligor.base.exhibits import Document, exhibits_in
from obligor.base.settings.audit import AuditSettings
from obligor.checks.audit import audit_loans
from obligor.checks.impact import HONEST, WITH_LEAKS, leak_impact
from obligor.report.audit import audit_sections
from obligor.report.page import render
from obligor.simulation.book import simulate_book
from obligor.stats.splits import holdout


def measured(rows, jobs=1):
    audit = audit_loans(rows, AuditSettings())
    return audit, leak_impact(rows, audit, holdout(rows.defaulted, 0.4), 0, jobs)


def test_the_auc_with_leaks_and_without_a_strong_column(loans, labelled):
    strong = loans.noise() + 1.5 * loans.bad
    rows = labelled(loans.tape(a=loans.bad * loans.amount, b=strong), target="bad", date="made")
    impact = measured(rows)[1]
    areas = dict(impact.iter_rows())
    assert areas[WITH_LEAKS] == 1
    assert areas[HONEST] == pytest.approx(roc_auc_score(loans.bad, strong), abs=0.04)
    assert areas["Without b"] == pytest.approx(roc_auc_score(loans.bad, -loans.score), abs=0.06)
    assert impact.equals(measured(rows, jobs=2)[1])


def test_a_clean_tape_has_no_impact_and_a_short_report(loans, labelled):
    rows = labelled(loans.tape().drop("made"), target="bad")
    audit, impact = measured(rows)
    assert impact.is_empty()
    names = [exhibit.name for exhibit in exhibits_in(audit_sections(audit, rows, impact))]
    assert names == ["rows", "columns_left_out", "column_evidence", "findings"]


def test_the_report_groups_what_was_left_out(labelled):
    rows = labelled(simulate_book(3_000).tape)
    audit, impact = measured(rows)
    sections = audit_sections(audit, rows, impact)
    frames = {exhibit.name: exhibit.frame for exhibit in exhibits_in(sections)}

    read, *set_aside, used, _ = frames["rows"]["count"]
    assert read == 3_000 == used + sum(set_aside)
    assert frames["columns_left_out"].height < 10
    assert frames["columns_left_out"]["count"].sum() == len(audit.excluded)
    assert frames["vintage_curves"]["vintage"].n_unique() <= 8
    assert "Given the leaks, a quick model scores" in render(Document("Audit", "", sections))
