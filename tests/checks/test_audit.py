"""Which columns the audit leaves out for reasons other than leaks, and its other findings."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from obligor.base.errors import InputError
from obligor.base.settings.audit import AuditSettings
from obligor.checks.audit import audit_loans
from obligor.checks.findings import AT_FUNDING, CODES, DOUBTFUL
from obligor.checks.inputs.special_codes import find_special_codes
from obligor.checks.repeats.groups import loan_groups
from obligor.loans.labelling import loan_book
from obligor.loans.tape import load_tape
from obligor.simulation.book import simulate_book

ROOT = Path(__file__).parents[2]


def test_every_code_is_documented():
    documented = re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/audit.md").read_text(), re.M)
    assert sorted(documented) == sorted(CODES)


def test_every_code_in_the_source_is_listed():
    paths = [*ROOT.glob("src/obligor/checks/**/*.py"), ROOT / "src/obligor/validation/drift.py"]
    source = "".join(path.read_text() for path in paths)
    raised = re.findall(r'\b(?:leak|note|warning|Finding)\)?\(\s*"([a-z-]+)"', source)
    assert {*raised, DOUBTFUL, AT_FUNDING} == set(CODES)


def test_the_audit_loads_no_heavy_library():
    code = "import sys, obligor.checks.impact; print({'sklearn', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_each_column_is_a_feature_or_has_a_reason(loans, audited):
    count = loans.count
    tape = loans.tape(
        nothing=pl.Series([None] * count, dtype=pl.Float64),
        same=np.ones(count),
        flag=np.where(loans.chance(0.5), 1, np.nan),
        again=loans.amount.astype(int),
        serial=loans.random.permutation(count) + 500,
        code=[f"L{row * 7919:08X}" for row in range(count)],
        merchant=[f"M{code}" for code in loans.random.integers(0, 600, count)],
        assets=np.round(loans.random.lognormal(16, 1.5, count)),
        story=[f"I need loan number {row} for my house" for row in range(count)],
        unwanted=loans.noise(),
        w=loans.uniform(1, 2),
    )
    audit = audited(tape, drop="UNWANTED", weight="w")
    assert audit.features == ["score", "amount", "flag", "merchant", "assets"]
    assert audit.excluded == {
        "made": "role",
        "bad": "role",
        "nothing": "empty",
        "same": "constant",
        "again": "duplicate",
        "serial": "identifier",
        "code": "identifier",
        "story": "free-text",
        "unwanted": "dropped",
        "w": "role",
    }
    assert "story" in audited(tape, text="story").features


def test_the_json_has_the_fixed_fields(loans, audited):
    result = json.loads(json.dumps(audited(loans.tape(a=loans.bad)).to_dict(), allow_nan=False))
    assert result["rows"] == {"read": 3_000, "used": 3_000, "set_aside": {}}
    assert result["defaults"] == loans.bad.sum()
    assert result["features"] == ["score", "amount"]
    assert result["excluded"]["a"] == "restates-target"
    assert set(result["findings"][0]) == {"code", "severity", "column", "evidence"}


def test_awkward_names_are_plain_names(loans, audited):
    names = ["*", "^x$", "a,b", "value", "row", "0"]
    tape = loans.tape(**{name: loans.noise() for name in names}, **{"^.*$": loans.bad})
    audit = audited(tape)
    assert (audit.features[2:], audit.leaks) == (names, ["^.*$"])


def test_keep_overrides_and_says_so(loans, audited, found):
    audit = audited(
        loans.tape(a=loans.bad * loans.amount, age=loans.uniform(18, 80)), keep=["A", "age"]
    )
    assert audit.features == ["score", "amount", "a", "age"]
    assert (audit.leaks, audit.strong, audit.protected) == ([], ["a"], ["age"])
    assert found(audit, "kept") == ["a", "age"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "bad"}, "is the outcome"),
        ({"keep": "score", "drop": "score"}, "Both --keep and --drop"),
        ({"keep": "nothing"}, "blank for every loan"),
        ({"drop": "scor"}, "Did you mean 'score'"),
    ],
)
def test_impossible_choices_are_refused(loans, audited, options, message):
    with pytest.raises(InputError, match=message):
        audited(loans.tape(nothing=np.full(loans.count, np.nan)), **options)


def test_the_lenders_view_is_left_out_only_on_application(loans, audited):
    assert "score" in audited(loans.tape(), lender_view="score").features
    audit = audited(loans.tape(), lender_view="score", moment="application")
    assert audit.excluded["score"] == "lender-view"


def test_a_hardship_model_may_know_the_plan_but_not_how_it_ended(audited):
    audit = audited(simulate_book(8_000, plan_share=0.15).tape, moment="hardship", horizon=12)
    assert {"hardship_reason", "hardship_dpd", "emp_title", "issue_d"} <= set(audit.features)
    assert {"hardship_status", "hardship_end_date", "recoveries"} <= set(audit.leaks)
    assert {audit.excluded[name] for name in audit.leaks} == {"post-origination"}


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(14), 96, 96, 98, 98, 98], [96, 98]),
        ([*range(90), *[-9, -8, -7] * 3], [-9, -8, -7]),
        ([*range(90), -1, -1, -1], [-1]),
        ([*range(300, 851), 9999, 9999, 9999], [9999]),
        ([*range(-50, 50), *[-999, 999999] * 3], [-999, 999999]),
        ([*range(-9000, 0, 50), *[365243] * 20], [365243]),
        ([*range(-2, 9)] * 20, []),
        ([*range(100), 99, 99, 99], []),
        ([*[0] * 50, *range(600, 850)], []),
        ([*range(-4, 60)] * 5, []),
        ([*range(30), 999], []),
        ([None, None], []),
    ],
)
def test_special_codes(values, codes):
    assert list(find_special_codes(pl.Series(values, dtype=pl.Float64))) == codes


def test_declared_codes_join_those_found(loans, audited, found):
    tape = loans.tape(a=np.where(loans.chance(0.1), -9, loans.random.integers(0, 50, loans.count)))
    audit = audited(tape, special_codes={"A": [0], "score": [700]})
    assert audit.special_codes == {"a": (-9, 0), "score": (700,)}
    assert found(audit, "special-codes") == ["a"]


def test_copies_and_a_borrowers_loans_share_a_group(loans, audited, found):
    tape = loans.tape(a=loans.noise(), b=loans.noise(), who=np.r_[0, 0, 2 : loans.count]).head(
        1_000
    )
    copy = tape[1].with_columns(who=pl.lit(-1, pl.Int64))
    audit = audited(pl.concat([tape, copy]), borrower="who")
    assert audit.groups[0] == audit.groups[1] == audit.groups[-1]
    assert len(set(audit.groups)) == 999
    assert found(audit, "repeated-loans") == found(audit, "repeated-borrowers") == [None]


def test_distinct_loans_have_no_groups(loans, audited):
    assert audited(loans.tape(a=loans.noise())).groups is None


def test_many_copies_on_a_narrow_tape_are_all_found(loans):
    table = loans.tape(a=loans.random.integers(0, 400, loans.count)).drop("made", "bad")
    groups = loan_groups(pl.concat([table, table.head(200)]), table.columns, None)
    assert (groups[:200] == groups[-200:]).all()


@pytest.mark.parametrize("width", [4, 9, 11])
def test_coincidences_on_a_narrow_tape_are_not_copies(width):
    table = pl.from_numpy(np.random.default_rng(0).integers(0, 4, (20_000, width)))
    assert table.is_duplicated().sum() > 50
    assert loan_groups(table, table.columns, None) is None
    assert loan_groups(table, [], None) is None


def test_a_column_of_some_vintages(loans, audited, found):
    recent = loans.made >= np.datetime64("2014-01-01")
    masks = {"new": recent, "old": ~recent, "patchy": loans.chance(0.5)}
    tape = loans.tape(**{name: np.where(masks[name], loans.noise(), np.nan) for name in masks})
    severities = {f.column: f.severity for f in audited(tape).findings if f.code == "some-vintages"}
    assert severities == {"new": "note", "old": "warning"}
    assert found(audited(tape.drop("made")), "some-vintages") == []


def test_few_defaults_for_the_columns(loans, audited, found):
    wide = loans.tape(**{f"x{place}": loans.noise() for place in range(10)})
    assert found(audited(wide.head(300)), "few-defaults")
    assert not found(audited(wide), "few-defaults")


def test_dropping_open_loans_is_a_warning(audited, found):
    young = simulate_book(2_000, years=2).tape
    assert found(audited(young, closed_only=True), "closed-only")
    assert not found(audited(young, horizon=12), "closed-only")


def test_a_protected_trait_cannot_return_as_a_copy(loans, audited):
    years = loans.random.integers(18, 80, loans.count)
    audit = audited(loans.tape(a=years, age=years))
    assert (audit.excluded["a"], audit.excluded["age"]) == ("duplicate", "protected")


def test_a_tape_without_defaults_is_audited_and_said_to_be_unfit(loans, found):
    settings = AuditSettings(target="bad", date="made")
    tape = load_tape(
        loans.tape(bad=np.zeros(loans.count, int), a=loans.later(loans.uniform(4, 30))), settings
    )
    audit = audit_loans(loan_book(tape, settings, strict=False), settings)
    assert audit.leaks == ["a"]
    assert found(audit, "cannot-train") == [None]
