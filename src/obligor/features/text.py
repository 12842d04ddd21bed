"""Which terms in free text, such as job titles, go with default."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse, stats
from sklearn.feature_extraction.text import CountVectorizer

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.features.values import Words, clean_text
from obligor.stats.odds import logit
from obligor.stats.rates import effective_count, weights_or_ones

Null = Literal["base-rate", "even"]

# A term's default rate is shrunk as if this many average loans had the term too.
PRIOR_LOANS = 20
# Scoring searches the text once for each term.
MAX_WORDS = 200


def term_matrix(
    text: pl.Series, n: int = 1, terms: Sequence[str] | None = None
) -> tuple[sparse.csr_array, list[str]]:
    """Count each run of exactly ``n`` words in each text. Also return the terms, if not given.

    >>> term_matrix(pl.Series(["Sr. Dental-Assistant", None]), 2)[1]
    ['dental assistant', 'sr dental']
    """
    cleaned = clean_text(text)
    # Titles repeat, so each is read once.
    distinct = cleaned.unique().sort()
    if (
        terms is None
        and not (distinct.filter(distinct != "").str.count_matches(" ") >= n - 1).any()
    ):
        return sparse.csr_array((len(text), 0)), []
    counter = CountVectorizer(
        token_pattern=r"\S+", ngram_range=(n, n), vocabulary=terms, dtype=np.float64
    )
    counts = sparse.csr_array(counter.fit_transform(distinct.to_list()))
    return counts[distinct.search_sorted(cleaned).to_numpy()], list(counter.get_feature_names_out())


def term_counts(
    text: pl.Series, outcome: Array, weights: Array | None = None, n: int = 1
) -> pl.DataFrame:
    """Count the ``good`` and ``bad`` loans that have each ``term``, once for each loan.

    Weights shift a term's default rate, and its counts add up to its effective number of loans.
    """
    counts, terms = term_matrix(text, n)
    present, weight = counts.sign(), weights_or_ones(weights, len(outcome))
    mass, squares, bad = np.array([weight, weight**2, weight * np.asarray(outcome)]) @ present
    scale = np.divide(mass, squares, out=np.zeros(len(mass)), where=squares > 0)
    columns = {"term": terms, "good": scale * (mass - bad), "bad": scale * bad}
    return pl.DataFrame(columns, schema_overrides={"term": pl.String})


def term_table(
    text: pl.Series,
    outcome: Array,
    weights: Array | None = None,
    *,
    n: int = 1,
    null: Null = "base-rate",
    level: float = 0.05,
    least_loans: int = 10,
) -> pl.DataFrame:
    """Test each term of ``n`` words that ``least_loans`` loans have. See ``term_tests``."""
    counts = term_counts(text, outcome, weights, n)
    common = counts.filter((pl.col("good") + pl.col("bad")).round(6) >= least_loans)
    weight = weights_or_ones(weights, len(outcome))
    loans, rate = effective_count(weight), float(np.average(outcome, weights=weight))
    return term_tests(common, loans * (1 - rate), loans * rate, null=null, level=level)


def term_tests(
    counts: pl.DataFrame,
    total_good: float,
    total_bad: float,
    null: Null = "base-rate",
    level: float = 0.05,
) -> pl.DataFrame:
    """Test terms from their ``good`` and ``bad`` counts, and put the strongest first.

    ``chi2`` and ``chi2_p`` compare a term's counts with those that the null expects.
    Under ``base-rate``, ``p`` is twice the smaller tail of Fisher's exact test against the loans
    without the term, and a term is ``significant`` if its Benjamini-Hochberg ``q`` is below
    ``level``. ``even`` expects as many defaults as good loans and judges ``chi2_p`` uncorrected,
    so it passes words for being common: it is here to reproduce Maloney, Hong and Nag (2023).

    ``shrunken_rate``, ``low`` and ``high`` are the mean and 95% interval of a beta posterior
    whose prior is ``PRIOR_LOANS`` loans at the base rate.
    """
    if min(total_good, total_bad) <= 0:
        raise InputError("Testing terms needs both defaults and good loans. Check the outcome.")
    good, bad = (counts[name].cast(pl.Float64).to_numpy() for name in ("good", "bad"))
    loans, base_rate = good + bad, total_bad / (total_good + total_bad)
    expected = {"base-rate": base_rate, "even": 0.5}[null]
    chi2 = (bad - loans * expected) ** 2 / (loans * expected * (1 - expected))
    chi2_p = stats.chi2.sf(chi2, 1)
    p = chi2_p if null == "even" else _fisher(good, bad, total_good, total_bad)
    q = stats.false_discovery_control(p)
    posterior = bad + PRIOR_LOANS * base_rate, good + PRIOR_LOANS * (1 - base_rate)
    return counts.with_columns(
        loans=loans,
        expected_bad=loans * expected,
        chi2=chi2,
        chi2_p=chi2_p,
        p=p,
        q=q,
        significant=(p if null == "even" else q) < level,
        default_rate=bad / loans,
        shrunken_rate=posterior[0] / (loans + PRIOR_LOANS),
        low=stats.beta.ppf(0.025, *posterior),
        high=stats.beta.ppf(0.975, *posterior),
    ).sort("p", "chi2", "term", descending=[False, True, False])


def fit_words(text: pl.Series, outcome: Array, weights: Array | None = None) -> Words | None:
    """Weigh each significant word by its shrunken log-odds, or return None if there is none."""
    kept = term_table(text, outcome, weights).filter("significant").head(MAX_WORDS)
    if kept.is_empty():
        return None
    effects = logit(kept["shrunken_rate"]) - logit(np.average(outcome, weights=weights))
    return Words(column=text.name, weights=dict(zip(kept["term"], effects.tolist(), strict=True)))


def _fisher(good: Floats, bad: Floats, total_good: float, total_bad: float) -> Floats:
    good, bad = np.round(good), np.round(bad)
    all_good, all_bad = np.maximum(round(total_good), good), np.maximum(round(total_bad), bad)
    defaults = stats.hypergeom(all_good + all_bad, all_bad, good + bad)
    return np.minimum(1, 2 * np.minimum(defaults.cdf(bad), defaults.sf(bad - 1)))
