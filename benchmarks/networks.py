"""Training time of the networks against a plain PyTorch loop, on the same cores.

The loans are simulated: 30,000 rows of 64 columns. obligor's times include compilation and the
learning curves. OBLIGOR_PEERS names the interpreter that has PyTorch.
"""

import json
import os
import subprocess
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from obligor.base.parallel import core_count
from obligor.models.neural.classifier import NetworkClassifier
from obligor.models.neural.networks import IMAGE_SIDE, DenseNetwork, ImageNetwork

ROWS = 30_000
STUDY_ROWS = 34_000  # one training fold of the image study
LITERAL_ROWS = 1_280  # enough to time the literal network by
DENSE = {
    "image-hybrid's dense network": {
        "widths": (256, 128, 64, 32),
        "dropout": (0.35, 0.3, 0.25, 0.2),
        "l2": 1e-4,
        "batch_size": 64,
        "epochs": 25,
    },
    "p2p-benchmark's dense network": {
        "widths": (64, 32),
        "dropout": (0.2, 0.2),
        "softmax": True,
        "batch_size": 128,
        "epochs": 50,
    },
    "german-taiwan's dense network": {
        "widths": (64,),
        "dropout": (0.5,),
        "batch_norm": True,
        "optimiser": "sgd",
        "l2": 1e-3,
        "batch_size": 16,
        "epochs": 50,
    },
}
# With a patience of 10, the study never trains for fewer epochs than this.
IMAGE = {"l2": 1e-4, "batch_size": 32, "epochs": 11}


def time_obligor(network: NetworkClassifier) -> np.ndarray:
    """Return the seconds that a first fit takes: on the clock, and of processor time."""
    random = np.random.default_rng(0)
    X = random.random((ROWS, IMAGE_SIDE))
    y = random.random(ROWS) < 0.4 * X[:, 0]
    started, used = time.perf_counter(), time.process_time()
    network.set_params(validation_share=0, patience=None).fit(X, y)
    return np.array([time.perf_counter() - started, time.process_time() - used])


def time_pytorch(parameters: dict, rows: int, *, image: bool) -> np.ndarray:
    """Return the same two times for the peer."""
    job = {"parameters": parameters, "rows": rows, "image": image, "cores": core_count(None)}
    script = Path(__file__).parent / "peers" / "torch_networks.py"
    command = [os.environ["OBLIGOR_PEERS"], str(script), json.dumps(job)]
    return np.array(json.loads(subprocess.check_output(command)))


def print_row(name: str, parameters: dict, ours: np.ndarray, theirs: np.ndarray) -> None:
    clock, processor = theirs / ours
    print(
        f"| {name} | {parameters['batch_size']} | {parameters['epochs']} | {theirs[0]:.1f} "
        f"| {ours[0]:.1f} | {clock:.1f} | {processor:.1f} |",
        flush=True,
    )


def main() -> None:
    if "OBLIGOR_PEERS" not in os.environ:
        raise SystemExit("Set OBLIGOR_PEERS to the peers' interpreter; see docs/benchmarks.md.")
    import_module("obligor.models.neural.descent")  # neither side's imports are timed
    print("| Network | Batch | Epochs | PyTorch, s | obligor, s | Ratio | By processor time |")
    print("|---|---|---|---|---|---|---|")
    for name, parameters in DENSE.items():
        ours = time_obligor(DenseNetwork(**parameters))
        print_row(name, parameters, ours, time_pytorch(parameters, ROWS, image=False))
    per_row = time_pytorch(IMAGE | {"epochs": 1}, LITERAL_ROWS, image=True) / LITERAL_ROWS
    ours = time_obligor(ImageNetwork(**IMAGE))
    print_row("cnn-image against the literal 2-D", IMAGE, ours, per_row * ROWS * IMAGE["epochs"])
    print(
        f"\nThe literal network was timed on {LITERAL_ROWS:,} rows and multiplied out. One epoch "
        f"of it on {STUDY_ROWS:,} rows takes PyTorch {per_row[0] * STUDY_ROWS:.0f} s "
        f"on {core_count(None)} cores."
    )


if __name__ == "__main__":
    main()
