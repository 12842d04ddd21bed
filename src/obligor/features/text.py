"""Which terms in free text, such as job titles, go with default."""

from typing import Literal

import numpy as np
import polars as pl
from scipy import stats

from obligor.base.arrays import Array, Floats
from obligor.base.errors import InputError
from obligor.features.values import Words, clean_text
from obligor.stats.odds import logit
from obligor.stats.rates import effective_count, weights_or_ones

Null = Literal["base-rate", "even"]

# A term's default rate is shrunk as if this many average loans had the term too.
PRIOR_LOANS = 20
# Scoring searches the text once for each term.
MOST_WORDS = 200


def terms_of(text: pl.Series, n: int = 1) -> pl.DataFrame:
    """List each run of exactly ``n`` words as a ``term``, with the position of its ``loan``.

    >>> terms_of(pl.Series(["Sr. Dental-Assistant", None]), 2).rows()
    [(0, 'sr dental'), (0, 'dental assistant')]
    """
    words = pl.DataFrame({"word": clean_text(text).str.split(" ")}).with_row_index("loan")
    loan, word = pl.col("loan"), pl.col("word")
    term = pl.concat_str([word.shift(-ahead) for ahead in range(n)], separator=" ")
    runs = words.explode("word").filter(word != "").with_columns(term=term)
    return runs.filter(loan == loan.shift(1 - n)).select("loan", "term")


def term_counts(
    text: pl.Series, outcome: Array, weights: Array | None = None, n: int = 1
) -> pl.DataFrame:
    """Count the ``good`` and ``bad`` loans that have each ``term``, once for each loan.

    Weights shift a term's default rate, and its counts add up to its effective number of loans.
    """
    found = terms_of(text, n).unique().sort("term", "loan")
    loan, term = found["loan"].to_numpy(), found["term"].rle_id().to_numpy()
    weight = weights_or_ones(weights, len(outcome))[loan]
    mass, squares = np.bincount(term, weight), np.bincount(term, weight**2)
    bad = np.bincount(term, weight * np.asarray(outcome)[loan])
    scale = np.divide(mass, squares, out=np.zeros(len(mass)), where=squares > 0)
    terms = found["term"].unique(maintain_order=True)
    return pl.DataFrame({"term": terms, "good": scale * (mass - bad), "bad": scale * bad})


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
    kept = term_table(text, outcome, weights).filter("significant").head(MOST_WORDS)
    if kept.is_empty():
        return None
    effects = logit(kept["shrunken_rate"]) - logit(np.average(outcome, weights=weights))
    return Words(column=text.name, weights=dict(zip(kept["term"], effects.tolist(), strict=True)))


def _fisher(good: Floats, bad: Floats, total_good: float, total_bad: float) -> Floats:
    good, bad = np.round(good), np.round(bad)
    all_good, all_bad = np.maximum(round(total_good), good), np.maximum(round(total_bad), bad)
    defaults = stats.hypergeom(all_good + all_bad, all_bad, good + bad)
    return np.minimum(1, 2 * np.minimum(defaults.cdf(bad), defaults.sf(bad - 1)))
