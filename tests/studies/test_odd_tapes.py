"""Every recipe and exhibit copes with any binary tape. Only cheap models are fitted."""

import numpy as np
import polars as pl
import pytest

import obligor
from obligor.studies.study import NAMES

COUNT = 300
CHEAP = ("tree", "logistic", "svm-linear")


def awkward_names(random):
    return {
        "^x$": random.normal(size=COUNT),
        "*": random.choice(["=1+1", "<b>", "None"], COUNT),
        "^y$": random.choice(["own", "rent"], COUNT),
        "value": [None if n % 150 == 0 else float(n % 7) for n in range(COUNT)],
        "rare": (np.arange(COUNT) == 0).astype(int),
        "^job$": random.choice(["Sr. nurse", "driver", ""], COUNT),
        "w": random.uniform(0.5, 2, COUNT),
    }, {"text": "^job$", "weight": "w"}


def one_category(random):
    return {"home": random.choice(["own", "rent", "other"], COUNT)}, {}


@pytest.mark.parametrize("columns", [awkward_names, one_category])
@pytest.mark.parametrize("name", NAMES)
def test_a_study_runs_on_an_odd_tape(short_study, name, columns):
    random = np.random.default_rng(0)
    inputs, options = columns(random)
    loans = pl.DataFrame(inputs | {"bad": random.random(COUNT) < 0.3})
    result = obligor.study(short_study(name, CHEAP), loans, target="bad", effort="quick", **options)
    assert not any(trial.errors for trial in result.trials.all)
    assert result.tables["class_counts"]["loans"].sum() == COUNT
    assert result.to_dict()["papers_data"] is None
