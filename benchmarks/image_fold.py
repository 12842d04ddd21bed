"""Whether the image network's literal and folded forms reach the same AUC when trained.

Both train at the paper's settings on the same splits. The literal form wants a GPU.
"""

import time

import jax
import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split
from splits import TARGET, load

from obligor.base.dataset import Dataset
from obligor.features.preparing import Preparer
from obligor.models.catalogue import model_steps
from obligor.models.neural.networks import ImageNetwork
from obligor.models.pipeline import RiskPipeline, SharedSteps
from obligor.stats.discrimination import auc

SETS = ("taiwan", "lendingclub-2007")
SEEDS = (0, 1, 2)
PAPER = {
    "batch_size": 32,
    "epochs": 50,
    "class_weight": "balanced",
    "validation_share": 0.1,
    "monitor": "auc",
    "patience": 10,
    "halve_after": 5,
}


def both_forms(inputs: pl.DataFrame, outcome: np.ndarray, seed: int) -> list[float]:
    """Return test AUC and training rows per second, for the folded form and then the literal."""
    train, test = train_test_split(
        np.arange(len(outcome)), test_size=0.2, stratify=outcome, random_state=seed
    )
    rows, figures = Dataset(inputs[train], outcome[train]), []
    shared: SharedSteps = {}
    for literal in (False, True):
        steps = model_steps("cnn-image")[:-1]
        steps.append(("model", ImageNetwork(literal=literal, random_state=seed, **PAPER)))
        started = time.perf_counter()
        pipeline = RiskPipeline([("prepare", Preparer()), *steps]).fit_rows(rows, shared)
        seen = (1 - PAPER["validation_share"]) * len(train) * pipeline.classifier_.history_.height
        speed = seen / (time.perf_counter() - started)
        network = pipeline.classifier_.folded() if literal else pipeline.classifier_
        log_odds = network.decision_function(pipeline.prepare(inputs[test]))
        figures += [auc(outcome[test], log_odds), speed]
    return figures


def main() -> None:
    print(f"On {jax.devices()[0].device_kind}.\n")
    print("| Set | Seed | Folded AUC | Folded rows/s | Literal AUC | Literal rows/s |")
    print("|---|---|---|---|---|---|")
    for seed in SEEDS:
        for dataset in SETS:
            loans = load(dataset).drop(columns="issued", errors="ignore")
            outcome = loans.pop(TARGET).to_numpy()
            figures = both_forms(pl.from_pandas(loans), outcome, seed)
            cells = "{:.4f} | {:,.0f} | {:.4f} | {:,.0f}".format(*figures)
            print(f"| {dataset} | {seed} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
