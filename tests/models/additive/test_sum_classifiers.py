"""What the logistic model, LightGBM and the blend all promise."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from obligor.base.errors import InputError
from obligor.features.resampling import Resampler
from obligor.models.additive.blend import BlendClassifier
from obligor.models.additive.boosting import LightGBMClassifier
from obligor.models.additive.logistic import LogisticClassifier
from obligor.models.pipeline import RiskPipeline
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.stats.discrimination import auc
from obligor.stats.odds import expit

MAKERS = {
    "logistic": LogisticClassifier,
    "lightgbm": LightGBMClassifier,
    "blend": partial(BlendClassifier, effort="quick"),
}
DTI = "debt/income [%]"


@pytest.fixture(scope="module", params=MAKERS)
def make(request):
    return MAKERS[request.param]


@pytest.fixture(scope="module")
def model(make, mixed_loans):
    inputs, defaulted, _ = mixed_loans(4000)
    return make(special_codes={"late": (98,)}).fit(inputs, defaulted)


def changed(loans, name, value):
    return loans.with_columns(pl.Series(name, [value] * loans.height))


def expected_failures(estimator):
    # LightGBM passes only because the check's table is too small to split.
    if isinstance(estimator, LightGBMClassifier):
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "a weight is not a count of loans"}


@parametrize_with_checks(
    [make() for make in MAKERS.values()], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_new_loans_rank_nearly_as_well_as_by_the_truth(model, mixed_loans):
    inputs, defaulted, truth = mixed_loans(5000, seed=1)
    assert auc(defaulted, model.decision_function(inputs)) > auc(defaulted, truth) - 0.015
    assert model.predict_proba(inputs)[:, 1].mean() == pytest.approx(expit(truth).mean(), abs=0.02)


def test_a_column_that_nothing_uses_is_not_needed(model):
    assert set(model.sum_.columns) == {DTI, "^income$", "late", "grade", "a,b"}


def test_contributions_add_up_and_average_about_zero(model, mixed_loans):
    inputs, *_ = mixed_loans(4000)
    shares = model.sum_.contributions(inputs)
    assert_allclose(shares.base + sum(shares.parts.values()), model.decision_function(inputs))
    assert_allclose([part.mean() for part in shares.parts.values()], 0, atol=0.03)


def test_a_blank_that_training_never_had_scores_as_the_median(model, mixed_loans):
    inputs, *_ = mixed_loans(4000)
    loans = inputs.head(20)
    blank = loans.with_columns(pl.Series(DTI, [None] * 20, pl.Float64))
    median = changed(loans, DTI, inputs[DTI].median())
    assert_allclose(model.decision_function(blank), model.decision_function(median))


def test_a_blank_that_training_had_keeps_its_own_risk(model, mixed_loans):
    loans = mixed_loans(200)[0]
    blank = loans.with_columns(pl.Series("^income$", [None] * 200, pl.Float64))
    usual = changed(loans, "^income$", np.exp(11))
    lift = model.decision_function(blank) - model.decision_function(usual)
    assert 0.5 < lift.mean() < 1.6


def test_a_special_code_is_not_read_as_an_amount(model, mixed_loans):
    loans = mixed_loans(200)[0]
    code, none, three = (
        model.decision_function(changed(loans, "late", late)).mean() for late in (98, 0, 3)
    )
    assert code < none < three


def test_an_unseen_level_scores_between_the_known_ones(model, mixed_loans):
    loans = mixed_loans(200)[0]
    for name, levels in {"a,b": ("home", "boat", "card"), "grade": ("A", "Z", "D")}.items():
        safe, new, risky = (
            model.decision_function(changed(loans, name, level)).mean() for level in levels
        )
        assert safe < new < risky


def test_the_sum_survives_as_plain_data(model, mixed_loans):
    loans, files = mixed_loans(50)[0], {"members": {}}
    saved = model.sum_.model_dump_json(context=files)
    loaded = LogOddsSum.model_validate_json(saved, context=files)
    assert_array_equal(loaded.log_odds(loans), model.decision_function(loans))


def test_names_that_look_like_patterns_change_nothing(make, mixed_loans):
    inputs, defaulted, _ = mixed_loans(600)
    renamed = inputs.clone()
    renamed.columns = ["*", "", "^late$", "^grade$", "^.*$", "level"]
    plain, awkward = (make().fit(X, defaulted).decision_function(X) for X in (inputs, renamed))
    assert_allclose(awkward, plain)


@pytest.mark.parametrize("method", ["oversample", "smote"])
def test_resampled_copies_mislead_neither_stopping_nor_weights(make, mixed_loans, method):
    (inputs, defaulted, _), (new, later, truth) = mixed_loans(3000), mixed_loans(4000, seed=1)
    steps = [("resample", Resampler(method)), ("model", make(special_codes={"late": (98,)}))]
    probability = RiskPipeline(steps).fit(inputs, defaulted).predict_proba(new)[:, 1]
    assert auc(later, probability) > auc(later, truth) - 0.04
    assert probability.mean() == pytest.approx(expit(truth).mean(), abs=0.03)


def test_the_scale_of_the_weights_changes_nothing(make, mixed_loans):
    inputs, defaulted, _ = mixed_loans(800)
    weights = np.random.default_rng(0).uniform(0.5, 2, 800)
    small, large = (make().fit(inputs, defaulted, scale * weights) for scale in (1, 1024))
    assert_allclose(small.decision_function(inputs), large.decision_function(inputs))


def test_weights_restore_the_true_rate_of_a_balanced_sample(make, mixed_loans):
    inputs, defaulted, truth = mixed_loans(8000)
    kept = (defaulted == 1) | (np.arange(8000) % 4 == 0)
    model = make().fit(inputs.filter(kept), defaulted[kept], np.where(defaulted, 1, 4)[kept])
    assert model.predict_proba(inputs)[:, 1].mean() == pytest.approx(expit(truth).mean(), abs=0.02)


@pytest.mark.parametrize("levels", [40, 1500])
def test_a_category_of_pure_noise_does_no_harm(make, mixed_loans, levels):
    inputs, defaulted, _ = mixed_loans(10_000)
    branch = pl.Series("branch", np.random.default_rng(1).integers(0, levels, 10_000)).cast(str)

    def held_out_auc(loans):
        model = make().fit(loans[:7000], defaulted[:7000])
        return auc(defaulted[7000:], model.decision_function(loans[7000:]))

    assert held_out_auc(inputs.with_columns(branch)) > held_out_auc(inputs) - 0.006


def test_a_large_category_and_free_text_are_learnt(make):
    random = np.random.default_rng(0)
    branch, title = random.integers(0, 200, 8000), random.integers(0, 3, 8000)
    truth = random.normal(0, 0.8, 200)[branch] + title - 2
    defaulted = random.random(8000) < expit(truth)
    jobs = np.array(["Staff Nurse", "clerk", "Lorry driver"])[title]
    loans = pl.DataFrame(
        {"branch": branch.astype(str), "job": [f"{job} {n}" for n, job in enumerate(jobs)]}
    )
    model = make(text=("job",)).fit(loans[:6000], defaulted[:6000])
    reached = auc(defaulted[6000:], model.decision_function(loans[6000:]))
    assert reached > auc(defaulted[6000:], truth[6000:]) - 0.04


def test_a_table_with_nothing_to_learn_gives_the_default_rate(make):
    loans = pl.DataFrame({"same": [1.0] * 100, "blank": pl.Series([None] * 100, dtype=pl.Float64)})
    model = make().fit(loans, np.arange(100) % 5 == 0)
    assert model.sum_.columns == ()
    assert_allclose(model.predict_proba(loans)[:, 1], 0.2, atol=0.01)


def test_one_wild_value_does_not_spoil_a_column(make, mixed_loans):
    inputs, defaulted, truth = mixed_loans(3000)
    wild = inputs.with_columns(inputs[DTI].clone().scatter([0, 1], [1e200, -np.inf]))
    reached = auc(defaulted, make().fit(wild, defaulted).decision_function(wild))
    assert reached > auc(defaulted, truth) - 0.03


def test_a_column_with_no_order_cannot_be_monotone(make, mixed_loans):
    inputs, defaulted, _ = mixed_loans(100)
    with pytest.raises(InputError, match="'a,b', whose values have no order"):
        make(monotone={"a,b": "ascending"}).fit(inputs, defaulted)
