"""Time a plain PyTorch loop on one network, in the peers' own environment.

Usage: ``python torch_networks.py JOB``, where JOB is the JSON that benchmarks/networks.py
writes. Prints the seconds taken, on the clock and of processor time, as JSON.
"""

import json
import sys
import time

import torch
from torch import nn

SIDE = 64


def dense(width: int, parameters: dict) -> nn.Module:
    """Build a dense network from the parameters of obligor's own."""
    layers: list[nn.Module] = []
    for units, rate in zip(parameters["widths"], parameters["dropout"], strict=True):
        norm = [nn.BatchNorm1d(units)] if parameters.get("batch_norm") else []
        layers += [nn.Linear(width, units), *norm, nn.ReLU(), nn.Dropout(rate)]
        width = units
    return nn.Sequential(*layers, nn.Linear(width, 2 if parameters.get("softmax") else 1))


def literal_image() -> nn.Module:
    """Build the image study's 2-D network, with its 486,657 parameters."""
    layers: list[nn.Module] = []
    for channels, filters, rate in ((1, 32, 0.1), (32, 64, 0.15), (64, 128, 0.2), (128, 256, 0)):
        layers += [nn.Conv2d(channels, filters, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(rate)]
    head = dense(256, {"widths": (256, 128), "dropout": (0.4, 0.3)})
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)


def train(
    network: nn.Module, x: torch.Tensor, y: torch.Tensor, parameters: dict, epochs: int
) -> None:
    """Train on tensors in memory, with no data loader, validation or learning curves."""
    shared = {"lr": 1e-3, "weight_decay": 2 * parameters.get("l2", 0)}
    if parameters.get("optimiser") == "sgd":
        optimiser = torch.optim.SGD(network.parameters(), momentum=0.9, **shared)
    else:
        optimiser = torch.optim.Adam(network.parameters(), **shared)
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(parameters["batch_size"]):
            optimiser.zero_grad()
            outputs = network(x[rows])
            if parameters.get("softmax"):
                loss = nn.functional.cross_entropy(outputs, y[rows].long())
            else:
                loss = nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], y[rows])
            loss.backward()
            optimiser.step()


def main(job: dict) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(job["cores"])
    torch.set_flush_denormal(True)  # as XLA does; L2 makes them common, and they are slow
    parameters = job["parameters"]
    x = torch.rand(job["rows"], SIDE)
    y = (torch.rand(job["rows"]) < 0.4 * x[:, 0]).float()
    if job["image"]:
        network, x = literal_image(), x[:, None, :, None].repeat(1, 1, 1, SIDE)
    else:
        network = dense(SIDE, parameters)
    # PyTorch's first steps load more of it. That is not counted against it.
    warm_up = 2 * parameters["batch_size"]
    train(network, x[:warm_up], y[:warm_up], parameters, epochs=1)
    started, used = time.perf_counter(), time.process_time()
    train(network, x, y, parameters, parameters["epochs"])
    print(json.dumps([time.perf_counter() - started, time.process_time() - used]))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
