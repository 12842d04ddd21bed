import json
import subprocess
import sys

import numpy as np
import onnx
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import TypeAdapter, ValidationError
from safetensors.numpy import load, save
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.base.settings import TrainingSettings
from obligor.features.preparing import Preparer
from obligor.models.additive.logistic import LogisticClassifier
from obligor.models.catalogue import CATALOGUE, build_pipeline, pipeline_around
from obligor.models.converters.boosting import boosting_as_sum
from obligor.models.freezing import freeze
from obligor.models.pipeline import RiskPipeline
from obligor.predictors import chain
from obligor.predictors.chain import Chain
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.predictors.network.trained import SavedNetwork

PREDICTOR = TypeAdapter(LogOddsSum | Chain)
QUICK = TrainingSettings(effort="quick")


def simulated(loans, seed):
    random = np.random.default_rng(seed)
    income, debt = random.lognormal(10, 0.5, loans), random.lognormal(8, 0.7, loans)
    purpose = random.choice(["car", "home", "other"], loans)
    risk = -1 + 1.5 * np.log(7 * debt / income) + (purpose == "other")
    inputs = {
        "income": np.where(random.random(loans) < 0.1, np.nan, income),
        "debt [$]": debt,
        "purpose": purpose,
        "noise": random.integers(5, size=loans),
    }
    return pl.DataFrame(inputs, nan_to_null=True), (random.random(loans) < expit(risk)).astype(int)


TRAIN, DEFAULTED = simulated(400, seed=0)
ODD = {
    "income": [None, 1e300],
    "debt [$]": [None, -5.0],
    "purpose": [None, "boat"],
    "noise": [0, 9],
}
NEW = pl.concat([simulated(300, seed=1)[0], pl.DataFrame(ODD)])


def dumped(predictor):
    members = {}
    return predictor.model_dump(mode="json", context={"members": members}), members


def loaded(description, members):
    return PREDICTOR.validate_python(
        json.loads(json.dumps(description)), context={"members": members}
    )


def assert_same_scores(predictor, pipeline, tolerance=1e-6):
    found = loaded(*dumped(predictor)).log_odds(NEW[list(predictor.columns)[::-1]])
    assert_allclose(expit(found), pipeline.predict_proba(NEW)[:, 1], atol=tolerance, rtol=0)
    alone = [predictor.log_odds(NEW[row])[0] for row in (0, 150, 300, 301)]
    assert_allclose(alone, found[[0, 150, 300, 301]], atol=1e-9)


def assert_adds_up(predictor, keys):
    predictor = predictor.calibrated(0.3, 0.8)
    found = predictor.contributions(NEW)
    assert set(found.parts) <= keys
    assert_allclose(found.base + sum(found.parts.values()), predictor.log_odds(NEW), atol=1e-5)
    return found.parts


@pytest.fixture(scope="module")
def catalogue():
    """Every model, fitted and frozen. The networks are left as drawn: no compiling is needed."""
    rows, shared, models = Dataset(TRAIN, DEFAULTED), {}, {}
    for name in CATALOGUE:
        pipeline = build_pipeline(name, QUICK)
        epochs = {key: 0 for key in pipeline.get_params() if key.endswith("__epochs")}
        pipeline.set_params(**epochs).fit_rows(rows, shared)
        models[name] = pipeline, freeze(pipeline, TRAIN)
    return models


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_catalogue_model_scores_the_same_when_saved(catalogue, name):
    pipeline, predictor = catalogue[name]
    assert isinstance(predictor, LogOddsSum if CATALOGUE[name].is_sum else Chain)
    assert_same_scores(predictor, pipeline)
    assert dumped(freeze(pipeline, TRAIN)) == dumped(predictor)


NEW_PROCESS = """
import json, pathlib, sys
import polars as pl
from obligor.predictors.chain import Chain

assert not {"jax", "onnx", "onnxruntime", "scipy", "sklearn", "xgboost"} & set(sys.modules)
sys.modules["jax"] = None
scores = {}
for folder in pathlib.Path().glob("*/"):
    members = {f"members/{path.name}": path.read_bytes() for path in folder.iterdir()}
    model = Chain.model_validate(json.loads(members["members/json"]), context={"members": members})
    scores[folder.name] = model.log_odds(pl.read_parquet("loans.parquet")).tolist()
print(json.dumps(scores))
"""


def test_a_new_process_without_jax_gives_the_same_scores(catalogue, tmp_path):
    chains = {name: model for name, (_, model) in catalogue.items() if isinstance(model, Chain)}
    NEW.write_parquet(tmp_path / "loans.parquet")
    for name, predictor in chains.items():
        description, members = dumped(predictor)
        (tmp_path / name).mkdir()
        for member, content in (members | {"json": json.dumps(description).encode()}).items():
            (tmp_path / name / member.removeprefix("members/")).write_bytes(content)

    scores = json.loads(subprocess.check_output([sys.executable, "-c", NEW_PROCESS], cwd=tmp_path))

    for name, predictor in chains.items():
        assert_allclose(scores[name], predictor.log_odds(NEW), atol=1e-12, err_msg=name)


def test_only_kernel_machines_hold_rows(catalogue):
    holding = {name for name, (_, model) in catalogue.items() if getattr(model, "holds_rows", 0)}
    assert holding == {"svm-rbf", "svm-poly", "svm-sigmoid", "cnn-1d+svm"}


@pytest.mark.parametrize("name", ["gbm", "xgboost"])
def test_boosters_give_exact_contributions_by_source_column(catalogue, name, monkeypatch):
    monkeypatch.setattr(chain, "_MAX_CELLS", 700)  # so that the loans go through in parts
    predictor = loaded(*dumped(catalogue[name][1]))
    parts = assert_adds_up(predictor, {(column,) for column in NEW.columns})
    assert parts["debt [$]",].std() > 2 * parts["noise",].std()
    assert parts["purpose",][NEW["purpose"].eq_missing("other")].min() > -0.1


def test_other_models_give_no_contributions(catalogue):
    assert catalogue["forest"][1].contributions(NEW) is None
    assert catalogue["mlp"][1].contributions(NEW) is None


def test_no_loans_give_no_scores(catalogue):
    assert catalogue["cnn-1d+forest"][1].log_odds(NEW[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("name", "prepare", "explained"),
    [
        ("xgboost", {"select": "composite", "select_count": 3, "screen": 0.05}, True),
        ("gbm", {"select": "pca", "select_count": 3}, False),
        ("logistic", {"ratios": {"burden": ("debt [$]", "income")}}, True),
        ("lightgbm", {"screen": 0.001}, True),
    ],
)
def test_preparation_and_resampling_are_saved_too(name, prepare, explained):
    settings = TrainingSettings(effort="quick", resample="undersample", prepare=prepare)
    pipeline = build_pipeline(name, settings).fit(TRAIN, DEFAULTED)

    predictor = freeze(pipeline, TRAIN)

    assert pipeline.shift_ < -0.1
    assert isinstance(predictor, LogOddsSum) == (name == "lightgbm")
    assert_same_scores(predictor, pipeline)
    if explained:
        assert_adds_up(predictor, {("debt [$]", "income"), *((name,) for name in NEW.columns)})
    else:
        assert predictor.contributions(NEW) is None


def test_a_sum_may_follow_the_matrix():
    pipeline = RiskPipeline([("prepare", Preparer()), ("model", LogisticClassifier())])
    predictor = freeze(pipeline.fit(TRAIN, DEFAULTED), TRAIN)
    assert_same_scores(predictor, pipeline, tolerance=1e-12)
    assert_adds_up(predictor, {(column,) for column in NEW.columns})


@pytest.mark.parametrize(
    ("estimator", "tolerance", "holds_rows"),
    [
        (LogisticRegression(), 1e-12, False),
        (
            make_pipeline(StandardScaler(), PCA(3), "passthrough", LogisticRegression()),
            1e-12,
            False,
        ),
        (GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2), 1e-12, False),
        (MLPClassifier((8,), tol=0.1, random_state=0), 1e-12, False),
        (LinearDiscriminantAnalysis(), 1e-12, False),
        (VotingClassifier([("only", LogisticRegression())], voting="soft"), 1e-12, False),
        (ExtraTreesClassifier(10, random_state=0), 1e-6, False),
        (HistGradientBoostingClassifier(max_iter=10), 1e-12, False),
        (LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1), 1e-12, False),
        (KNeighborsClassifier(), 1e-6, True),
        (CalibratedClassifierCV(SVC(), cv=2), 1e-5, True),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_users_own_estimator_is_saved(estimator, tolerance, holds_rows):
    pipeline = pipeline_around(estimator, QUICK).fit(TRAIN, DEFAULTED)
    predictor = freeze(pipeline, TRAIN)
    assert_same_scores(predictor, pipeline, tolerance)
    assert predictor.holds_rows == holds_rows


def test_gbm_takes_the_same_branch_on_either_side_of_every_threshold():
    X = np.random.default_rng(0).normal(size=(200, 1)).round(1)
    model = GradientBoostingClassifier(n_estimators=10, random_state=0).fit(X, np.arange(200) % 2)
    cuts = np.concatenate([tree.tree_.threshold for (tree,) in model.estimators_])
    singles = cuts.astype(np.float32)
    halfway = [(np.nextafter(singles, end) + singles.astype(float)) / 2 for end in (-9, 9)]
    edges = np.concatenate([cuts, *halfway])
    probes = np.concatenate([edges, np.nextafter(edges, -9), np.nextafter(edges, 9)])[:, None]
    found = boosting_as_sum(model).log_odds(probes)
    assert_allclose(found, model.decision_function(probes), atol=1e-12)


class Homemade(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (pipeline_around(Homemade(), QUICK), "Homemade cannot be saved.*another champion"),
        (RiskPipeline([("model", Homemade())]), "Put a Preparer before it"),
        (
            pipeline_around(CalibratedClassifierCV(SVC(), method="isotonic", cv=2), QUICK),
            "probabilities would be out by",
        ),
    ],
)
def test_what_cannot_be_saved_faithfully_is_refused(pipeline, message):
    with pytest.raises(InputError, match=message):
        freeze(pipeline.fit(TRAIN, DEFAULTED), TRAIN)


def test_transposed_weights_survive_saving(catalogue):
    network = catalogue["mlp"][0].classifier_
    weights = [{k: np.asfortranarray(v) for k, v in layer.items()} for layer in network.weights_]
    stored = load(SavedNetwork.of(network.architecture_, weights).tensors)
    assert_array_equal(stored["0.kernel"], weights[0]["kernel"])


def cut_short(description, members):
    members["members/0"] = members["members/0"][:-16]


def one_column_fewer(description, members):
    description["plan"]["blocks"].pop()


def huge_layer(description, members):
    description["classifier"]["architecture"]["body"][0]["filters"] = 100_000


def narrow_bias(description, members):
    members["members/0"] = save(load(members["members/0"]) | {"0.bias": np.zeros(1, np.float32)})


def branch_to_nowhere(description, members):
    model = json.loads(members["members/0"])
    model["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][0] = 999
    members["members/0"] = json.dumps(model).encode()


def weights_in_another_file(description, members):
    model = onnx.load_model_from_string(members["members/0"])
    model.graph.initializer[0].external_data.add(key="location", value="weights.bin")
    members["members/0"] = model.SerializeToString()


def unknown_operator(description, members):
    model = onnx.load_model_from_string(members["members/0"])
    model.graph.node[0].domain = "com.example"
    members["members/0"] = model.SerializeToString()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        *(
            (name, damage, "do not work together")
            for name in ("mlp", "forest", "xgboost", "lda")
            for damage in (cut_short, one_column_fewer)
        ),
        ("cnn-image", huge_layer, "1 to 2,000,000 values"),
        ("mlp", narrow_bias, "do not fit its layers"),
        ("xgboost", branch_to_nowhere, "lead nowhere"),
        ("naive-bayes", weights_in_another_file, "refers to another file"),
        ("naive-bayes", unknown_operator, "uses the operator"),
    ],
)
def test_a_damaged_member_is_refused_on_loading(catalogue, name, damage, message):
    description, members = dumped(catalogue[name][1])
    damage(description, members)
    with pytest.raises(ValidationError, match=message):
        loaded(description, members)
