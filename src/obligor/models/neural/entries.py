"""The networks and their hybrids in the catalogue."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn.preprocessing import MinMaxScaler

from obligor.base.settings.running import Effort
from obligor.models import classical
from obligor.models.entry import Entry, Steps, Traits
from obligor.models.neural.classifier import NetworkClassifier
from obligor.models.neural.features import NetworkFeatures
from obligor.models.neural.networks import (
    IMAGE_SIDE,
    DenseNetwork,
    GridNetwork,
    ImageNetwork,
    LstmNetwork,
    SequenceNetwork,
)

_TRAITS = Traits(
    family="neural network",
    linear=False,
    native_categories=False,
    native_blanks=False,
    needs_scaling=True,
    regularised=True,
    outliers="medium",
    collinearity="low",
    imbalance="medium",
    small_samples="high",
)
_SCHEDULES: dict[Effort, dict[str, Any]] = {
    "quick": {"epochs": 15, "patience": 4, "halve_after": 2},
    "normal": {"epochs": 50, "patience": 8, "halve_after": 3},
    "best": {"epochs": 100, "patience": 15, "halve_after": 5},
}
_COMMON = {"l2": 1e-3, "validation_share": 0.15}
_RATES = (3e-4, 1e-3, 3e-3)
_PENALTIES = (1e-4, 1e-3, 1e-2)


def _network(
    name: str,
    summary: str,
    kind: Callable[..., NetworkClassifier],
    space: dict[str, tuple[Any, ...]],
    first_steps: Callable[[], Steps] = list,
    **parameters: Any,
) -> Entry:
    def steps(effort: Effort, seed: int) -> Steps:
        network = kind(**_SCHEDULES[effort] | _COMMON | parameters, random_state=seed)
        return [*first_steps(), ("model", network)]

    tried = {f"model__{key}": values for key, values in (space | {"learning_rate": _RATES}).items()}
    return Entry(name, summary, _TRAITS, steps, tried, needs_jax=True)


def _image_rows() -> Steps:
    from obligor.features.ranking import CompositeRanking

    return [("rank", CompositeRanking(IMAGE_SIDE)), ("pixels", MinMaxScaler(clip=True))]


def _hybrid(network: Entry, suffix: str, head_name: str) -> Entry:
    """Put the catalogue's ``head_name`` on the features of its ``network``.

    Only the head is tuned, so that the network is trained once for all of its settings.
    """
    (head,) = (entry for entry in classical.ENTRIES if entry.name == head_name)

    def steps(effort: Effort, seed: int) -> Steps:
        *first_steps, (_, model) = network.steps(effort, seed)
        features = [("features", NetworkFeatures(model)), ("rescale", MinMaxScaler(clip=True))]
        return [*first_steps, *features, *head.steps(effort, seed)]

    summary = f"The features of {network.name}, classified by {head_name}."
    traits = replace(_TRAITS, family="hybrid")
    return Entry(f"{network.name}+{suffix}", summary, traits, steps, head.space, needs_jax=True)


_MLP = _network(
    "mlp",
    "A dense network.",
    DenseNetwork,
    {"l2": _PENALTIES, "widths": ((64,), (64, 32), (256, 128, 64, 32)), "dropout": (0.2, 0.5)},
)
_LSTM = _network(
    "lstm",
    "An LSTM over the row, cut into four steps.",
    LstmNetwork,
    {"l2": _PENALTIES, "units": (16, 64)},
    learning_rate=3e-3,
)
_SEQUENCE = _network(
    "cnn-1d",
    "A convolutional network along the row.",
    SequenceNetwork,
    {"l2": _PENALTIES, "filters": ((16, 32), (32, 64))},
)
# Neighbours in the square are unrelated columns, so pooling them only loses information.
_GRID = _network(
    "cnn-grid",
    "A convolutional network on the row reshaped to a square.",
    GridNetwork,
    {"l2": _PENALTIES, "pool": (1, 2)},
    filters=(16,),
    pool=1,
    dropout=0.3,
)
# The paper's layers. Under its dropout and L2, they take thousands of steps to start learning.
_IMAGE = _network(
    "cnn-image",
    "A convolutional network on a 64x64 image of the best 64 columns.",
    ImageNetwork,
    {"padding": ("valid", "same"), "dense_dropout": (0.1, 0.4)},
    _image_rows,
    centred=True,
    dropout=0.0,
    dense_dropout=0.1,
    l2=0.0,
    initialiser="glorot",
)

ENTRIES = (
    _MLP,
    _LSTM,
    _SEQUENCE,
    _GRID,
    _IMAGE,
    _hybrid(_IMAGE, "svm", "svm-linear"),
    _hybrid(_IMAGE, "forest", "forest"),
    _hybrid(_IMAGE, "tree", "tree"),
    _hybrid(_SEQUENCE, "svm", "svm-rbf"),
    _hybrid(_SEQUENCE, "forest", "forest"),
    _hybrid(_SEQUENCE, "tree", "tree"),
)
