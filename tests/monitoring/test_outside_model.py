import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import obligor
from obligor import InputError

SET_A = pl.DataFrame(
    {
        "bad": [0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 1],
        "a": [0.02, 0.05, 0.08, 0.10, 0.10, 0.15, 0.20, 0.30, 0.35, 0.40, 0.60, 0.80],
        "b": [0.10, 0.04, 0.30, 0.06, 0.20, 0.12, 0.25, 0.08, 0.50, 0.45, 0.30, 0.70],
    }
)


def graded(loans=(400, 300, 200, 100), defaults=(6, 9, 16, 22)):
    bad = np.concatenate([np.arange(n) < d for n, d in zip(loans, defaults, strict=True)])
    columns = {
        "pd": [0.01, 0.03, 0.06, 0.15],
        "survival": [0.99, 0.97, 0.94, 0.85],
        "points": [700, 650, 600, 550],
        "grade": ["R1", "R2", "R9", "R10"],
        "rating": ["AAA", "AA", "BBB", "B"],
    }
    frame = pl.DataFrame({name: np.repeat(values, loans) for name, values in columns.items()})
    return frame.with_columns(bad=bad.astype(int))


def validate(tape, scores, higher_is="riskier", **options):
    return obligor.validate(tape, target="bad", scores=scores, higher_is=higher_is, **options)


def p_values(review):
    return dict(review.backtests.tests["test", "p_value"].rows())


def test_two_scores_get_delongs_paired_test():
    result = validate(SET_A, ["a", "b"])
    assert result.to_dict()["scores"]["a"]["auc"] == approx(0.814286, abs=1e-6)
    assert result.comparisons["p_value"][0] == approx(0.480008, abs=1e-6)


@pytest.mark.parametrize(("column", "direction"), [("pd", "riskier"), ("survival", "safer")])
def test_probabilities_get_the_calibration_tests(column, direction):
    review = validate(graded(), column, direction).scores[column]
    assert p_values(review)["hosmer_lemeshow"] == approx(0.179757, abs=1e-6)
    assert review.backtests.grades["jeffreys_p"][-1] == approx(0.029672, abs=1e-6)


def test_points_and_grades_rank_alike_and_get_no_calibration_test(tmp_path):
    result = validate(
        graded(),
        ["pd", "points", "grade", "rating"],
        ["riskier", "safer", "riskier", "safer"],
        grade_order="B,BBB,AA,AAA",
        out=tmp_path,
    )
    assert result.comparisons["auc_gain"].to_list() == approx([0] * 6)
    assert "hosmer_lemeshow" not in p_values(result.scores["points"])
    assert result.scores["rating"].backtests.grades["grade"].to_list() == ["AAA", "AA", "BBB", "B"]
    saved = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    assert [score["kind"] for score in saved["scores"].values()][:3] == [
        "probability",
        "points",
        "grade",
    ]


def test_a_wrong_direction_is_pointed_out_and_never_corrected():
    result = validate(graded(), "points", "riskier")
    assert result.scores["points"].backtests.auc.value < 0.3
    assert "Check --higher-is" in result.summary()


def test_a_reference_adds_drift_concentration_and_deterioration():
    reference = graded((300, 300, 200, 200), (0, 0, 2, 60))
    result = validate(graded(), "pd", reference=reference)
    assert p_values(result.scores["pd"])["concentration"] == approx(0.126234, abs=1e-6)
    assert "auc_deterioration" in result.scores["pd"].backtests.failed
    expected = 0.1 * np.log(4 / 3) + 0.1 * np.log(2)
    assert result.drift.columns.filter(column="pd")["psi"][0] == approx(expected)


def test_a_reference_needs_no_outcome():
    reference = graded((100, 100, 200, 600)).drop("bad")
    result = validate(graded(), "grade", reference=reference)
    assert "grade" in result.drift.drifted
    assert result.scores["grade"].initial_auc is None


def test_loans_without_a_score_are_counted_and_traits_are_screened():
    row = pl.int_range(pl.len())
    tape = graded().with_columns(
        pd=pl.when(row < 990).then("pd"),
        sex=pl.when((row > 700) | (row % 5 == 0)).then(pl.lit("female")).otherwise(pl.lit("male")),
    )
    result = validate(tape, "pd")
    assert result.to_dict()["rows"] == {
        "read": 1_000,
        "used": 990,
        "set_aside": {"blank score": 10},
    }
    assert result.scores["pd"].fairness.filter(group="female")["screen"][0] == "clearly below"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": "pd", "higher_is": None}, "--higher-is riskier or --higher-is safer"),
        ({"scores": None}, "--scores"),
        ({"scores": "pdd"}, "Did you mean 'pd'"),
        ({"scores": "rating"}, "--grade-order"),
        ({"scores": "points", "score_kind": "points=probability"}, "holds no probabilities"),
        ({"scores": "pd", "reference": graded().drop("pd")}, "has no values of 'pd'"),
    ],
)
def test_bad_input_names_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        validate(graded(), **options)
