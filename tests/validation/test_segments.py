import numpy as np
import polars as pl
import pytest

from obligor.validation.segments import segment_rules


def test_a_planted_segment_is_found_and_worded():
    random = np.random.default_rng(0)
    loans = pl.DataFrame(
        {
            "grade": pl.Series(random.choice(list("ABCD"), 8_000), dtype=pl.Enum(list("ABCD"))),
            "job": random.choice(["Dental hygienist", "sr. driver", "clerk"], 8_000),
            "noise": random.random(8_000),
        }
    )
    safe = ((loans["grade"] <= "B") & (loans["job"] == "Dental hygienist")).to_numpy()
    rules = segment_rules(loans, random.random(8_000) < np.where(safe, 0.02, 0.5), text=["job"])
    safest = rules.row(0, named=True)
    assert set(safest["rule"].split("; ")) == {"grade <= B", 'job has "dental"'}
    assert safest["low"] < 0.02 < safest["high"]
    assert rules["loans"].sum() == 4_000


def test_blanks_levels_and_awkward_names_are_worded():
    place = np.arange(1_200)
    loans = pl.DataFrame(
        {
            "^x$": [None if n % 3 == 0 else float(n % 7) for n in place],
            "*": pl.Series(["rent", "own", None, "other"] * 300, dtype=pl.Categorical),
        }
    )
    rules = segment_rules(loans, (place % 3 == 0) & (place % 4 == 0))
    assert set(rules["rule"][-1].split("; ")) == {"^x$ is blank", "* is rent"}
    assert rules["default_rate"][-1] == 1


def test_noise_gives_rates_that_do_not_flatter_the_rules():
    random = np.random.default_rng(1)
    rules = segment_rules(pl.DataFrame(random.random((4_000, 300))), random.random(4_000) < 0.3)
    assert ((rules["low"] - 0.03 < 0.3) & (rules["high"] + 0.03 > 0.3)).all()


def test_weights_move_the_rate():
    defaulted = np.arange(400) % 2
    rules = segment_rules(pl.DataFrame({"same": [1] * 400}), defaulted, 1.0 + 2 * defaulted)
    assert rules.select("rule", "default_rate").rows() == [("all loans", pytest.approx(0.75))]


def test_uneven_weights_do_not_turn_noise_into_rules():
    random = np.random.default_rng(0)
    noise, defaulted = pl.DataFrame(random.random((4_000, 5))), random.random(4_000) < 0.3
    weights = np.where(random.random(4_000) < 0.1, 50.0, 1.0)
    assert segment_rules(noise, defaulted, weights)["rule"].to_list() == ["all loans"]
