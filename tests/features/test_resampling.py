from typing import get_args

import numpy as np
import polars as pl
import pytest
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from obligor.base.errors import InputError
from obligor.base.settings.preparation import Resampling
from obligor.features.preparing import Preparer
from obligor.features.resampling import Resampler
from obligor.models.pipeline import RiskPipeline

METHODS = get_args(Resampling)[1:]
SYNTHETIC = METHODS[3:]


@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("smote", SMOTE),
        ("adasyn", ADASYN),
        ("borderline-smote", BorderlineSMOTE),
        ("smote-tomek", SMOTETomek),
    ],
)
def test_a_matrix_comes_back_as_from_imbalanced_learn(sample_loans, method, peer):
    X, y = Preparer().fit_transform(sample_loans[0]), sample_loans[1]
    ours, theirs = Resampler(method, 4).fit_resample(X, y), peer(random_state=4).fit_resample(X, y)
    assert_allclose(ours[0], theirs[0])
    assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("method", METHODS)
def test_a_table_comes_back_balanced_with_its_types_and_weights(sample_loans, method):
    inputs, y = sample_loans
    weights = np.where(inputs["grade"] == "D", 1.01, 1.0)
    resampler = Resampler(method)
    table, outcome, kept = resampler.resample(inputs, y, weights)
    assert table.schema == inputs.schema
    assert np.average(outcome, weights=kept) == pytest.approx(0.5, abs=0.03)
    assert not resampler.note_
    assert table.equals(Resampler(method).resample(inputs, y, weights)[0])
    if method != "class-weights":
        assert_array_equal(kept > 1, table["grade"] == "D")


def test_synthetic_loans_look_like_real_defaults(sample_loans):
    inputs, y = sample_loans
    table, _ = Resampler("smote", special_codes={"late": [98]}).fit_resample(inputs, y)
    assert table.head(len(y)).equals(inputs)
    made, real = table[len(y) :], inputs.filter(y == 1)
    assert len(made.join(real, on=inputs.columns, how="anti", nulls_equal=True)) > 0.8 * len(made)
    assert set(made["late"]) <= set(real["late"])
    for share in (pl.col("late") == 98, pl.col("income").is_null(), pl.col("home").is_null()):
        expected = real.select(share.mean()).item()
        assert made.select(share.mean()).item() == pytest.approx(expected, abs=0.05)
    assert made["income"].median() == pytest.approx(real["income"].median(), rel=0.1)


def test_pandas_comes_back_as_pandas_with_its_labels(sample_loans):
    loans, labels = sample_loans[0].to_pandas(), np.where(sample_loans[1], "bad", "good")
    table, outcome = Resampler("smote").fit_resample(loans, labels)
    assert list(table.dtypes.astype(str)) == list(loans.dtypes.astype(str))
    assert np.mean(outcome == "bad") == 0.5


@pytest.mark.parametrize("method", SYNTHETIC)
@pytest.mark.parametrize("defaults", [1, 2, 4, 19, 20, 35])
def test_any_number_of_defaults_can_be_resampled(method, defaults):
    y = (np.arange(40) < defaults).astype(int)
    X = np.random.default_rng(0).normal(50 * y[:, None], size=(40, 3))
    assert Resampler(method).fit_resample(X, y)[1].mean() == pytest.approx(0.5, abs=0.06)


def test_too_many_loans_for_a_neighbour_search_are_refused():
    with pytest.raises(InputError, match="up to 250,000 training loans"):
        Resampler("smote").fit_resample(np.zeros((250_001, 1)), np.arange(250_001) % 2)


def test_smote_inside_the_pipeline_finds_nothing_in_noise_but_before_the_split_it_does():
    X, y = np.random.default_rng(0).normal(size=(2000, 10)), np.arange(2000) % 20 == 0
    forest = RandomForestClassifier(15, random_state=0)
    sound = RiskPipeline([("resample", Resampler("smote")), ("model", forest)])
    assert cross_val_score(sound, X, y, cv=3, scoring="roc_auc").mean() < 0.58
    leaked = Resampler("smote").fit_resample(X, y)
    assert cross_val_score(forest, *leaked, cv=3, scoring="roc_auc").mean() > 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "model", [LogisticRegression(), RandomForestClassifier(10, max_depth=6, random_state=0)]
)
def test_probabilities_return_to_the_true_rate(sample_loans, method, model):
    inputs, y = sample_loans
    steps = [
        ("prepare", Preparer()),
        ("resample", Resampler(method)),
        ("model", model),
    ]
    corrected = RiskPipeline(steps).fit(inputs, y).predict_proba(inputs)[:, 1]
    inflated = RiskPipeline(steps, correct_prior=False).fit(inputs, y).predict_proba(inputs)[:, 1]
    assert corrected.mean() == pytest.approx(y.mean(), abs=0.025)
    assert inflated.mean() > 1.5 * y.mean()
    assert roc_auc_score(y, corrected) > 0.68
