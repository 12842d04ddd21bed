"""What directions cost in test AUC, and whether any test loan moves against one.

``train`` runs with its defaults and with ``--unconstrained`` on each set, which takes about four
minutes on two cores. ``--effort quick`` takes under two.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl
from harness import print_table
from splits import SEEDS, SETS, TARGET, WORK, Split, write_splits

import obligor

SWEPT_LOANS, GRID = 300, 25


def violations(model: obligor.Model, inputs: pl.DataFrame, special_codes: dict) -> int:
    """Count the steps against a direction, as each column of some loans runs over its range."""
    count = 0
    for name, direction in model.directions.items():
        column = inputs[name].drop_nulls()
        if not direction.sign or column.is_empty():
            continue
        codes = special_codes.get(name, ())
        values = column.unique().sort()
        if values.dtype.is_numeric():
            values = values.filter(~values.cast(float).is_in([*codes, *direction.never_codes]))
        grid = values.gather(np.linspace(0, len(values) - 1, min(GRID, len(values))).astype(int))
        if direction.levels:
            grid = pl.Series(name, direction.levels)
        if direction.blank == "never":
            grid = grid.extend_constant(None, 1)
        loans = inputs.head(SWEPT_LOANS).drop(name)
        swept = loans.join(grid.to_frame(), how="cross", maintain_order="left_right")
        steps = np.diff(model.predictor.log_odds(swept).reshape(len(loans), -1))
        count += int(np.sum(direction.sign * steps < -1e-9))
    return count


def measure(split: Split, effort: str) -> tuple[float, ...]:
    """Return both AUCs and numbers of leaves, the default's violations, and its SQL's length."""
    options = {"target": TARGET, "test": split.test, "keep": split.columns(), "effort": effort}
    held, free = (obligor.train(split.train, unconstrained=on, **options) for on in (False, True))
    leaves = [
        sum(
            tree["num_leaves"]
            for own in run.model.predictor.trees
            for tree in own.booster.dump_model()["tree_info"]
        )
        for run in (held, free)
    ]
    with tempfile.TemporaryDirectory() as folder:
        sql = Path(folder) / "model.sql"
        obligor.export(held.model, format="sql", dialect="bigquery", table="book.loans", out=sql)
        characters = len(sql.read_text())
    inputs = held.split.test.inputs(held.model.columns)
    against = violations(held.model, inputs, held.audit.special_codes)
    return held.test.metrics["auc"], free.test.metrics["auc"], *leaves, against, characters


def main() -> None:
    """Print a row for each set, and the targets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, metavar="DIR")
    parser.add_argument("--purpose", choices=list(SEEDS), default="fresh")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--effort", choices=("quick", "normal", "best"), default="normal")
    options = parser.parse_args()
    found = {}
    for name in options.sets:
        splits = write_splits(name, options.purpose, options.work.resolve())
        found[name] = np.mean([measure(split, options.effort) for split in splits], axis=0)
    print_table(
        [
            "Set",
            "Default",
            "Unconstrained",
            "Leaves",
            "Unconstrained",
            "Violations",
            "SQL characters",
        ],
        (
            [name, *(f"{auc:.4f}" for auc in row[:2]), *(f"{count:,.0f}" for count in row[2:])]
            for name, row in found.items()
        ),
    )
    if costs := [row[1] - row[0] for name, row in found.items() if name != "hmeq"]:
        print(f"\nMean cost without HMEQ: {fmean(costs):.4f}; the target is 0.002 or less.")


if __name__ == "__main__":
    main()
