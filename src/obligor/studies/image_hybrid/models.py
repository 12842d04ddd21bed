"""The image study's preparation and its eight models, at the paper's settings."""

from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from obligor.base.settings.preparation import Resampling
from obligor.features.engineering import EngineeredFeatures
from obligor.features.preparing import Preparer
from obligor.features.ranking import CompositeRanking
from obligor.models.entry import Steps
from obligor.models.neural.features import NetworkFeatures
from obligor.models.neural.networks import IMAGE_SIDE, DenseNetwork, ImageNetwork
from obligor.models.svm import SupportVectorMachine
from obligor.studies.parts import Models
from obligor.studies.setup import Setup

CONDITIONS: dict[str, Resampling] = {
    "original": "none",
    "smote": "smote",
    "undersampled": "undersample",
}
TABULAR = ("mlp", "svm-linear", "forest", "tree")
HYBRIDS = ("cnn-image+svm", "cnn-image+forest", "cnn-image+tree")
ON_IMAGES = ("cnn-image", *HYBRIDS)


def preparation(setup: Setup) -> Steps:
    """Engineer, impute, encode, filter and scale, and keep the best 64 columns in rank order."""
    preparer = Preparer(blank_indicators=False, scale="min-max", most_levels=15, most_missing=0.8)
    return [
        ("engineer", EngineeredFeatures()),
        ("prepare", preparer),
        ("rank", CompositeRanking(IMAGE_SIDE, random_state=setup.seed)),
    ]


def image_network(setup: Setup) -> ImageNetwork:
    return ImageNetwork(
        batch_size=32, epochs=setup.by_effort(50, 6), patience=10, halve_after=5, **_training(setup)
    )


def models(setup: Setup, *, trained: bool = True) -> Models:
    """Return the eight models. Unless ``trained``, the hybrids' network keeps its first weights."""
    dense = DenseNetwork(
        widths=(256, 128, 64, 32),
        dropout=(0.35, 0.3, 0.25, 0.2),
        batch_size=64,
        epochs=setup.by_effort(100, 10),
        patience=15,
        halve_after=7,
        **_training(setup),
    )
    svm = SupportVectorMachine(
        "linear",
        C=0.1,
        calibration="isotonic",
        folds=setup.by_effort(5, 2),
        random_state=setup.seed,
    )
    balanced = {"class_weight": "balanced", "random_state": setup.seed}
    forest = RandomForestClassifier(
        setup.by_effort(50, 10), max_depth=8, min_samples_leaf=5, **balanced
    )
    tree = DecisionTreeClassifier(
        max_depth=6, min_samples_split=20, min_samples_leaf=10, **balanced
    )
    network = image_network(setup)
    features = [
        ("features", NetworkFeatures(network, trained=trained)),
        ("rescale", MinMaxScaler()),
    ]
    return {
        "mlp": dense,
        "svm-linear": svm,
        "forest": forest,
        "tree": tree,
        "cnn-image": network,
        "cnn-image+svm": [*features, ("model", svm)],
        "cnn-image+forest": [*features, ("model", forest)],
        "cnn-image+tree": [*features, ("model", tree)],
    }


def _training(setup: Setup) -> dict[str, Any]:
    return {"l2": 1e-4, "class_weight": "balanced", "monitor": "auc", "random_state": setup.seed}
