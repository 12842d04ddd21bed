import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from obligor.base.dataset import Dataset
from obligor.base.errors import InputError
from obligor.features.images import encode_images
from obligor.features.resampling import Resampler
from obligor.models.neural import classifier
from obligor.models.neural.features import NetworkFeatures
from obligor.models.neural.networks import (
    DenseNetwork,
    GridNetwork,
    ImageNetwork,
    LstmNetwork,
    SequenceNetwork,
)
from obligor.models.pipeline import RiskPipeline

QUICK = {"epochs": 6, "learning_rate": 0.02}
# Shaped so that the checks' many narrow matrices are padded alike, and compile once or twice.
SMALL = [
    DenseNetwork(widths=(16,), **QUICK),
    LstmNetwork(steps=5, units=8, **QUICK),
    SequenceNetwork(filters=(16,), kernel=10, padding="valid", pool=1, dropout=0, **QUICK),
    GridNetwork(filters=(16,), padding="valid", pool=1, **QUICK),
    ImageNetwork(
        filters=(4,), pool=1, dropout=0, summary="flatten", widths=(16,), dense_dropout=0, **QUICK
    ),
]


def expected_failures(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": "Repeated loans fall in other batches.",
        "check_class_weight_classifiers": "Only 'balanced' is taken, which a pipeline can undo.",
    }


@parametrize_with_checks(
    [*SMALL, NetworkFeatures(SMALL[0])], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("network", SMALL, ids=lambda network: type(network).__name__)
def test_each_kind_learns_and_scores_a_loan_the_same_alone(book, network):
    X, y, truth = book
    X = np.clip(X / 6 + 0.5, 0, 1) if isinstance(network, ImageNetwork) else X
    log_odds = network.fit(X[:2000], y[:2000]).decision_function(X)
    assert roc_auc_score(y[2000:], log_odds[2000:]) > roc_auc_score(y[2000:], truth[2000:]) - 0.05
    alone = [network.decision_function(X[[row]])[0] for row in (0, 1234, 2999)]
    assert_allclose(alone, log_odds[[0, 1234, 2999]], atol=1e-12)


def test_the_image_has_the_papers_parameter_counts():
    assert ImageNetwork(literal=True).architecture(64).weight_count == 486_657
    assert ImageNetwork(literal=True, padding="same").architecture(64).weight_count == 486_657
    assert ImageNetwork().architecture(64).weight_count == 228_417
    assert ImageNetwork().architecture(64).feature_count == 128


def test_the_literal_and_folded_networks_predict_the_same_from_the_same_weights():
    random = np.random.default_rng(0)
    X = random.random((6, 50))
    literal = ImageNetwork(literal=True, epochs=0).fit(X, np.arange(6) % 2)
    for weights in literal.weights_:
        if "bias" in weights:
            weights["bias"] += random.normal(0, 0.05, weights["bias"].shape)

    folded = literal.folded()

    assert folded.architecture_.weight_count == 228_417
    assert np.ptp(literal.decision_function(X)) > 1e-3
    assert_allclose(folded.decision_function(X), literal.decision_function(X), atol=1e-12)
    assert_allclose(folded.features(X), literal.features(X), atol=1e-12)


def test_the_literal_network_trains_but_does_not_fold_with_same_padding(book):
    X, y, _ = book
    network = ImageNetwork(literal=True, padding="same", filters=(2,), pool=4, dropout=0.1)
    network.set_params(summary="flatten", epochs=3, validation_share=0, learning_rate=0.01)
    losses = network.fit(X[:600], y[:600]).history_["train_loss"]
    assert losses[-1] < losses[0]
    with pytest.raises(InputError, match="'valid' padding"):
        network.folded()


def test_the_image_network_starts_with_a_signal_that_l2_cannot_drown():
    X, y = np.random.default_rng(0).random((50, 64)), np.arange(50) % 2
    default, faded = (
        network.set_params(epochs=0).fit(X, y).decision_function(X).std()
        for network in (ImageNetwork(), ImageNetwork(initialiser="glorot"))
    )
    assert default > 20 * faded


def test_the_german_and_bank_forms_have_the_sizes_worked_by_hand():
    german = SequenceNetwork(
        filters=(64, 32), padding="valid", pool=(2, 1), summary="average", widths=(), softmax=False
    )
    assert german.architecture(44).weight_count == (3 * 64 + 64) + (3 * 64 * 32 + 32) + 33
    assert [SequenceNetwork().architecture(n).feature_count for n in (16, 23)] == [256, 320]
    assert GridNetwork().architecture(63).layout.shape == (8, 8, 1)


def test_the_network_sees_the_image_that_is_exported():
    X = np.random.default_rng(0).random((3, 40))
    layout = ImageNetwork().architecture(40).layout
    assert_array_equal(layout.arrange(X), encode_images(X, rescale=True)[:, :, :1])


def test_a_centred_image_has_the_first_columns_in_its_middle():
    layout = ImageNetwork(centred=True).architecture(4).layout
    rows = layout.arrange(np.array([[1.0, 0.75, 0.5, 0.25]])).ravel()
    assert rows.tolist() == [0] * 30 + [0.5, 1, 0.75, 0.25] + [0] * 30


def test_an_lstm_reads_the_months_it_is_given():
    layout = LstmNetwork(steps=[[2, 5, 0], [1, 4, 0]]).architecture(6).layout
    assert_array_equal(layout.arrange(np.arange(6.0)[None])[0], [[2, 5, 0], [1, 4, 0]])
    padded = LstmNetwork(steps=2).architecture(3).layout
    assert_array_equal(padded.arrange(np.array([[1.0, 2, 3]]))[0], [[1, 2], [3, 0]])


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (DenseNetwork(widths=64), "Give a list"),
        (DenseNetwork(dropout=(0.1, 0.2, 0.3)), "3 values for 2 layers"),
        (DenseNetwork(dropout=1.5), "rate = 1.5"),
        (DenseNetwork(optimiser="lion"), "optimiser = 'lion'.*'adam' or 'sgd'"),
        (DenseNetwork(widths=(50_000, 50_000)), "at most 50,000,000 weights"),
        (LstmNetwork(steps=[[0, 1], [2]]), "as many column positions"),
        (LstmNetwork(steps=[[0, 70]]), "from 0 to 69"),
        (SequenceNetwork(filters=[4] * 40, dropout=0), "Use fewer"),
        (SequenceNetwork(summary="sum"), "'flatten' or 'average'"),
        (ImageNetwork(), r"CompositeRanking\(64\)"),
    ],
)
def test_bad_parameters_are_named(network, message):
    with pytest.raises(InputError, match=message):
        network.fit(np.zeros((4, 70)), [0, 1, 0, 1])


def test_an_untrained_network_knows_nothing_of_the_outcome(book):
    X, y, _ = book
    untrained = NetworkFeatures(SMALL[0], trained=False)
    features = untrained.fit_transform(X, y)
    assert_array_equal(features, untrained.fit_transform(X, y[::-1]))
    assert not np.allclose(features, NetworkFeatures(SMALL[0]).fit_transform(X, y))


def test_features_too_many_to_hold_are_refused_before_training():
    X = np.broadcast_to(np.float32(0), (20_000, 1000))
    with pytest.raises(InputError, match="16,000 features for each of 20,000 loans"):
        NetworkFeatures(SequenceNetwork()).fit(X, np.arange(len(X)) % 2)


def test_a_network_and_its_hybrids_train_once_and_stop_on_real_loans(book, monkeypatch):
    X, y, _ = book
    calls, train = [], classifier.train
    monkeypatch.setattr(classifier, "train", lambda *args: calls.append(args) or train(*args))
    first = [("resample", Resampler("smote", random_state=0))]
    hybrid = [*first, ("features", NetworkFeatures(SMALL[0]))]
    pipelines = [
        RiskPipeline([*first, ("model", SMALL[0])]),
        RiskPipeline([*hybrid, ("model", DecisionTreeClassifier(max_depth=2))]),
        RiskPipeline([*hybrid, ("model", DecisionTreeClassifier(max_depth=3))]),
    ]
    rows, shared = Dataset(X, y), {}

    for pipeline in pipelines:
        pipeline.fit_rows(rows, shared)

    ((_, _, training, validation, _),) = calls
    assert training.rate == pytest.approx(0.5)
    assert validation.rate == pytest.approx(y.mean(), abs=0.01)
