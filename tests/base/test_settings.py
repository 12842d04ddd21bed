import contextlib
import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from obligor import InputError
from obligor.base.settings import TrainingSettings
from obligor.base.settings.audit import AuditSettings
from obligor.base.settings.file import resolve, to_toml


def test_settings_survive_their_file(tmp_path):
    options = {"bad": 2, "models": "tree,lda", "unit": ["a=b=percent"], "test_from": "2020-01-31"}
    chosen = resolve(TrainingSettings, options)
    assert (chosen.bad, chosen.models, chosen.unit) == (("2",), ("tree", "lda"), {"a=b": "percent"})
    (tmp_path / "obligor.toml").write_text(to_toml(chosen))
    assert resolve(TrainingSettings, {}, tmp_path / "obligor.toml") == chosen


def test_a_file_holds_only_what_was_set():
    saved = tomllib.loads(to_toml(resolve(TrainingSettings, {"target": "a", "lgd": 0.9})))
    assert saved == {"format_version": 2, "target": "a", "lgd": 0.9}


@pytest.mark.parametrize(("header", "rate"), [("format_version = 1", None), ("", 0.15)])
def test_version_1_defaults_are_not_taken_for_the_users_figures(tmp_path, header, rate):
    (tmp_path / "obligor.toml").write_text(f"{header}\nassumed_rate = 0.15\nassumed_term = 48\n")
    chosen = resolve(TrainingSettings, {}, tmp_path / "obligor.toml")
    assert (chosen.assumed_rate, chosen.assumed_term) == (rate, 48)


def test_options_override_the_file_and_a_training_file_serves_the_audit(tmp_path):
    (tmp_path / "obligor.toml").write_text('target = "a"\ndate = "d"\neffort = "best"\n')
    chosen = resolve(AuditSettings, {"target": "b", "date": None}, tmp_path / "obligor.toml")
    assert (chosen.target, chosen.date) == ("b", "d")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('targte = "a"', "no setting 'targte' in .* Did you mean 'target'"),
        ("horizon = -3", "'horizon' in .* cannot be -3"),
        ("target = ", "not valid TOML"),
        ("format_version = 3", "Upgrade obligor"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("seed = " + "9" * 5000, "not valid TOML"),
    ],
    ids=["misspelt", "range", "syntax", "newer", "nested", "digits"],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "obligor.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve(TrainingSettings, {}, tmp_path / "obligor.toml")


VALUES = st.recursive(
    st.booleans() | st.integers(-5, 10**12) | st.floats() | st.text(max_size=6) | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(sorted(TrainingSettings.model_fields)), VALUES, max_size=2))
def test_any_file_is_refused_clearly_or_can_be_written_again(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_text(tomli_w.dumps(values), encoding="utf-8")
    with contextlib.suppress(InputError):
        assert "format_version" in to_toml(resolve(TrainingSettings, {}, path))


@pytest.mark.parametrize(
    "date", ["30/09/2011", "9/30/2011", "30.9.2011", "2011/09/30", "20110930", "30 Sep 2011"]
)
def test_a_date_may_have_any_spelling_with_one_meaning(date):
    chosen = resolve(TrainingSettings, {"as_of": date, "test_from": date})
    assert str(chosen.as_of) == str(chosen.test_from) == "2011-09-30"


def test_a_doubtful_date_needs_its_order():
    for date in ("01/02/2011", "30/09/11", "2011-09", "2011-02-30", "soon"):
        with pytest.raises(InputError, match="write a date as YYYY-MM-DD"):
            resolve(TrainingSettings, {"as_of": date})
    dates = dict.fromkeys(("as_of", "test_from"), "01/02/2011")
    chosen = resolve(TrainingSettings, dates | {"date_order": "dmy"})
    assert str(chosen.as_of) == str(chosen.test_from) == "2011-02-01"
