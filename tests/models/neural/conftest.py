import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def book():
    """Simulated loans: a matrix of 8 columns, outcomes, and their true probabilities."""
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 8))
    probability = expit(-1.5 + 1.2 * X[:, 0] - X[:, 1] + 0.5 * X[:, 5])
    return X, (random.random(len(X)) < probability).astype(int), probability
