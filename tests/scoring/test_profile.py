import numpy as np
import polars as pl
import pytest

from obligor.reading.rules import ColumnRule, TapeRules
from obligor.reading.scoring_input import Batch
from obligor.scoring.input_checks import loan_warnings
from obligor.scoring.profile import Profile, fit_profile


def draw(count, seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "rate": random.uniform(0.05, 0.25, count),
            "dti": random.uniform(0, 30, count).round(2),
            "income": random.lognormal(11, 0.7, count).round(),
            "use": np.where(random.random(count) < 0.002, 5_000, random.beta(0.7, 1, count)),
            "late": np.where(random.random(count) < 0.01, 98, random.poisson(0.4, count)),
            "change": random.normal(0, 1, count),
            "purpose": pl.Series(
                random.choice(["car", "home", "boat"], count), dtype=pl.Categorical
            ),
            "note": [f"secret {number}" if number % 2 else None for number in range(count)],
        }
    )


@pytest.fixture(scope="module")
def profile():
    fitted = fit_profile(draw(5_000, 0), np.linspace(0.01, 0.5, 5_000), {"late": (98,)})
    return Profile.model_validate_json(fitted.model_dump_json())


def warnings(profile, loans):
    rules = TapeRules(columns=dict.fromkeys(loans.columns, ColumnRule(kind="number")))
    found = loan_warnings(profile, rules, Batch(loans, {}), loans)
    return ["; ".join(own.text for own in found if own.row == row) for row in range(len(loans))]


def in_other_unit(profile, loans):
    numbers = loans.select(pl.selectors.numeric())
    return {own.name: profile.columns[own.name].count_in_other_unit(own) for own in numbers}


def test_ordinary_and_drifted_loans_raise_next_to_nothing(profile):
    loans = draw(2_000, 1).with_columns(pl.col("income", "dti", "rate") * 1.4)
    assert np.count_nonzero(warnings(profile, loans)) < 15
    assert max(in_other_unit(profile, loans).values()) < 200


@pytest.mark.parametrize("column", ["rate", "dti", "income", "use", "change"])
@pytest.mark.parametrize("factor", [100, 1 / 100, 1_000, 1 / 1_000])
def test_a_change_of_unit_shows_in_most_of_a_column(profile, column, factor):
    loans = draw(200, 2).with_columns(pl.col(column) * factor)
    assert in_other_unit(profile, loans)[column] > 100


def test_copies_of_one_unusual_loan_are_no_change_of_unit(profile):
    loan = draw(1, 3).with_columns(dti=0.1, use=0.5)
    assert not any(in_other_unit(profile, pl.concat([loan] * 100)).values())


def test_warnings_name_the_column_and_are_the_same_alone_and_in_a_batch(profile):
    odd = pl.DataFrame(
        {"rate": [11.2, None, 0.1], "late": [98, 0, -1], "purpose": ["car", "yacht", None]}
    )
    loans = draw(3, 4).with_columns(odd)
    alone = [warnings(profile, loans[row])[0] for row in range(3)]
    assert alone[0].startswith("rate is 11.2, far outside the training range of 0.05")
    assert alone[1] == (
        "rate is blank, as it never was in training: fill it in; "
        "purpose is 'yacht', which training never saw"
    )
    assert alone[2].startswith("late is -1, far outside") and "purpose is blank" in alone[2]
    assert warnings(profile, pl.concat([loans] * 100)) == alone * 100


def test_a_profile_is_small_and_holds_no_text_or_rare_names():
    names = pl.Series([f"person {number}" for number in range(50_000)], dtype=pl.Categorical)
    saved = fit_profile(
        draw(50_000, 5).with_columns(name=names), np.full(50_000, 0.1)
    ).model_dump_json()
    assert len(saved) < 6_000
    assert "secret" not in saved and "person" not in saved


def test_weights_shape_the_bins_and_add_no_loans():
    inputs, weights = pl.DataFrame({"flag": [0, 1] * 50}), np.tile([30.0, 10.0], 50)
    counts = fit_profile(inputs, np.full(100, 0.1), weights=weights).columns["flag"].counts
    assert counts[1:3] == pytest.approx((60, 20))


def test_levels_that_come_and_go_are_not_stable():
    month = np.random.default_rng(0).integers(0, 24, 600)
    levels = {"campaign": (month // 3).astype(str), "region": (month % 3).astype(str)}
    inputs = pl.DataFrame(levels).cast(pl.Categorical)
    fitted = fit_profile(inputs, np.full(600, 0.1), dates=month.astype("M8[M]"))
    assert [column.stable for column in fitted.columns.values()] == [False, True]
