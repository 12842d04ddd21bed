import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from obligor.base.dataset import Dataset
from obligor.evaluation.comparison import compare, pairwise_tests
from obligor.evaluation.runner import run
from obligor.evaluation.tuning import Tuned
from obligor.models.pipeline import RiskPipeline
from obligor.stats.odds import expit
from obligor.stats.splits import stratified_folds

X, Y = make_classification(600, 8, n_informative=4, weights=[0.8], flip_y=0.1, random_state=0)
ROWS, FOLDS = Dataset(X, Y), stratified_folds(Y, 3)


class CountingScaler(StandardScaler):
    fits = 0

    def fit(self, X, y=None):
        CountingScaler.fits += 1
        return super().fit(X)


def scaled(classifier):
    return RiskPipeline([("scale", CountingScaler()), ("model", classifier)])


def test_out_of_fold_probabilities_are_scikit_learns_with_weights():
    weights = np.random.default_rng(0).uniform(0.5, 3, len(Y))
    result = run({"a": scaled(LogisticRegression())}, Dataset(X, Y, weights), FOLDS)["a"]
    expected = cross_val_predict(
        make_pipeline(StandardScaler(), LogisticRegression()),
        X,
        Y,
        cv=FOLDS,
        method="predict_proba",
        params={"logisticregression__sample_weight": weights},
    )
    assert expit(result.out_of_fold()[1]) == pytest.approx(expected[:, 1])


def test_a_shared_first_step_is_fitted_once_in_each_fold():
    CountingScaler.fits = 0
    run({"a": scaled(LogisticRegression()), "b": scaled(GaussianNB())}, ROWS, FOLDS)
    assert CountingScaler.fits == len(FOLDS)


def test_a_failing_model_is_reported_and_the_others_go_on():
    pipelines = {"bad": scaled(KNeighborsClassifier()), "good": scaled(GaussianNB())}
    comparison = compare(run(pipelines, Dataset(X, Y, np.ones(len(Y))), FOLDS), ROWS, FOLDS)
    assert comparison.table["model"].to_list() == ["good"]
    assert "cannot take sample weights" in comparison.errors["bad"]


def test_a_second_run_resumes_from_the_finished_folds(tmp_path):
    pipelines = {"a": scaled(LogisticRegression())}
    run(pipelines, ROWS, FOLDS[:2], checkpoints=tmp_path)
    CountingScaler.fits = 0
    resumed = run(pipelines, ROWS, FOLDS, checkpoints=tmp_path)["a"]
    assert CountingScaler.fits == 1
    assert np.array_equal(
        resumed.out_of_fold()[1], run(pipelines, ROWS, FOLDS)["a"].out_of_fold()[1]
    )
    CountingScaler.fits = 0
    run(pipelines, Dataset(X + 1, Y), FOLDS, checkpoints=tmp_path)
    assert CountingScaler.fits == len(FOLDS)


def test_the_comparison_tells_a_weak_model_from_the_best_and_not_its_twin():
    models = {
        "logistic": LogisticRegression(),
        "twin": LogisticRegression(C=0.9),
        "guess": DecisionTreeClassifier(min_samples_leaf=500),
    }
    runs = run({name: scaled(model) for name, model in models.items()}, ROWS, FOLDS)
    comparison = compare(runs, ROWS, FOLDS)
    rows = comparison.table.rows_by_key("model", named=True, unique=True)
    assert [rows[name]["tied"] for name in models] == [True, True, False]
    aucs = [roc_auc_score(Y[fold.test], fold.log_odds) for fold in runs["logistic"].folds]
    assert rows["logistic"]["auc"] == pytest.approx(np.mean(aucs))
    assert pairwise_tests(comparison.by_fold, "auc", FOLDS).height == 3


def test_repeating_the_folds_does_not_narrow_the_interval():
    def width(folds):
        table = compare(run({"a": scaled(GaussianNB())}, ROWS, folds), ROWS, folds).table
        return table["auc_high"][0] - table["auc_low"][0]

    assert width(stratified_folds(Y, 3, repeats=5)) == pytest.approx(width(FOLDS), rel=0.1)


def test_a_grid_chooses_what_scikit_learns_search_does():
    tree, depths = DecisionTreeClassifier(random_state=0), (1, 3, 12)
    tuned = Tuned([("model", tree)], space={"model__max_depth": depths}).fit(X, Y)
    search = GridSearchCV(tree, {"max_depth": depths}, scoring="roc_auc", cv=FOLDS).fit(X, Y)
    assert [trial["auc"] for trial in tuned.trials_] == pytest.approx(
        search.cv_results_["mean_test_score"]
    )
    assert tuned.classifier_.max_depth == search.best_params_["max_depth"]


@pytest.mark.parametrize("method", ["grid", "bayes"])
def test_a_search_keeps_to_its_budget_and_repeats(method):
    space = {"model__max_depth": (1, 2, 8), "model__min_samples_leaf": (1, 10, 100)}
    tuned = Tuned(
        [("model", DecisionTreeClassifier(random_state=0))], space=space, method=method, budget=4
    )
    first = tuned.fit(X, Y).trials_
    assert len(first) == 4 and tuned.fit(X, Y).trials_ == first


@parametrize_with_checks(
    [RiskPipeline([("fill", SimpleImputer()), ("model", LogisticRegression(tol=1e-10))])],
    expected_failed_checks=lambda _: dict.fromkeys(
        ("check_do_not_raise_errors_in_init_or_set_params", "check_set_params"),
        "listing the steps' parameters needs real steps",
    ),
)
def test_the_pipeline_passes_scikit_learns_checks(estimator, check):
    check(estimator)
