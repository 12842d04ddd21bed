"""Directions are found on simulated loans, and no loan moves against one."""

import duckdb
import numpy as np
import polars as pl
import pytest

import obligor
from obligor.base.dataset import Dataset
from obligor.base.settings import TrainingSettings
from obligor.base.settings.models import DEFAULT_MODELS
from obligor.features.values import Ratio
from obligor.models.additive.fitting.encoding import Encoding
from obligor.models.catalogue import build_pipeline
from obligor.models.directions import find_directions
from obligor.stats.odds import expit

COUNT = 6000
CODES = {"months_since_late": (-9.0, -7.0), "inquiries": (98.0,)}
# Each runs from the lowest value to the highest, and past those of training.
GRIDS = {
    "annual_income": [-5.0, 0, 1e-9, *np.geomspace(1, 500, 25)],
    "arrears_amount": [-5.0, 0, *np.geomspace(0.1, 5000, 25)],
    "months_since_late": [0.0, 1, 6, 12, 24, 48, 60, 100, 500],
    "inquiries": [0.0, 1, 2, 3, 5, 9, 200],
    "bankrupt": ["no", "yes"],
    "dti": np.linspace(-10, 90, 30),
    "x_rising": np.linspace(-5, 5, 30),
}


@pytest.fixture(scope="module")
def loans():
    """The loans contradict several known signs, and reward a ratio that bends."""
    random = np.random.default_rng(0)
    income, arrears = random.lognormal(3, 0.8, (2, COUNT))
    dti, (rising, bent, noise, late_field) = (
        random.uniform(0, 40, COUNT),
        random.normal(size=(4, COUNT)),
    )
    since = random.choice([1, np.nan, -7, -9], COUNT, p=[0.4, 0.3, 0.2, 0.1])
    since = np.where(since == 1, random.integers(0, 60, COUNT), since)
    inquiries = np.where(random.random(COUNT) < 0.05, 98, random.poisson(1, COUNT))
    bankrupt, month = random.random(COUNT) < 0.15, np.arange(COUNT) // 200
    risk = (
        -2.8
        + 2.0 * (arrears / income > 1.5) * (arrears / income < 9)
        + 0.5 * (rising + bent**2 - bankrupt + ((dti - 20) / 12) ** 2)
        + np.select([since == -9, np.isnan(since), since >= 0], [1.5, 0.3, 0.4 - since / 100])
        + np.where(inquiries == 98, -2, 0.3 * inquiries)
        + 1.0 * (month < 6)
    )
    inputs = pl.DataFrame(
        {
            "annual_income": np.where(random.random(COUNT) < 0.01, 0, income),
            "arrears_amount": arrears,
            "months_since_late": since,
            "inquiries": inquiries.astype(float),
            "bankrupt": np.where(bankrupt, "yes", "no"),
            "dti": dti,
            "x_rising": rising,
            "x_bent": bent,
            "x_noise": noise,
            "x_new": np.where(month < 6, np.nan, late_field),
        },
        nan_to_null=True,
    )
    dates = (np.datetime64("2015-01") + month).astype("datetime64[D]")
    return Dataset(inputs, (random.random(COUNT) < expit(risk)).astype(np.int8), dates=dates)


@pytest.fixture(scope="module")
def found(loans):
    return find_directions(loans, {}, Encoding(CODES))


@pytest.fixture(scope="module", params=DEFAULT_MODELS)
def fitted(request, loans, found):
    # Columns that are set by hand are always in the scorecard.
    forced = {name: {} for name in (*GRIDS, "x_new")}
    settings = TrainingSettings(effort="quick", bins=forced, special_codes=CODES)
    return build_pipeline(request.param, settings, found.by_column).fit_rows(loans, {})


def swept(log_odds, inputs, name, grid):
    """Return a row for each of 60 loans, with its log-odds as one column runs over ``grid``."""
    others = inputs.gather_every(len(inputs) // 60).drop(name)
    crossed = others.join(pl.DataFrame({name: grid}), how="cross", maintain_order="left_right")
    return log_odds(crossed).reshape(len(others), -1)


def test_known_signs_are_enforced_and_their_conflicts_named(found):
    known = {name: own.sign for name, own in found.by_column.items() if own.source == "known"}
    assert known == {
        "annual_income": -1,
        "arrears_amount": 1,
        "months_since_late": -1,
        "inquiries": 1,
        "bankrupt": 1,
        "dti": 1,
    }
    assert found.conflicts["bankrupt"] == "The default rate runs the other way"
    assert "part of the range" in found.conflicts["dti"]
    assert "inquiries" not in found.conflicts


def test_only_a_clear_trend_is_taken_from_the_data(found):
    assert (found.by_column["x_rising"].sign, found.by_column["x_rising"].source) == (1, "data")
    assert not found.by_column.keys() & {"x_bent", "x_noise"}


def test_held_out_loans_object_to_a_trend_that_is_another_columns():
    random = np.random.default_rng(0)
    first = random.normal(size=COUNT)
    second = first + random.normal(0, 0.7, COUNT)
    outcome = (random.random(COUNT) < expit(2 * first - 0.6 * second - 1)).astype(np.int8)
    loans = Dataset(pl.DataFrame({"first": first, "second": second}), outcome)
    assert list(find_directions(loans, {}, Encoding()).by_column) == ["first"]


def test_loans_of_almost_no_weight_show_no_trend():
    random = np.random.default_rng(0)
    young = np.arange(COUNT) >= COUNT // 3
    outcome = ((random.random(COUNT) < 0.2) & ~young).astype(np.int8)
    inputs = pl.DataFrame({"drifting": random.normal(size=COUNT) + 2 * young})
    assert find_directions(Dataset(inputs, outcome), {}, Encoding()).by_column
    weighted = Dataset(inputs, outcome, np.where(young, 1e-3, 1))
    assert not find_directions(weighted, {}, Encoding()).by_column


def test_no_loan_moves_against_a_direction(fitted, loans, found):
    for name, grid in GRIDS.items():
        log_odds = swept(fitted.decision_function, loans.inputs, name, grid)
        assert (found.by_column[name].sign * np.diff(log_odds)).min() > -1e-9, name


def test_never_is_the_safest_and_other_codes_stay_free(fitted, loans):
    grid = [None, -7.0, 500, 59, -9]
    blank, code, long_ago, recorded, unknown = swept(
        fitted.decision_function, loans.inputs, "months_since_late", grid
    ).T
    assert (np.maximum(blank, code) <= np.minimum(long_ago, recorded) + 1e-9).all()
    assert unknown.mean() > recorded.mean() + 0.3
    coded, few = swept(fitted.decision_function, loans.inputs, "inquiries", [98.0, 1]).mean(axis=0)
    assert coded < few - 0.3


def test_a_blank_that_marks_old_vintages_is_not_fitted(fitted, loans):
    blank, typical = swept(fitted.decision_function, loans.inputs, "x_new", [None, 0.0]).T
    assert abs(np.mean(blank - typical)) < 0.25


@pytest.fixture(scope="module")
def tape(loans):
    return loans.inputs.with_columns(bad=loans.outcomes)


def train(tape, **options):
    return obligor.train(tape, target="bad", effort="quick", jobs=1, **options)


def test_the_saved_blend_keeps_its_directions_through_ratios_and_in_sql(tape, tmp_path):
    run = train(tape, models="blend", monotone="dti=free")
    model, (trees,) = run.model, run.model.predictor.trees
    assert model.directions["dti"].trend == "free"
    assert model.directions["months_since_late"].blank == "never"
    pairs = {frozenset(value.columns) for value in trees.values if isinstance(value, Ratio)}
    assert {"arrears_amount", "annual_income"} in pairs
    assert np.diff(swept(model.predictor.log_odds, tape, "dti", GRIDS["dti"])).min() < -0.05
    grid = pl.DataFrame({"annual_income": GRIDS["annual_income"]})
    loans = tape.head(20).drop("annual_income").join(grid, how="cross", maintain_order="left_right")
    expected = expit(model.predictor.log_odds(loans))
    assert np.diff(expected.reshape(20, -1)).max() < 1e-9
    database = duckdb.connect()
    database.register("loans", loans)
    obligor.export(model, format="sql", dialect="duckdb", out=tmp_path / "model.sql")
    in_sql = database.sql((tmp_path / "model.sql").read_text()).pl()
    assert np.sort(in_sql["default_probability"]) == pytest.approx(np.sort(expected), abs=1e-7)
    assert run.directions.measured_on == "lightgbm"


def test_the_cost_is_what_unconstrained_gains_and_the_card_is_tabulated(tape):
    held, free = (train(tape, models="scorecard", unconstrained=on) for on in (False, True))
    assert free.model.directions == {}
    gain = free.comparison.table["auc"][0] - held.comparison.table["auc"][0]
    assert held.directions.cost.value == pytest.approx(gain)
    assert gain > 0

    scores, card = held.model.predict(tape), held.scorecard
    graded = scores.join(card.grades, "grade").fill_null(strategy="zero")
    assert (graded["points"] >= graded["from_points"]).all()
    assert (graded.filter(pl.col("to_points") > 0).select(pl.col("points") <= pl.col("to_points")))[
        "points"
    ].all()
    listed = scores.join(card.scale, "points")
    assert listed["default_probability"].to_numpy() == pytest.approx(
        listed["default_probability_right"].to_numpy()
    )
    assert {*card.columns["column"], *card.dropped["column"]} == set(tape.columns) - {"bad"}


def test_settings_against_the_evidence_are_named(tape, caplog):
    bins = {"inquiries": {"cuts": [1, 2, 50]}, "bankrupt": {}, "dti": {"cuts": [5, 15, 35]}}
    options = {"monotone": "x_rising=descending", "bins": bins, "cutoff": 0.3}
    run = train(tape, models="scorecard", **options)
    assert "'x_rising' is held descending, against the evidence" in caplog.text
    assert "cuts [50.0] of 'inquiries' lie outside" in caplog.text
    assert "cuts [5.0, 15.0] of 'dti' were removed" in caplog.text
    scores = run.model.predict(tape).filter(pl.col("decision") != "refer")
    approved = scores["points"] >= run.scorecard.cutoff_points
    assert (approved == (scores["decision"] == "approve")).all()


def test_a_derived_column_follows_the_directions_of_its_columns(tape):
    prepare = {"ratios": {"burden": ["arrears_amount", "annual_income"]}}
    model = train(tape, models="lightgbm", prepare=prepare).model
    log_odds = swept(model.predictor.log_odds, tape, "arrears_amount", GRIDS["arrears_amount"])
    assert np.diff(log_odds).min() > -1e-9


def months_since(never, old_zeros=False):
    """Simulated loans, half of which never had arrears. The oldest may write that as 0."""
    random, count = np.random.default_rng(1), 3000
    months, had = random.integers(1, 60, count), random.random(count) < 0.5
    month = np.arange(count) // 100
    written = np.where(had, months, np.where(old_zeros & (month < 3), 0, never))
    bad = random.random(count) < expit(-2.5 + had * (2 - months / 50))
    dates = (np.datetime64("2015-01") + month).astype("datetime64[D]")
    columns = {"MthsSinceArrears": written.astype(float), "booked": dates, "bad": bad}
    return pl.DataFrame(columns, nan_to_null=True)


@pytest.mark.parametrize(
    ("never", "old_zeros", "options"),
    [
        (999, False, {}),
        (999, False, {"bins": {"MthsSinceArrears": {"cuts": [12, 36, 120, 999]}}}),
        (-1, False, {}),
        (-1, False, {"models": "logistic"}),
        (0, False, {}),
        (np.nan, True, {}),
    ],
)
def test_every_way_to_write_never_scores_alike(never, old_zeros, options):
    options = {"models": "scorecard", "date": "booked"} | options
    model = train(months_since(never, old_zeros), **options).model
    times = [59, None, 999, 0 if old_zeros else never]
    loans = pl.DataFrame({"MthsSinceArrears": pl.Series(times, dtype=float)})
    scored = model.predict(loans, reasons=True)
    oldest, blank, *codes = scored["default_probability"]
    assert codes == [blank, blank]
    assert blank < oldest
    assert scored["reason_1"][1:].null_count() == 3
    assert scored["warnings"][2:].null_count() == 2
    (warning,) = model.predict({"MthsSinceArrears": 998})["warnings"]
    assert warning.endswith("leave it blank if it means never")


def test_a_zero_that_is_risky_means_just_now():
    tape = months_since(0).with_columns(bad=~pl.col("bad"))
    loans = Dataset(tape[["MthsSinceArrears"]], tape["bad"].to_numpy().astype(np.int8))
    (direction,) = find_directions(loans, {}, Encoding()).by_column.values()
    assert direction.never_codes == (999,)


def test_a_mostly_blank_time_that_leans_the_other_way_gets_no_known_sign():
    random = np.random.default_rng(0)
    months = np.where(random.random(COUNT) < 0.6, np.nan, random.integers(1, 60, COUNT))
    outcome = (random.random(COUNT) < 0.35 - np.nan_to_num(months, nan=60) / 200).astype(np.int8)
    loans = Dataset(pl.DataFrame({"meses_atraso": months}, nan_to_null=True), outcome)
    found = find_directions(loans, {}, Encoding()).by_column["meses_atraso"]
    assert (found.sign, found.source) == (-1, "data")
