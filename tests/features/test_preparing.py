import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

from obligor.base.errors import InputError
from obligor.features.plan import Plan
from obligor.features.preparing import Preparer

IMPUTERS = {"median": "median", "mean": "mean", "mode": "most_frequent"}
SCALERS = {
    "standard": StandardScaler(),
    "min-max": MinMaxScaler(clip=True),
    "max": MaxAbsScaler(),
    "none": FunctionTransformer(),
}


def prepared(preparer, **columns):
    matrix = preparer.transform(pl.DataFrame(columns))
    return dict(zip(preparer.get_feature_names_out(), matrix.T.tolist(), strict=True))


@pytest.mark.parametrize("impute", IMPUTERS)
@pytest.mark.parametrize("scale", SCALERS)
def test_numbers_match_scikit_learn(impute, scale):
    random = np.random.default_rng(1)
    train, test = random.normal(-1, [[[2]], [[9]]], (2, 60, 4)).round(1)
    train[random.random(train.shape) < 0.2] = test[0] = np.nan
    peer = make_pipeline(SimpleImputer(strategy=IMPUTERS[impute]), SCALERS[scale]).fit(train)
    ours = Preparer(impute=impute, scale=scale, blank_indicators=False).fit(train)
    assert_allclose(ours.transform(test), peer.transform(test), atol=1e-12)


@pytest.mark.parametrize(
    ("encode", "peer"),
    [("one-hot", OneHotEncoder(sparse_output=False)), ("codes", OrdinalEncoder())],
)
def test_categories_match_scikit_learn(german_credit, encode, peer):
    categories = german_credit[0].select(pl.selectors.string())
    ours = Preparer(encode=encode, scale="none").fit_transform(categories)
    assert_array_equal(ours, peer.fit_transform(categories.to_numpy()))


def test_one_huge_income_does_not_flatten_the_others():
    incomes = np.append(np.random.default_rng(0).lognormal(11, 0.5, 999), 1e9)[:, None]
    scaled = Preparer().fit_transform(incomes)[:, 0]
    assert scaled[:-1].std() > 0.5
    assert scaled.max() < 12
    assert_array_equal(scaled.argsort(), incomes[:, 0].argsort())


def test_unseen_levels_and_new_blanks_follow_the_rule():
    grades = pl.Series(["A", "C", "C"], dtype=pl.Enum(["A", "B", "C"]))
    train = pl.DataFrame({"dti": [1, 5, 6], "home": ["own", "rent", "rent"], "grade": grades})
    new = {"dti": [None, np.inf, 2.0], "home": [None, "boat", "own"], "grade": [None, "Z", "B"]}
    assert prepared(Preparer(scale="none").fit(train), **new) == {
        "dti": [5, 5, 2],
        "home=own": [0, 0, 1],
        "home=rent": [0, 0, 0],
        "grade": [2, 2, 1],
    }
    by_mode = Preparer(impute_categories="mode").fit(train)
    assert prepared(by_mode, **new)["home=rent"] == [1, 0, 0]


def test_a_blank_is_not_a_level_called_missing():
    train = pl.DataFrame({"home": ["MISSING", None, "own"]})
    assert_array_equal(Preparer().fit_transform(train), [[1, 0, 0], [0, 0, 1], [0, 1, 0]])


def test_special_codes_are_marked_and_kept_out_of_the_scale():
    train = pl.DataFrame({"late": [0, 1, 4, 98, None]})
    preparer = Preparer(scale="min-max", special_codes={"late": (96, 98)}).fit(train)
    assert prepared(preparer, late=[4, 98, None, 96]) == {
        "late": [1, 0.25, 0.25, 0.25],
        "late=98": [0, 1, 0, 0],
        "late=MISSING": [0, 0, 1, 0],
    }


def test_filters_say_why_a_column_went():
    train = pl.DataFrame(
        {"a": [1, 2, 3], "sparse": [1, None, None], "same": [0.1] * 3, "word": ["x"] * 3}
    )
    preparer = Preparer(most_missing=0.5).fit(train)
    assert preparer.dropped_ == {
        "sparse": "too many blanks",
        "same": "constant",
        "word": "constant",
    }
    assert preparer.plan_.columns == ("a",)


def test_a_large_category_keeps_its_commonest_levels():
    levels = [f"shop {number}" for number in range(50_000)] + ["b", "a", "c"] * 9
    preparer = Preparer(most_levels=3).fit(pl.DataFrame({"shop": levels}))
    assert list(preparer.get_feature_names_out()) == ["shop=a", "shop=b", "shop=c"]
    assert preparer.source_columns_ == ["shop"] * 3


def test_weights_act_as_repeated_loans(sample_loans):
    inputs, _ = sample_loans
    weights = np.random.default_rng(0).integers(0, 4, len(inputs))
    weighted = Preparer(most_levels=1).fit(inputs, sample_weight=weights)
    repeated = Preparer(most_levels=1).fit(inputs[np.repeat(np.arange(len(inputs)), weights)])
    assert_allclose(weighted.transform(inputs), repeated.transform(inputs))


def test_a_loan_is_prepared_alike_alone_reordered_from_pandas_and_from_json(sample_loans):
    inputs = sample_loans[0].rename({"income": "^x$", "home": "*", "grade": "level", "late": ""})
    preparer = Preparer().fit(inputs)
    batch = preparer.transform(inputs)
    assert batch.shape[1] == 8
    saved = Plan.model_validate_json(preparer.plan_.model_dump_json())
    assert_array_equal(saved.matrix(inputs), batch)
    for row in range(20):
        assert_array_equal(preparer.transform(inputs[row])[0], batch[row])
    assert_array_equal(preparer.transform(inputs[inputs.columns[::-1]]), batch)
    assert_array_equal(Preparer().fit_transform(sample_loans[0].to_pandas()), batch)


def test_text_becomes_one_column_only_if_a_word_matters():
    text = pl.DataFrame({"job": ["Night cook", "nurse"] * 100, "a": range(200)})
    telling = Preparer(text=["job"], scale="none").fit(text, [1, 0] * 100)
    cook, nurse, other = prepared(telling, job=["COOK", "nurse", "pilot"], a=[0, 0, 0])["job"]
    assert cook > other == 0 > nurse
    idle = Preparer(text=["job"]).fit(text, [1, 1, 0, 0] * 50)
    assert idle.dropped_ == {"job": "no significant word"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pl.DataFrame({"a": [1, 1]}), "No column varies"),
        (pd.DataFrame({"issued": pd.to_datetime(["2020-01-01", "2021-01-01"])}), "age in months"),
        (pl.DataFrame({"id": [str(number) for number in range(6000)]}), "Lower most_levels"),
    ],
)
def test_unusable_tables_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        Preparer(most_levels=10_000).fit(table)
