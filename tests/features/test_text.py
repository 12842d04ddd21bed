import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer

from obligor.base.errors import InputError
from obligor.features.ngrams import NGrams
from obligor.features.text import fit_words, term_counts, term_table, term_tests

TITLES = ["Sr. Dental-Assistant II", "nurse, nurse", "", "Operator", "head of dental operations"]
# From Maloney, Hong and Nag (2023), among 9,362 repaid loans and 5,993 defaults.
PUBLISHED = pl.DataFrame(
    {"term": ["manager", "director", "dentist"], "good": [1444, 343, 19], "bad": [840, 199, 1]}
)


@pytest.fixture(scope="module")
def titles():
    """Two hundred idle words, one that raises risk and one that lowers it."""
    random = np.random.default_rng(0)
    first = random.choice(["cook", "nurse", "clerk"], 6000, p=[0.05, 0.05, 0.9])
    text = [f"{word} w{random.integers(200)}" for word in first]
    rate = np.select([first == "cook", first == "nurse"], [0.35, 0.05], 0.2)
    return pl.Series("job", text), (random.random(6000) < rate).astype(int)


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_ngrams_match_scikit_learn(n):
    peer = CountVectorizer(ngram_range=(n, n), token_pattern=r"\w+").fit(TITLES)
    ours = NGrams("job", n=n).fit(pl.DataFrame({"job": [*TITLES, None]}))
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    new = [*TITLES, "unseen head of dental operations"]
    counts = ours.transform(pl.DataFrame({"job": new}).to_pandas())
    assert_array_equal(counts.toarray(), peer.transform(new).toarray())


def test_a_term_counts_once_for_each_loan():
    counts = term_counts(pl.Series(["nurse nurse", "Nurse", None, "cook"]), np.array([1, 0, 1, 0]))
    assert counts.rows() == [("cook", 1, 0), ("nurse", 1, 1)]


def test_the_even_null_gives_the_published_values():
    table = term_tests(PUBLISHED, 9362, 5993, "even", 0.001)
    assert_allclose(table["chi2"][:2], [159.727, 38.258], atol=1e-3)
    assert table["significant"].all()


def test_against_the_base_rate_none_of_them_passes():
    table = term_tests(PUBLISHED, 9362, 5993, level=0.001).sort("term")
    assert table["chi2"][2] == pytest.approx(4.87, abs=0.01)
    assert not table["significant"].any()
    tail = stats.fisher_exact([[1, 19], [5992, 9343]], alternative="less").pvalue
    assert table["p"][0] == pytest.approx(2 * tail)
    dentist = table.row(0, named=True)
    assert dentist["default_rate"] < dentist["low"] < dentist["shrunken_rate"] < 5993 / 15355


def test_only_planted_words_get_weights(titles):
    weights = fit_words(*titles).weights
    assert weights.keys() == {"cook", "nurse"}
    assert weights["cook"] > 0 > weights["nurse"]
    assert NGrams(significant="base-rate").fit(*titles).terms_ == ["cook", "nurse"]
    assert term_table(*titles, null="even", level=0.001)["significant"].sum() > 50


def test_shuffled_outcomes_leave_no_word(titles):
    text, y = titles
    shuffled = np.random.default_rng(1).permutation(y)
    assert fit_words(text, shuffled) is None
    assert NGrams(significant="base-rate").fit_transform(text, shuffled).nnz == 0


def test_large_weights_do_not_make_words_significant(titles):
    text, y = titles
    assert_allclose(term_table(text, y, np.full(len(y), 50.0))["p"], term_table(text, y)["p"])


def test_blank_text_has_no_terms():
    assert fit_words(pl.Series([None, "", "--"]), np.array([0, 1, 0])) is None


def test_a_mistyped_column_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'job'"):
        NGrams("jobs").fit(pl.DataFrame({"job": TITLES}))
