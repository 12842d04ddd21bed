import numpy as np
import polars as pl
import pytest
from scipy.sparse.csgraph import connected_components

from obligor.checks.repeats import joined
from obligor.stats.splits import holdout


def same_group(labels):
    return labels[:, None] == labels


@pytest.mark.parametrize("seed", range(20))
def test_merged_groups_are_the_connected_components(seed):
    random = np.random.default_rng(seed)
    first, second, third = random.integers(0, 400, (3, 120))
    linked = same_group(first) | same_group(second) | same_group(third)
    expected = same_group(connected_components(linked)[1])
    assert (same_group(joined([first, second, third])) == expected).all()
    assert (same_group(joined([joined([first, second]), None, third])) == expected).all()


@pytest.mark.parametrize("position", [0, 1_500, 3_000])
def test_a_duplicate_row_does_not_change_the_size_of_a_split(loans, audited, position):
    tape = loans.tape(
        loan_id=[f"L{number}" for number in range(loans.count)],
        customer_id=[f"C{number}" for number in loans.random.integers(0, 1_500, loans.count)],
    )
    tape = pl.concat([tape[:position], tape[7], tape[position:]])
    groups = audited(tape).groups
    assert len(set(groups)) == tape["customer_id"].n_unique()
    assert len(holdout(tape["bad"].to_numpy(), 0.25, groups=groups).test) == pytest.approx(
        750, abs=8
    )
