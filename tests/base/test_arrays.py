import numpy as np
import pytest

from obligor.base.arrays import representative_rows


@pytest.mark.parametrize(("values", "at_most"), [(20, 2_000), (10**6, 200_000)])
def test_representative_rows_give_back_every_row(values, at_most):
    columns = np.random.default_rng(0).integers(values, size=(2, 200_000)) / 7
    columns[0, ::9] = np.nan
    rows, positions = representative_rows(*columns)
    np.testing.assert_array_equal(columns[:, rows][:, positions], columns)
    assert len(rows) <= at_most
