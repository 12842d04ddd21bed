import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from obligor.base.errors import InputError
from obligor.features.engineering import EngineeredFeatures, risk_bands
from obligor.features.plan import TablePlan

LOANS = pl.DataFrame(
    {
        "loan_amnt": [1000, 5000, 300],
        "ANNUAL_INC": [9999.0, 0.0, None],
        "installment": [50, 1, 10],
        "fico_range_low": [700, 660, 800],
        "fico_range_high": [704, 664, 804],
        "earliest_cr_line": [120, 36, 400],
        "revol_util": [0.75, 0.76, None],
    }
)


def test_features_worked_by_hand():
    step = EngineeredFeatures()
    made = step.fit_transform(LOANS).drop(LOANS.columns, strict=False)
    assert made.to_dict(as_series=False) == {
        "loan_to_income": [0.1, 5000, None],
        "installment_to_income": [0.06, 12, None],
        "fico_avg": [702, 662, 802],
        "credit_history_months": [120, 36, 400],
        "high_utilisation": [0, 1, None],
    }
    assert step.table_["made"].sum() == 5
    assert "high_dti" in step.note_


def test_a_threshold_follows_the_unit_of_training():
    percent = EngineeredFeatures().fit(pl.DataFrame({"revol_util": [40, 80]}))
    scored = percent.transform(pl.DataFrame({"revol_util": [0.9, 76]}))
    assert scored["high_utilisation"].to_list() == [0, 1]


def test_another_tape_passes_unchanged(sample_loans):
    inputs, _ = sample_loans
    assert EngineeredFeatures(risk_band=True).fit_transform(inputs).equals(inputs)
    assert risk_bands(inputs) is None


def test_risk_bands_are_thirds_of_the_published_score():
    random = np.random.default_rng(0)
    grade, late = random.integers(0, 7, (2, 300))
    dti, fico, rate = random.uniform([[0], [660], [5]], [[40], [840], [30]], (3, 300))
    score = 10 * grade + 0.5 * dti + 0.1 * (850 - (fico + 2)) + 5 * late + 0.3 * rate
    low, high = np.percentile(score, [33, 67])
    expected = np.select([score <= low, score <= high], ["Low", "Medium"], "High")
    loans = pl.DataFrame({"grade": np.array(list("ABCDEFG"))[grade]}).with_columns(
        dti=dti,
        fico_range_low=fico,
        fico_range_high=fico + 4,
        delinq_2yrs=late,
        int_rate=rate / 100,
    )
    assert risk_bands(loans).to_list() == list(expected)
    step = EngineeredFeatures(lendingclub=False, risk_band=True).fit(loans)
    assert_allclose(step.transform(loans[:3])["risk_band"], risk_bands(loans).to_physical()[:3])


def test_a_saved_plan_needs_only_the_columns_behind_its_outputs():
    step = EngineeredFeatures(flags={"large": ("Loan_Amnt", 1000)}).fit(LOANS)
    plan = TablePlan.model_validate_json(step.plan_.model_dump_json())
    assert plan.needs(["large"]) == ("loan_amnt",)
    assert plan.apply(LOANS[["loan_amnt"]])["large"].to_list() == [0, 1, 0]


@pytest.mark.parametrize(
    ("ratios", "message"),
    [
        ({"new": ("incom", "late")}, "Did you mean 'income'"),
        ({"new": ("home", "late")}, "needs numbers"),
        ({"noise": ("income", "late")}, "already a column 'noise'"),
    ],
)
def test_a_bad_ratio_is_refused(sample_loans, ratios, message):
    with pytest.raises(InputError, match=message):
        EngineeredFeatures(ratios=ratios).fit(sample_loans[0])
