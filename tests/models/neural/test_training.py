from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

from obligor.base.errors import InputError
from obligor.models.neural import descent
from obligor.models.neural.networks import DenseNetwork
from obligor.models.pipeline import RiskPipeline


def small(**parameters):
    """The one network that most of these tests share, and so compile once."""
    return DenseNetwork(**{"widths": (16,), "epochs": 8, "learning_rate": 0.01} | parameters)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_without_hidden_layers_it_is_a_weighted_logistic_regression(book, class_weight):
    X, y, _ = book
    weights = np.where(X[:, 2] + y > 1, 3.0, 1.0)
    network = DenseNetwork(
        widths=(), optimiser="sgd", learning_rate=0.5, batch_size=4096, epochs=200
    ).set_params(validation_share=0, class_weight=class_weight)
    balance = weights[y == 0].sum() / weights[y == 1].sum() if class_weight else 1
    reference = LogisticRegression(C=np.inf, tol=1e-8, class_weight={0: 1, 1: balance})

    found = network.fit(X, y, weights).decision_function(X)

    assert_allclose(found, reference.fit(X, y, weights).decision_function(X), atol=5e-3)


def test_l2_is_the_factor_on_the_hidden_kernels_squares(book):
    X, y = book[0][:512], book[1][:512]
    network = DenseNetwork(widths=(1,), dropout=0, optimiser="sgd", momentum=0, batch_size=512)
    network.set_params(validation_share=0, learning_rate=0.1, epochs=1)
    start, plain, penalised = (
        clone(network).set_params(**change).fit(X, y).weights_
        for change in ({"epochs": 0}, {}, {"l2": 0.5})
    )
    pull = plain[0]["kernel"] - penalised[0]["kernel"]
    assert_allclose(pull, 0.1 * 2 * 0.5 * start[0]["kernel"], atol=1e-6)
    assert_array_equal(plain[-1]["kernel"], penalised[-1]["kernel"])


def test_the_best_epoch_is_kept_and_its_figures_are_the_curves(book):
    X, y, _ = book
    held, weights = slice(1000, None), np.linspace(1, 2, 2000)
    network = small(epochs=200, patience=4, halve_after=2, monitor="auc")
    network.fit(X[:200], y[:200], validation=(X[held], y[held], weights))

    history, best = network.history_, network.history_.row(network.best_epoch_ - 1, named=True)
    assert history.height == network.best_epoch_ + 4
    assert best["validation_auc"] == history["validation_auc"].max()
    assert history["learning_rate"][-1] == best["learning_rate"] / 2
    auc = roc_auc_score(y[held], network.decision_function(X[held]), sample_weight=weights)
    accuracy = accuracy_score(y[held], network.predict(X[held]), sample_weight=weights)
    assert best["validation_auc"] == pytest.approx(auc, abs=1e-4)
    assert best["validation_accuracy"] == pytest.approx(accuracy, abs=2e-3)


def test_without_patience_the_last_epoch_is_kept(book):
    X, y, _ = book
    network = small(patience=None, epochs=30).fit(X[:200], y[:200], validation=(X, y, None))
    at_training_rate = np.where(y, y[:200].mean() / y.mean(), (1 - y[:200].mean()) / (1 - y.mean()))
    loss = log_loss(y, network.predict_proba(X), sample_weight=at_training_rate)
    assert network.best_epoch_ == 30
    assert network.history_["validation_loss"][-1] == pytest.approx(loss, abs=1e-4)


def test_training_curves_follow_the_loans_that_were_trained_on(book):
    X, y, _ = book
    network = small(dropout=0, learning_rate=1e-12, epochs=1, validation_share=0).fit(X, y)
    figures = network.history_.row(0, named=True)
    assert figures["train_loss"] == pytest.approx(log_loss(y, network.predict_proba(X)), abs=1e-4)
    assert figures["train_auc"] == pytest.approx(
        roc_auc_score(y, network.decision_function(X)), abs=1e-4
    )
    assert figures["validation_loss"] is None


def test_dropout_keeps_its_share_and_the_mean():
    dropped = np.asarray(descent._drop(np.ones((400, 250), np.float32), 0.3, np.uint32(7)))
    assert (dropped == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    other = np.asarray(descent._drop(np.ones((400, 250), np.float32), 0.3, np.uint32(8)))
    for neighbour in (other, np.roll(other, 1), np.roll(dropped, 1), np.roll(dropped, 1, axis=0)):
        assert abs(np.corrcoef(dropped.ravel(), neighbour.ravel())[0, 1]) < 0.015


def test_batch_norm_learns_the_statistics_of_its_inputs(book):
    X, y, probability = book
    network = small(batch_norm=True, optimiser="sgd", initialiser="he").fit(X + 5, y)
    dense, norm = network.weights_[:2]
    inputs = (X + 5) @ dense["kernel"] + dense["bias"]
    assert_allclose(norm["mean"], inputs.mean(axis=0), atol=0.5)
    assert_allclose(norm["variance"], inputs.var(axis=0), rtol=0.15)
    assert np.abs(network.predict_proba(X + 5)[:, 1] - probability).mean() < 0.06


def test_class_weights_are_undone_in_a_pipeline(book):
    X, y, _ = book
    pipeline = RiskPipeline([("model", small(class_weight="balanced"))]).fit(X, y)
    assert pipeline.classifier_.predict_proba(X)[:, 1].mean() > y.mean() + 0.08
    assert pipeline.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.03)


def test_loans_of_no_weight_change_nothing(book):
    X, y, _ = book
    weighted = small().fit(X, y, np.arange(len(y)) < 500)
    assert_array_equal(
        weighted.decision_function(X), small().fit(X[:500], y[:500]).decision_function(X)
    )


def test_a_group_is_not_on_both_sides_of_the_validation_split():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 10)
    X, noise = random.normal(size=(100, 30))[groups], random.integers(2, size=100)[groups]
    network = small(epochs=20, patience=None, validation_share=0.4)
    assert network.fit(X, noise).history_["validation_auc"][-1] > 0.95
    assert network.fit(X, noise, groups=groups).history_["validation_auc"][-1] < 0.75


def test_a_seed_gives_the_same_network_from_any_thread(book):
    X, y, _ = book

    def scores(seed):
        return small(epochs=3, random_state=seed).fit(X, y).decision_function(X)

    with ThreadPoolExecutor(4) as pool:
        first, again, other, _ = pool.map(scores, [1, 1, 2, 3])
    assert_array_equal(first, again)
    assert_array_equal(first, scores(1))
    assert not np.allclose(first, other)


def test_folds_of_other_sizes_and_rates_reuse_one_compilation(book):
    X, y, _ = book
    small(epochs=1).fit(X, y)
    compiled = descent._train_block._cache_size(), descent._score._cache_size()
    network = small(epochs=2, l2=0.1, learning_rate=0.02).fit(X[:777, :5], y[:777])
    assert (descent._train_block._cache_size(), descent._score._cache_size()) == compiled
    assert network.weights_[0]["kernel"].shape == (5, 16)


def test_divergence_is_an_input_error(book):
    X, y, _ = book
    with pytest.raises(InputError, match="training diverged"):
        small(batch_norm=True, optimiser="sgd", learning_rate=1e30).fit(X, y)


def test_a_missing_extra_gives_the_install_command(book, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[neural\]"'):
        small().fit(*book[:2])
