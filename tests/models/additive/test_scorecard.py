import tomllib

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from obligor.base.errors import InputError
from obligor.base.settings.file import resolve, to_toml
from obligor.base.settings.scorecard import ScorecardSettings
from obligor.features.values import Number
from obligor.models.additive.scorecard import classifier
from obligor.models.additive.scorecard.classifier import ScorecardClassifier
from obligor.models.additive.scorecard.points_table import (
    bin_stability,
    coefficients,
    fitted_bins,
    points_table,
)
from obligor.predictors.log_odds_sum import LogOddsSum, Term
from obligor.stats.odds import PointsScale


def simulated(count, seed=0, noise=2):
    random = np.random.default_rng(seed)
    dti, age = random.gamma(4, 4, count), random.uniform(0, 60, count)
    purpose = random.choice(["car", "debt", "home", "tax"], count)
    blank = random.random(count) < 0.1
    risk = -3 + np.where(blank, 2, dti / 12) + ((age - 30) / 25) ** 2 - 0.8 * (purpose == "home")
    loans = pl.DataFrame(
        {
            "dti": np.where(blank, np.nan, dti),
            "^age$": age,
            "purpose": pl.Series(purpose, dtype=pl.Categorical),
            **{f"noise {number}": random.normal(size=count) for number in range(noise)},
        },
        nan_to_null=True,
    )
    return loans, (random.random(count) < 1 / (1 + np.exp(-risk))).astype(int), risk


@pytest.fixture(scope="module")
def book():
    return simulated(6000)[:2]


@pytest.fixture(scope="module")
def card(book):
    return ScorecardClassifier().fit(*book)


def test_the_card_comes_close_to_the_true_risk(card):
    loans, outcome, risk = simulated(20_000, seed=1)
    probability = card.predict_proba(loans)[:, 1]
    assert roc_auc_score(outcome, probability) > roc_auc_score(outcome, risk) - 0.012
    assert probability.mean() == pytest.approx(outcome.mean(), abs=0.015)
    assert card.binnings_["^age$"].found.trend == "valley"


def test_on_many_loans_the_points_are_a_logistic_regressions_on_the_bins():
    loans, outcome, _ = simulated(60_000, noise=0)
    card = ScorecardClassifier(pdo=200).fit(loans, outcome)
    bins = np.column_stack([binning.transform(loans) for binning in card.binnings_.values()])
    indicators = OneHotEncoder().fit_transform(bins)
    plain = LogisticRegression(C=1e6, solver="newton-cholesky").fit(indicators, outcome)
    assert np.std(card.decision_function(loans) - plain.decision_function(indicators)) < 0.02


def test_points_keep_the_order_of_the_evidence_where_a_free_fit_would_reverse_it():
    random = np.random.default_rng(0)
    debt = random.normal(size=8000)
    limit = debt + random.normal(size=8000)
    outcome = random.random(8000) < 1 / (1 + np.exp(2 - 2 * debt + 0.5 * limit))
    loans = pl.DataFrame({"debt": debt, "limit": limit})
    assert LogisticRegression().fit(loans, outcome).coef_[0, 1] < 0
    assert list(ScorecardClassifier().fit(loans, outcome).binnings_) == ["debt"]
    forced = ScorecardClassifier(bins={"limit": {}}).fit(loans, outcome)
    limits = points_table(forced.sum_, loans, outcome).filter(column="limit").sort("woe")
    assert limits.drop_nulls()["points"].is_sorted()
    assert limits["points"].n_unique() > 1


def test_three_bins_get_the_published_points():
    cells = [(0, 160, 40), (1, 360, 40), (2, 380, 20)]
    loans = pl.DataFrame(
        {"x": [x for x, goods, bads in cells for _ in range(100 * (goods + bads))]}
    )
    outcome = np.concatenate([[0] * 100 * goods + [1] * 100 * bads for _, goods, bads in cells])
    table = points_table(ScorecardClassifier().fit(loans, outcome).sum_, loans, outcome)
    assert table["points"].to_list() == [527, 551, 572, 551]
    assert table["woe"].to_list() == pytest.approx([-0.810930, 0, 0.747214, 0], abs=1e-6)
    assert table["iv"].sum() == pytest.approx(0.346254, abs=1e-6)
    assert table["default_rate"].to_list() == [0.2, 0.1, 0.05, None]


def printed_points(rows, value):
    """Read a value's points off the printed table, as a person would."""
    for label, points in rows:
        words = label.split()
        if value is None or isinstance(value, str):
            found = (value or "(blank)") in label.split(", ") or (value and label == "(any other)")
        elif words[0] in "<≥":
            found = (value < float(words[1])) == (words[0] == "<")
        else:
            found = len(words) == 4 and float(words[0]) <= value < float(words[3])
        if found:
            return points
    raise AssertionError(f"no bin holds {value!r}")


def test_the_score_is_the_sum_of_the_printed_points_and_gives_the_probability(card, book):
    cuts = np.array(card.binnings_["dti"].bins.cuts)
    dti = [None, *cuts, *np.nextafter(cuts, 0)]
    loans = (
        book[0]
        .head(len(dti))
        .with_columns(
            dti=pl.Series(dti), purpose=pl.Series(np.resize(["boat", "car", "home"], len(dti)))
        )
    )
    loans[1, "purpose"] = loans[2, "^age$"] = None
    table = points_table(card.sum_).rows_by_key("column")
    expected = np.array(
        [
            sum(printed_points(rows, loan[name]) for name, rows in table.items())
            for loan in loans.to_dicts()
        ]
    )
    assert list(card.predict_points(loans)) == list(expected)
    odds = 50 * 2 ** ((expected - 600) / 20)
    assert card.predict_proba(loans)[:, 1] == pytest.approx(1 / (1 + odds), abs=1e-12)


def test_three_bins_worth_10_4_score_30():
    scale = PointsScale()
    height = -10.4 / scale.factor
    terms = tuple(
        Term(value=Number(column=name), shape="steps", knots=(), heights=(height,), blank=height)
        for name in "abc"
    )
    card = LogOddsSum(intercept=scale.offset / scale.factor, terms=terms).in_whole_points(scale)
    assert set(points_table(card)["points"]) == {10}
    assert scale.points(card.log_odds(pl.DataFrame({"a": 1, "b": 1, "c": 1}))) == 30


def test_the_scale_survives_saving(book):
    card = ScorecardClassifier(base_points=700, base_odds=20, pdo=40).fit(*book)
    loaded = LogOddsSum.model_validate_json(card.sum_.model_dump_json())
    points = loaded.whole_points.points(loaded.log_odds(book[0]))
    assert list(points) == list(card.predict_points(book[0]))
    odds = 20 * 2 ** ((points - 700) / 40)
    assert card.predict_proba(book[0])[:, 1] == pytest.approx(1 / (1 + odds), abs=1e-12)


def test_the_real_columns_are_found_among_many_useless_ones():
    loans, outcome, _ = simulated(3000, noise=300)
    names = list(ScorecardClassifier().fit(loans, outcome).binnings_)
    assert set(names[:3]) == {"dti", "^age$", "purpose"}
    assert len(names) <= 8


def test_copies_of_a_strong_column_do_not_crowd_out_a_weak_one():
    loans, outcome, _ = simulated(3000, noise=0)
    copies = loans.with_columns(**{f"dti {number}": loans["dti"] for number in range(60)})
    names = ScorecardClassifier().fit(copies, outcome).binnings_
    assert sorted(name.split()[0] for name in names) == ["^age$", "dti", "purpose"]


def test_the_card_is_no_longer_than_asked(book):
    assert set(ScorecardClassifier(max_columns=2).fit(*book).binnings_) == {"dti", "^age$"}


def test_a_category_of_many_useless_levels_counts_for_little(book):
    shops = np.random.default_rng(5).integers(300, size=6000).astype(str)
    card = ScorecardClassifier().fit(book[0].with_columns(shop=pl.Series(shops)), book[1])
    points = points_table(card.sum_).filter(column="shop")["points"]
    assert points.is_empty() or points.max() - points.min() < 8


def test_with_nothing_to_learn_the_card_gives_the_default_rate():
    loans = pl.DataFrame({"flat": [1.0] * 200, "empty": [None] * 200, "word": ["a"] * 200})
    card = ScorecardClassifier().fit(loans, [1] * 20 + [0] * 180)
    assert card.predict_proba(loans)[:, 1] == pytest.approx(0.1, abs=0.002)
    assert len(card.sum_.columns) == 1


def test_the_size_of_the_weights_changes_nothing(card, book):
    heavy = ScorecardClassifier().fit(*book, sample_weight=np.full(6000, 1e6))
    assert points_table(heavy.sum_).equals(points_table(card.sum_))


def test_weights_set_the_level_and_a_weight_of_zero_removes_a_loan(book):
    loans, outcome = book
    weights = np.where(outcome, 1.0, 5.0) * (np.arange(6000) < 4000)
    card = ScorecardClassifier().fit(loans, outcome, weights)
    average = np.average(card.predict_proba(loans)[:, 1], weights=weights)
    assert average == pytest.approx(np.average(outcome, weights=weights), rel=0.03)
    assert card.sum_ == ScorecardClassifier().fit(loans[:4000], outcome[:4000], weights[:4000]).sum_


def test_a_large_tape_is_fitted_on_all_its_loans(book, card, monkeypatch):
    monkeypatch.setattr(classifier, "_MANY_LOANS", 5000)
    sampled = ScorecardClassifier().fit(*book)
    assert sampled.binnings_["dti"].bins == card.binnings_["dti"].bins
    assert sampled.predict_proba(book[0])[:, 1].mean() == pytest.approx(book[1].mean(), rel=0.03)


def test_monotone_holds_against_the_data(book):
    card = ScorecardClassifier(monotone={"^age$": "ascending", "dti": "descending"}).fit(*book)
    table = points_table(card.sum_).filter(pl.col("bin") != "(blank)")
    assert table.filter(column="^age$")["points"].diff().max() < 0
    assert table.filter(column="dti")["points"].is_sorted()


def test_a_trend_against_monotone_is_refused(book):
    card = ScorecardClassifier(monotone={"dti": "ascending"}, bins={"dti": {"trend": "peak"}})
    with pytest.raises(InputError, match="Change one of the two"):
        card.fit(*book)


def test_telling_words_earn_points_and_useless_ones_do_not(book):
    loans, outcome = book
    random = np.random.default_rng(2)
    filler = [" ".join(f"word{n}" for n in row) for row in random.integers(200, size=(6000, 4))]
    urgent = random.random(6000) < np.where(outcome, 0.4, 0.1)
    story = [text + " urgent" * int(flag) for text, flag in zip(filler, urgent, strict=True)]
    loans = loans.with_columns(story=pl.Series(story), filler=pl.Series(filler))
    card = ScorecardClassifier(text=("story", "filler")).fit(loans, outcome)
    calm, rushed = (
        card.predict_points(loans[0].with_columns(story=pl.lit(s))) for s in ("", "Urgent!")
    )
    assert calm - rushed > 30
    assert "filler" not in card.binnings_


def written(card):
    return tomllib.loads(to_toml(ScorecardSettings(bins=fitted_bins(card))))["bins"]


def refit(bins, loans, outcome):
    settings = resolve(ScorecardSettings, {"bins": bins})
    return ScorecardClassifier(bins=settings.bins).fit(loans, outcome)


def test_bins_that_were_written_and_not_edited_never_reach_a_fold(card, book):
    fold = book[0][:3000], book[1][:3000]
    assert refit(written(card), *fold).sum_ == ScorecardClassifier().fit(*fold).sum_


@pytest.mark.parametrize(
    ("column", "edit"),
    [
        ("dti", {"cuts": [10, 20.5]}),
        ("^age$", {"trend": "ascending"}),
        ("purpose", {"groups": [["car"], ["debt", "home"]]}),
        ("noise 0", {"cuts": [0]}),
    ],
)
def test_an_edit_takes_effect_and_the_file_written_next_repeats_it(card, book, column, edit):
    bins = written(card)
    bins[column] = bins.get(column, {}) | edit
    edited = refit(bins, *book)
    assert edited.binnings_[column].found.model_dump(mode="json", include=set(edit)) == edit
    fold = book[0][:3000], book[1][:3000]
    assert refit(written(edited), *fold).sum_ == refit({column: edit}, *fold).sum_


def test_an_entry_without_its_digest_is_fixed(card, book):
    entry = written(card)["dti"]
    del entry["fitted"]
    found = refit({"dti": entry}, *simulated(30_000, seed=3)[:2]).binnings_["dti"].found
    assert list(found.cuts) == entry["cuts"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [({"cuts": [2, 1]}, "above the one before"), ({"groups": [["a"], ["a"]]}, "in two")],
)
def test_malformed_bins_are_refused(entry, message):
    with pytest.raises(InputError, match=message):
        resolve(ScorecardSettings, {"bins": {"dti": entry}})


def test_stability_shows_a_shift_and_a_reversal(card, book):
    loans, outcome = book
    later = loans.with_columns(dti=pl.col("dti") + 15)
    vintages = pl.Series(["2020"] * 5950 + ["2019"] * 49 + [None] + ["2021"] * 6000)
    stability = bin_stability(
        card.sum_, pl.concat([loans, later]), np.r_[outcome, 1 - outcome], vintages
    )
    found = stability.rows_by_key(["column", "vintage"], unique=True, named=True)
    assert {vintage for _, vintage in found} == {"2020", "2021"}
    assert found["dti", "2021"]["psi"] > 0.25 > 0.001 > found["purpose", "2021"]["psi"]
    risk = -card.binnings_["purpose"].transform(loans)
    assert found["purpose", "2021"]["auc"] == pytest.approx(roc_auc_score(1 - outcome, risk))


def test_stability_weighs_the_loans(card, book):
    loans, outcome = book
    weights = np.where(loans["purpose"] == loans["purpose"][0], 9.0, 1.0)
    stability = bin_stability(card.sum_, loans, outcome, pl.Series(["2020"] * 6000), weights)
    found = stability.filter(column="purpose").row(0, named=True)
    risk = -card.binnings_["purpose"].transform(loans)
    assert found["auc"] == pytest.approx(roc_auc_score(outcome, risk, sample_weight=weights))
    assert found["loans"] == 6000


def test_bins_are_few_and_large_but_for_rare_adverse_events():
    random = np.random.default_rng(0)
    usage, arrears = random.random(40_000), random.choice(3, 40_000, p=[0.96, 0.03, 0.01])
    outcome = (random.random(40_000) < 1 / (1 + np.exp(4 - 4 * usage - arrears))).astype(int)
    loans = pl.DataFrame({"usage": usage, "arrears": arrears})
    table = points_table(ScorecardClassifier().fit(loans, outcome).sum_, loans, outcome)
    shares = (
        table.filter(pl.col("loans") > 0)
        .group_by("column")
        .agg("share")
        .rows_by_key("column", unique=True)
    )
    assert len(shares["usage"][0]) == 8
    assert min(shares["usage"][0]) >= 0.05
    assert shares["arrears"][0] == pytest.approx([0.96, 0.03, 0.01], abs=0.003)


def test_uninformative_correlated_and_unstable_columns_are_dropped_with_the_reason():
    random = np.random.default_rng(0)
    steady, drifting, reversing, noise = random.normal(size=(4, 9000))
    year = np.repeat([0, 1, 2], 3000)
    risk = steady + drifting + reversing * np.where(year == 2, -0.3, 1) - 2
    loans = pl.DataFrame(
        {
            "steady": steady,
            "twin": steady + random.normal(0, 0.4, 9000),
            "drifting": drifting + year,
            "reversing": reversing,
            "noise": noise,
        }
    )
    outcome = random.random(9000) < 1 / (1 + np.exp(-risk))
    card = ScorecardClassifier().fit(loans, outcome, dates=np.datetime64("2020") + year)
    reasons = dict(card.dropped_.select("column", "reason").iter_rows())
    assert list(card.binnings_) == ["steady"]
    assert reasons["twin"].startswith("Correlated with steady")
    assert "PSI" in reasons["drifting"]
    assert "reverses" in reasons["reversing"]
    assert reasons["noise"].startswith("Uninformative")


def test_loans_of_almost_no_weight_make_no_bins_and_no_instability(book, card):
    """A live book's young loans: hardly any defaults, and the rest weighted near 0."""
    young = simulated(12_000, seed=4)[0].with_columns(dti=pl.col("dti") * 1.05)
    loans, outcome = pl.concat([book[0], young]), np.r_[book[1], np.zeros(12_000, int)]
    weights = np.r_[np.ones(6000), np.full(12_000, 1e-4)]
    dates = np.datetime64("2020") + np.arange(18_000) // 3000
    live = ScorecardClassifier().fit(loans, outcome, weights, dates=dates)
    assert set(live.binnings_) == set(card.binnings_)
    assert points_table(live.sum_, *book).filter(pl.col("loans") > 0)["share"].min() > 0.049


def test_cuts_in_the_wrong_unit_are_refused(book):
    loans = book[0].with_columns(pl.col("dti") / 100)
    with pytest.raises(InputError, match=r"cuts of 'dti', \[25.0, 50.0\], leave nearly every loan"):
        ScorecardClassifier(bins={"dti": {"cuts": [25, 50]}}).fit(loans, book[1])


def test_coefficients_and_vifs_are_a_logistic_regressions_on_the_evidence():
    loans, outcome, _ = simulated(30_000, noise=0)
    loans = loans.with_columns(near=pl.col("dti") + np.random.default_rng(1).normal(0, 12, 30_000))
    card = ScorecardClassifier(bins={"near": {}}).fit(loans, outcome)
    found = coefficients(card.sum_, points_table(card.sum_, loans, outcome), loans)
    woe = np.column_stack([binning.transform(loans) for binning in card.binnings_.values()])
    plain = LogisticRegression(C=1e6).fit(woe, outcome)
    assert found["coefficient"].to_numpy() == pytest.approx(plain.coef_[0], abs=0.12)
    assert found["vif"].to_numpy() == pytest.approx(np.diag(np.linalg.inv(np.corrcoef(woe.T))))


@parametrize_with_checks(
    [ScorecardClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "a weight never counts as more loans"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
