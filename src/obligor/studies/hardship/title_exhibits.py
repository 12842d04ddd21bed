"""The hardship study's exhibits of job titles."""

import numpy as np
import polars as pl

from obligor.base.exhibits import Chart, Exhibit, Section, Table
from obligor.features.text import term_counts, term_table
from obligor.simulation.titles import TITLE_EFFECTS
from obligor.stats.odds import logit
from obligor.studies.exhibits import results
from obligor.studies.exhibits.loans import CLASSES, diagram
from obligor.studies.hardship.counts import TERM_LEVEL
from obligor.studies.hardship.paper import LINEAR_SVM, METRICS
from obligor.studies.hardship.plans import has_plans, matured, title_column
from obligor.studies.setup import Cohort, Setup
from obligor.studies.trials import Trials

_GRAMS = [f"titles-{n}-grams" for n in (1, 2, 3, 4)]
_SELECTIONS = ("titles-1-grams", "significant-terms", "loans-with-a-term", "terms-and-predictors")
_STEPS = (
    "job title",
    "lower case; punctuation to spaces; no stemming",
    ("1-grams", "2-grams", "3-grams", "4-grams"),
    "test each word against the outcome",
    ("SVM on all words", "SVM on significant words"),
)
_FREQUENT_WORD_LOANS, _MIN_BARS, _MAX_BARS, _MAX_IN_CLOUD, _EXTREMES = 200, 10, 30, 60, 5
_RATES = dict.fromkeys(("repayment_rate", "default_rate", "shrunken_rate", "low", "high"), ".1%")


def titles_section(setup: Setup, trials: Trials) -> Section:
    """Show the words of the titles, their tests under both nulls, and the models made of them."""
    if (title := title_column(setup)) is None:
        return Section("Job titles", ["Skipped: the tape has none. --text names their column."])
    closed = setup.closed.loans
    counts = term_counts(closed.table[title], closed.defaulted)
    as_published = term_table(
        closed.table[title], closed.defaulted, null="even", level=TERM_LEVEL, least_loans=1
    )
    sound = _sound_tests(setup.sound, title)
    grams, selections = trials.for_exhibits(*_GRAMS), trials.for_exhibits(*_SELECTIONS)
    return Section(
        "Job titles",
        [
            _significant_counts(as_published, sound),
            _significant_terms(sound),
            *([_planted(setup, title, sound)] if setup.tape.simulated and has_plans(setup) else []),
            *_published_terms(as_published.filter("significant")),
            _clouds(counts),
            _frequent(counts),
            diagram("text_steps", "The text steps", _STEPS),
            results.metric_table("by_gram_size", "Titles alone, by n-gram size", grams, METRICS),
            results.metric_table(
                "by_selection", "All words, and significant words", selections, METRICS
            ),
            results.roc("roc_grams", "Single words against pairs", grams[:2], [LINEAR_SVM]),
            results.roc(
                "roc_terms", "All words against significant words", selections[:2], [LINEAR_SVM]
            ),
        ],
    )


def _sound_tests(cohort: Cohort, title: str) -> pl.DataFrame:
    return term_table(cohort.loans.table[title], cohort.loans.defaulted, cohort.loans.weights)


def _significant_counts(as_published: pl.DataFrame, sound: pl.DataFrame) -> Table:
    passed, significant = (
        set(each.filter("significant")["term"]) for each in (as_published, sound)
    )
    rows = [
        (f"against 50:50, p < {TERM_LEVEL}", as_published.height, len(passed)),
        ("against the other loans, 5% false discoveries", sound.height, len(significant)),
        ("both", None, len(passed & significant)),
    ]
    frame = pl.DataFrame(rows, schema=["test", "words_tested", "words_that_pass"], orient="row")
    return Table("terms_passing", "Terms that pass each test", frame)


def _significant_terms(sound: pl.DataFrame) -> Table:
    kept = sound.filter("significant").sort("shrunken_rate")
    frame = kept.select(
        "term",
        pl.col("loans").round().cast(int),
        "default_rate",
        "shrunken_rate",
        "low",
        "high",
        "p",
        false_discovery_rate="q",
    )
    note = (
        "Fisher's test, with Benjamini and Hochberg's rate. Low to high is the shrunken rate's 95% "
        "interval. A word may only stand for income or age; the other columns are not held equal."
    )
    return Table("surviving_terms", "Terms that differ from the base rate", frame, note, _RATES)


def _planted(setup: Setup, title: str, sound: pl.DataFrame) -> Table:
    cohort = matured(setup) or setup.closed
    base = logit(np.average(cohort.loans.defaulted, weights=cohort.loans.weights))
    effect = pl.col("term").replace_strict(TITLE_EFFECTS, default=0.0, return_dtype=pl.Float64)
    tests = _sound_tests(cohort, title).with_columns(planted=effect)
    shown = tests.filter((pl.col("planted") != 0) | pl.col("significant")).sort("planted", "term")
    columns = {"found": "shrunken_rate", "low": "low", "high": "high"}
    frame = shown.select(
        "term",
        "planted",
        *(pl.Series(name, logit(shown[column]) - base) for name, column in columns.items()),
        "significant",
        also_within_the_horizon=pl.col("term").is_in(list(sound.filter("significant")["term"])),
    )
    note = (
        "Log-odds of default at any time, among matured plans. An effect is planted with all "
        "else equal and found from the word alone, which tends to make it smaller. A word "
        "planted at 0 is a false discovery."
    )
    formats = dict.fromkeys(("planted", *columns), "+.2f")
    return Table("planted_terms", "Planted effects, and those found", frame, note, formats)


def _published_terms(kept: pl.DataFrame) -> list[Exhibit]:
    tests = kept.select(
        "term",
        repaid=pl.col("good").cast(int),
        defaulted=pl.col("bad").cast(int),
        expected="expected_bad",
        chi_square="chi2",
        p="p",
    )
    rate = 1 - pl.col("default_rate")
    ranked = kept.select(
        "term",
        repayment_rate=rate,
        percentile=(10 * rate.rank("max") / pl.len()).ceil().cast(int) * 10,
    ).sort("repayment_rate", "term")
    each = min(_EXTREMES, ranked.height // 2)
    extremes = pl.concat(
        results.labelled(part, resilience=label)
        for label, part in (("most", ranked.reverse().head(each)), ("least", ranked.head(each)))
    )
    return [
        Table(
            "published_terms",
            "Terms that pass the paper's test",
            tests,
            formats={"expected": ",.1f"},
        ),
        Table("terms_by_repayment", "Those terms by repayment rate", ranked, formats=_RATES),
        Table("resilient_terms", "The most and least resilient of them", extremes, formats=_RATES),
    ]


def _clouds(counts: pl.DataFrame) -> Chart:
    frame = pl.concat(
        counts.select("term", outcome=pl.lit(label), loans=column)
        .filter(pl.col("loans") > 0)
        .sort("loans", "term", descending=True)
        .head(_MAX_IN_CLOUD)
        for label, column in zip(CLASSES, ("good", "bad"), strict=True)
    )
    title = "Words of the titles, by outcome"
    return Chart(
        "word_clouds", title, "words", frame, x="term", y="loans", panel="outcome", y_label=""
    )


def _frequent(counts: pl.DataFrame) -> Chart:
    totals = counts.select("term", loans=pl.col("good") + pl.col("bad"))
    often = int((totals["loans"] > _FREQUENT_WORD_LOANS).sum())
    shown = totals.sort("loans", "term", descending=True).head(
        min(max(often, _MIN_BARS), _MAX_BARS)
    )
    note = f"{often} words are in over {_FREQUENT_WORD_LOANS} titles."
    return Chart(
        "frequent_words", "The commonest words", "barh", shown, x="term", y="loans", note=note
    )
