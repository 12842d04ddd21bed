import polars as pl
import pytest

from obligor.evaluation.comparison import Comparison
from obligor.training.candidates import choose_champion


@pytest.mark.parametrize(
    ("aucs", "champion"),
    [
        ({"blend": 0.71, "scorecard": 0.70}, "blend"),
        ({"blend": 0.7109, "logistic": 0.7105, "scorecard": 0.7100}, "scorecard"),
        ({"blend": 0.7109, "lightgbm": 0.7105, "scorecard": 0.70}, "blend"),
        ({"forest": 0.75, "lightgbm": 0.71, "logistic": 0.70}, "lightgbm"),
    ],
)
def test_the_best_sum_wins_unless_a_readable_one_is_nearly_as_good(aucs, champion):
    table = pl.DataFrame({"model": list(aucs), "auc": list(aucs.values())})
    assert choose_champion(Comparison(table, pl.DataFrame(), None, {}), None)[0] == champion
