import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC, LinearSVC

from obligor.base.parallel import in_threads
from obligor.models.svm import SupportVectorMachine
from obligor.predictors.margin import Margin
from obligor.stats.odds import expit
from obligor.stats.splits import stratified_folds


def loans(count, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 5))
    risk = expit(-2 + 1.5 * X[:, 0] + X[:, 1] ** 2 - X[:, 2])
    return X, (random.random(count) < risk).astype(int)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("gamma", ["scale", "auto", 0.8])
def test_an_exact_kernel_is_scikit_learns(kernel, gamma):
    (X, y), (new, _) = loans(300), loans(50, 1)
    shape = {"C": 2, "gamma": gamma, "coef0": 0.3, "degree": 2}
    ours = SupportVectorMachine(kernel, calibration="none", most_rows=9, large="exact", **shape)
    peer = SVC(kernel=kernel, **shape).fit(X, y)
    assert_allclose(ours.fit(X, y).decision_function(new), peer.decision_function(new), atol=1e-9)
    assert ours.margin_.holds_rows
    assert not ours.note_


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize(("loss", "error"), [("hinge", 5e-3), ("squared_hinge", 1e-4)])
def test_a_linear_machine_is_liblinears(loss, error, form):
    X, y = loans(800)
    weights = np.linspace(0.5, 2, len(y))
    ours = SupportVectorMachine("linear", C=0.1, loss=loss).fit(form(X), y, weights)
    peer = LinearSVC(C=0.1, loss=loss, tol=1e-7, max_iter=10**6, random_state=0).fit(X, y, weights)
    assert_allclose(ours.margin(form(X)), peer.decision_function(X), atol=error)
    assert not ours.margin_.holds_rows


@pytest.mark.parametrize(
    ("calibration", "method"), [("platt", "sigmoid"), ("isotonic", "isotonic")]
)
def test_calibration_is_scikit_learns(calibration, method):
    (X, y), (new, _) = loans(600), loans(200, 1)
    peer = CalibratedClassifierCV(SVC(gamma=0.2), method=method, ensemble=False)
    peer.set_params(cv=stratified_folds(y, 5)).fit(X, y)
    ours = SupportVectorMachine(gamma=0.2, calibration=calibration).fit(X, y)
    assert_allclose(ours.predict_proba(new), peer.predict_proba(new), atol=2e-3)
    assert ours.predict_proba(new).min() > 1e-6


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_the_approximation_ranks_as_well_as_the_exact_kernel_and_says_so(kernel):
    (X, y), (new, outcome) = loans(1200), loans(3000, 1)
    shape = {"coef0": float(kernel == "poly"), "balanced": True, "folds": 2}
    exact = SupportVectorMachine(kernel, **shape).fit(X, y).predict_proba(new)[:, 1]
    machine = SupportVectorMachine(kernel, most_rows=1000, landmarks=100, **shape).fit(X, y)
    approximate = machine.predict_proba(new)[:, 1]
    assert roc_auc_score(outcome, approximate) > roc_auc_score(outcome, exact) - 0.01
    assert approximate.mean() == pytest.approx(outcome.mean(), abs=0.03)
    assert "kernel approximation" in machine.note_


def test_a_row_cap_is_stated():
    machine = SupportVectorMachine(most_rows=100, large="sample").fit(*loans(400))
    assert machine.note_ == "used a sample of 100 loans, as there were more than 100 loans"


def test_copies_of_a_loan_cannot_make_calibration_overconfident():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 3)
    X, y = random.normal(size=(150, 10))[groups], (random.random(150) < 0.3)[groups]
    machine = SupportVectorMachine(C=100)
    assert machine.fit(X, y).predict_proba(X)[:, 1].std() > 0.3
    assert machine.fit(X, y, groups=groups).predict_proba(X)[:, 1].std() < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_calibration_on_noise_keeps_the_order_and_the_base_rate(seed):
    X, y = loans(300, seed)[0], loans(300, 9)[1]
    machine = SupportVectorMachine("linear", balanced=True).fit(X, y)
    probability = machine.predict_proba(X)[:, 1]
    assert_array_equal(probability.argsort(), machine.margin(X).argsort())
    assert probability.mean() == pytest.approx(y.mean(), abs=0.01)


def test_a_single_default_still_gives_probabilities():
    X, _ = loans(30)
    probability = SupportVectorMachine().fit(X, np.arange(30) == 0).predict_proba(X)
    assert 0 < probability.min() < probability.max() < 1


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_fits_in_threads_and_the_saved_margin_all_agree(kernel):
    X, y = loans(400)
    first, *others = in_threads(lambda _: SupportVectorMachine(kernel).fit(X, y), range(4), 4)
    assert all(other.margin_ == first.margin_ for other in others)
    members = {"members": {}}
    saved = Margin.model_validate_json(
        first.margin_.model_dump_json(context=members), context=members
    )
    assert saved.width == 5
    assert_array_equal(saved.log_odds(X), first.decision_function(X))
