"""The bank study's preparation, network, classifiers and grids."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from obligor.base.cells import columns_of
from obligor.base.dataset import Dataset
from obligor.features.preparing import Preparer
from obligor.models.entry import Steps
from obligor.models.neural.features import NetworkFeatures
from obligor.models.neural.networks import SequenceNetwork
from obligor.models.svm import SupportVectorMachine
from obligor.studies.bank_hybrid.paper import HEADS
from obligor.studies.parts import Models, as_steps
from obligor.studies.setup import Setup

PREPARATION: Steps = [
    (
        "prepare",
        Preparer(impute_categories="mode", blank_indicators=False, scale="max", encode="codes"),
    )
]
KERNELS = {f"kernel-{kernel}": kernel for kernel in ("linear", "poly", "rbf")}
SHAPES = {
    f"{criterion}-depth-{depth}": {"criterion": criterion, "max_depth": depth}
    for criterion, depth in product(("gini", "entropy"), (4, 5))
}

_SVM_SPACE = {"model__kernel": tuple(KERNELS.values()), "model__C": (1.0, 100.0)}
_TREE_SPACE = {"model__criterion": ("gini", "entropy"), "model__max_depth": (4, 5)}
SPACES = {name: _SVM_SPACE if "svm" in name else _TREE_SPACE for name in (*HEADS, *HEADS.values())}

_RARE_BLANK_SHARE = 0.01


def without_rare_blanks(rows: Dataset) -> Dataset:
    """Delete the loans with a blank in a column that has only a few, as the paper does."""
    columns = columns_of(rows.inputs).values()
    rare = [
        c.is_null().to_numpy() for c in columns if 0 < c.null_count() < _RARE_BLANK_SHARE * len(c)
    ]
    return rows.take(np.flatnonzero(~np.any(rare, axis=0))) if rare else rows


def fixed_epoch_network(setup: Setup) -> SequenceNetwork:
    """Return the network as the paper trains it: 25 epochs, with no early stopping."""
    epochs = setup.by_effort(25, 5)
    return SequenceNetwork(
        epochs=epochs, batch_size=32, patience=None, validation_share=0, random_state=setup.seed
    )


def early_stopping_network(setup: Setup) -> SequenceNetwork:
    """Return the same network, stopped early on a validation tenth of the loans."""
    return SequenceNetwork(epochs=setup.by_effort(100, 5), batch_size=32, random_state=setup.seed)


def classifiers(setup: Setup) -> dict[str, Any]:
    """Return the three classifiers of the paper's main run."""
    seed = setup.seed
    return {
        "svm-rbf": SupportVectorMachine(
            C=100, gamma=0.8, calibration="none", large="exact", random_state=seed
        ),
        "forest": RandomForestClassifier(setup.by_effort(100, 10), max_depth=5, random_state=seed),
        "tree": DecisionTreeClassifier(max_depth=5, random_state=seed),
    }


def sweeps(setup: Setup) -> dict[str, Models]:
    """Return the paper's sweeps, each setting as a condition."""
    svm, forest, tree = classifiers(setup).values()
    svm.set_params(C=70, gamma=0.7)
    forest.set_params(n_estimators=setup.by_effort(80, 8))
    by_kernel = {name: {"svm-rbf": clone(svm).set_params(kernel=k)} for name, k in KERNELS.items()}
    by_shape = {
        name: {"forest": clone(forest).set_params(**shape), "tree": clone(tree).set_params(**shape)}
        for name, shape in SHAPES.items()
    }
    return {**by_kernel, **by_shape}


def standardised(setup: Setup) -> Models:
    """Return the classifiers with the SVM standardised, calibrated, and fitted on every loan."""
    plain = classifiers(setup)
    svm = plain["svm-rbf"].set_params(
        gamma="scale",
        calibration="platt",
        folds=3,
        large="approximate",
        most_rows=setup.by_effort(3_000, 500),
        loss="squared_hinge",
    )
    return plain | {"svm-rbf": [("standardise", StandardScaler()), ("model", svm)]}


def hybrids(network: SequenceNetwork, heads: Models, *, trained: bool = True) -> Models:
    """Put each of ``heads`` on the network's features."""
    features = ("features", NetworkFeatures(network, trained=trained))
    return {
        hybrid: [features, *as_steps(heads[head])]
        for hybrid, head in HEADS.items()
        if head in heads
    }
