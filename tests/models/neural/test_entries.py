import numpy as np
import pytest
from sklearn.base import clone

from obligor.models.catalogue import model_steps
from obligor.models.neural.entries import ENTRIES
from obligor.models.pipeline import RiskPipeline


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_every_value_in_a_tuning_space_can_be_set(entry):
    pipeline = RiskPipeline(entry.steps("quick", 0))
    assert entry.space
    for parameter, values in entry.space.items():
        for value in values:
            tuned = clone(pipeline).set_params(**{parameter: value})
            assert tuned.get_params()[parameter] == value


@pytest.mark.parametrize("network", ["cnn-image", "cnn-1d"])
def test_the_three_hybrids_and_the_plain_model_have_one_network(network):
    plain = model_steps(network, "quick", seed=3)
    hybrids = [
        RiskPipeline(model_steps(f"{network}+{head}", "quick", seed=3))
        for head in ("svm", "forest", "tree")
    ]
    assert len({hybrid.key_through(len(plain) - 1) for hybrid in hybrids}) == 1
    assert dict(hybrids[0].steps)["features"].network.get_params() == plain[-1][1].get_params()


def test_the_image_has_the_best_64_columns_in_order_and_between_0_and_1():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 70))
    y = 2 * X[:, 69] + X[:, 3] + random.normal(size=1000) > 0

    rows = RiskPipeline(model_steps("cnn-image", epochs=0)).fit(X, y).prepare(2 * X)

    assert rows.shape == (1000, 64)
    assert (rows.min(), rows.max()) == (0, 1)
    assert np.corrcoef(rows[:, 0], X[:, 69])[0, 1] > 0.95
    assert np.corrcoef(rows[:, 1], X[:, 3])[0, 1] > 0.95
