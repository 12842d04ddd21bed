"""HMEQ's near-copies: how many there are, and what recognising them is worth on other loans.

Both kinds of ``train`` are tested on a random 30% of the loans, and then on 30% of the families
of near-copies. ``train`` is never told the families.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import print_table
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.model_selection import GroupShuffleSplit
from splits import SEEDS, TARGET, load

import obligor
from obligor.base.arrays import Array

# Twins have the same job, reason and blanks, and these columns differ by no more than this.
TOLERANCES = {
    "LOAN": 5_000,
    "MORTDUE": 10_000,
    "VALUE": 10_000,
    "YOJ": 3,
    "CLAGE": 30,
    "CLNO": 2,
    "NINQ": 2,
    "DEROG": 0.5,
    "DELINQ": 0.5,
}


def twin_pairs(loans: pd.DataFrame) -> Array:
    """Return the row numbers of each pair of twins. Outcomes play no part."""
    numbers = (loans[list(TOLERANCES)] / pd.Series(TOLERANCES)).fillna(-10)
    levels = [2 * pd.factorize(loans[name])[0] for name in ("JOB", "REASON")]
    tree = KDTree(np.column_stack([numbers, *levels]))
    return tree.query_pairs(1, p=np.inf, output_type="ndarray")


def tested(loans: pd.DataFrame, groups: Array, unconstrained: bool) -> Iterator[list[float]]:
    """Yield the test AUC and log loss on each split that keeps ``groups`` whole."""
    splitter = GroupShuffleSplit(3, test_size=0.3, random_state=SEEDS["fresh"][0])
    for train, test in splitter.split(loans, groups=groups):
        options = {"target": TARGET, "keep": list(loans.columns.drop(TARGET)), "models": "blend"}
        run = obligor.train(
            loans.iloc[train], test=loans.iloc[test], unconstrained=unconstrained, **options
        )
        yield [run.test.metrics["auc"], run.test.metrics["log_loss"]]


def main() -> None:
    """Print the families' sizes and outcomes, and the models' figures."""
    loans = load("hmeq")
    pairs, outcome = twin_pairs(loans), loans[TARGET].to_numpy()
    _, family = connected_components(coo_matrix((np.ones(len(pairs)), pairs.T), (len(loans),) * 2))
    sizes = np.bincount(family)
    has_twin = sizes[family] > 1
    print(
        f"{has_twin.sum():,} of {len(loans):,} loans are in {np.sum(sizes > 1):,} families. "
        f"{np.mean(np.ptp(outcome[pairs], axis=1) == 0):.1%} of twins share their outcome. "
        f"The default rate is {outcome[has_twin].mean():.0%} with a twin, "
        f"and {outcome[~has_twin].mean():.0%} without."
    )
    rows = []
    for name, groups in {"At random": np.arange(len(loans)), "By family": family}.items():
        means = [np.mean([*tested(loans, groups, free)], axis=0) for free in (False, True)]
        rows.append([name, *(f"{figure:.3f}" for figure in np.concatenate(means))])
    print_table(["Split", "Default: AUC", "Log loss", "Unconstrained: AUC", "Log loss"], rows)


if __name__ == "__main__":
    main()
