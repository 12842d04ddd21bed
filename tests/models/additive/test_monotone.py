"""A monotone column stays monotone, though the loans say otherwise and a ratio would pay."""

from functools import partial

import lightgbm
import numpy as np
import polars as pl
import pytest

from obligor.base.dataset import Dataset
from obligor.features.values import Number
from obligor.models.additive.blend import BlendClassifier
from obligor.models.additive.boosting import LightGBMClassifier
from obligor.models.additive.ensemble.components import fit_components
from obligor.models.additive.ensemble.members import members_of
from obligor.models.additive.ensemble.recipe import recipe_for
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.additive.fitting.tree_text import joined, made_monotone, trees_of
from obligor.models.additive.logistic import LogisticClassifier
from obligor.predictors.log_odds_sum import LogOddsSum
from obligor.stats.odds import expit

MONOTONE = {"debt": "ascending", "age": "descending", "grade": "ascending"}
CODES = {"debt": (-9,)}
GRIDS = {"debt": np.geomspace(0.01, 100, 60), "age": np.linspace(0, 100, 60), "grade": list("ABCD")}


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    debt, income = random.lognormal(0, 1, (2, 3000))
    age, grade = random.uniform(20, 80, 3000), random.integers(0, 4, 3000)
    coded, blank = random.random((2, 3000)) < 0.05
    log_odds = (
        np.where(coded, 3, 0.5 * np.log(debt) + 2 * np.cos(3 * np.log(debt / income)))
        + ((age - 55) / 25) ** 2
        + np.array([0, -1, 1, -1.5])[grade]
    )
    inputs = pl.DataFrame(
        {
            "debt": np.where(coded, -9, debt),
            "income": income,
            "age": pl.Series(np.where(blank, np.nan, age)).fill_nan(None),
            "grade": pl.Series(np.array(list("ABCD"))[grade], dtype=pl.Enum(list("ABCD"))),
        }
    )
    return inputs, (random.random(3000) < expit(log_odds - 1)).astype(np.int8)


def worst_step(log_odds, inputs):
    """Return the largest move against a trend, as each column of 40 loans runs over its range."""
    steps = []
    for name, grid in GRIDS.items():
        swept = inputs.head(40).drop(name).join(pl.DataFrame({name: grid}), how="cross")
        sign = 1 if MONOTONE[name] == "ascending" else -1
        steps.append(-sign * np.diff(log_odds(swept).reshape(40, -1)))
    return max(step.max() for step in steps)


@pytest.mark.parametrize(
    "classifier", [LogisticClassifier, LightGBMClassifier, partial(BlendClassifier, effort="quick")]
)
def test_the_trend_holds_only_when_asked_for(classifier, loans):
    inputs, defaulted = loans
    free = classifier(special_codes=CODES).fit(inputs, defaulted)
    held = classifier(special_codes=CODES, monotone=MONOTONE).fit(inputs, defaulted)
    assert worst_step(free.decision_function, inputs) > 0.01
    assert worst_step(held.decision_function, inputs) < 1e-12
    coded, low = (inputs.with_columns(debt=debt) for debt in (-9.0, 0.1))
    assert held.decision_function(coded).mean() > held.decision_function(low).mean() + 1


def test_the_trend_holds_in_every_member_of_the_blend(loans):
    inputs, defaulted = loans
    loans = Dataset(inputs, defaulted, np.ones(3000))
    recipe = recipe_for("best", *inputs.shape)
    components = fit_components(loans, None, Encoding(CODES, MONOTONE), recipe)

    for member in members_of(recipe):
        fitted = member.fit(components, rounds=80)
        terms = fitted.terms.terms if fitted.terms else ()
        alone = LogOddsSum(intercept=0, terms=terms, trees=joined(fitted.trees, components.values))
        assert worst_step(alone.log_odds, inputs) < 1e-12, member.name


def test_any_tree_is_made_monotone_in_every_cell_and_a_monotone_one_is_left_alone():
    random = np.random.default_rng(0)
    cells = np.array([0, 1, 2, 3, np.nan])
    matrix, outcome = random.choice(cells, (2000, 3)), random.random(2000) < 0.5
    options = {"objective": "binary", "num_leaves": 12, "min_data_in_leaf": 2, "verbosity": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(matrix, outcome), 30)
    grid = pl.DataFrame(
        dict(zip("abc", np.reshape(np.meshgrid(*[cells] * 3, indexing="ij"), (3, -1)), strict=True))
    )

    def worst(tree):
        (alone,) = joined([tree], [Number(column=name) for name in "abc"])
        outputs = alone.predict(grid).reshape(5, 5, 5)
        return max(-np.diff(outputs[:4], axis=0).min(), np.diff(outputs[:, :4], axis=1).max())

    assert max(map(worst, trees_of(booster))) > 0.01
    for tree in trees_of(booster):
        repaired = made_monotone(tree, [1, -1, 0])
        assert worst(repaired) <= 0
        assert made_monotone(repaired, [1, -1, 0]) == repaired
