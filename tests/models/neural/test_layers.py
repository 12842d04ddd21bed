import equinox as eqx
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate
from scipy.special import expit, softmax

from obligor.predictors.network.architecture import Layout
from obligor.predictors.network.layers import Convolution, Lstm, MaxPool, Stripes, output_log_odds


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize("sides", [(9,), (6, 7)])
def test_convolution_agrees_with_scipy(sides, padding):
    random = np.random.default_rng(0)
    x = random.normal(size=(2, *sides, 3))
    layer = Convolution(filters=4, kernel=3, padding=padding)
    shapes = layer.weight_shapes(x.shape[1:])
    weights = {name: random.normal(size=shape) for name, shape in shapes.items()}

    found = layer.apply(x, weights)

    for loan, output in np.ndindex(2, 4):
        kernel = weights["kernel"][..., output]
        expected = sum(correlate(x[loan, ..., c], kernel[..., c], padding) for c in range(3))
        assert_allclose(found[loan, ..., output], expected + weights["bias"][output], atol=1e-12)


def test_pooling_drops_what_does_not_fill_a_window():
    picture = np.arange(15.0).reshape(1, 3, 5, 1)
    assert MaxPool(size=2).apply(picture, {}).ravel().tolist() == [6, 8]


def test_lstm_agrees_with_equinox():
    cell = eqx.nn.LSTMCell(3, 5, key=jax.random.key(0))
    x = np.random.default_rng(0).normal(size=(1, 6, 3))
    state = (np.zeros(5), np.zeros(5))
    for step in x[0]:
        state = cell(step, state)
    weights = {"kernel": cell.weight_ih.T, "recurrent": cell.weight_hh.T, "bias": cell.bias}

    found = Lstm(units=5).apply(x, jax.tree.map(np.asarray, weights))

    assert_allclose(found[0], state[0], atol=1e-3 if jax.default_backend() == "gpu" else 1e-6)


def test_two_outputs_are_a_softmax():
    outputs = np.array([[0.3, -1.2], [2.0, 2.5]])
    assert_allclose(expit(output_log_odds(outputs)), softmax(outputs, axis=1)[:, 1])


def test_each_image_is_scaled_by_its_own_range_and_a_flat_one_is_zero():
    layout = Layout(columns=(0, 1, 2), shape=(3,), own_scale=True)
    arranged = layout.arrange(np.array([[0.2, 0.4, 0.6], [0.5, 0.5, 0.5]]))
    assert_allclose(arranged, [[0, 0.5, 1], [0, 0, 0]])


def test_value_i_fills_row_i_of_the_picture():
    picture = Stripes().apply(np.array([[[1.0], [2.0]]]), {})
    assert_array_equal(picture[0, :, :, 0], [[1, 1], [2, 2]])
