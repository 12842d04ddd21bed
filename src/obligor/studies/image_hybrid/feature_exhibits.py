"""The image study's exhibits of its loans, its features and its images."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from obligor.base.arrays import Array, Floats
from obligor.base.cells import columns_of
from obligor.base.exhibits import Chart, Exhibit, Section, Table
from obligor.features.engineering import BANDS, risk_bands
from obligor.features.images import encode_images
from obligor.features.ranking import WEIGHTS, ranking_table
from obligor.features.screening import number_tests
from obligor.loans import lendingclub
from obligor.models.neural.networks import IMAGE_SIDE
from obligor.studies.exhibits import loans as descriptive
from obligor.studies.exhibits.results import stacked
from obligor.studies.image_hybrid.models import preparation
from obligor.studies.setup import Setup

# The paper's fourteen, as far as its text names them.
_SHOWN = """
    int_rate fico_avg dti revol_util loan_amnt installment annual_inc credit_history_months
    loan_to_income installment_to_income open_acc total_acc revol_bal delinq_2yrs
""".split()
_BOXES, _TOP_TESTS, _TOP_VALUES, _MAX_MISSING_BARS, _SCORE_BINS = 8, 30, 10, 25, 20
_ALL_LOANS = "Fitted on all closed loans, for description only. Each fold fits its own."
_NOT_LENDINGCLUB = (
    "The themes, the engineered features and the risk bands need LendingClub's columns, and are "
    "skipped where the tape lacks them."
)
_THEMES = {
    "identifiers and text": "id|member_id|url|desc|title|policy_code|simulated",
    "status and purpose": "loan_status|purpose|initial_list_status|application_type|pymnt_plan",
    "hardship and settlement": ".*(hardship|settlement).*|deferral_term|payment_plan.*|orig_proj.*",
    "payments": "|".join(lendingclub.POST_ORIGINATION),
    "loan characteristics": "(loan|funded)_.*|term|int_rate|installment.*|(sub_)?grade|issue_d"
    "|disbursement_method",
    "borrower information": "emp_.*|home_ownership|annual_inc.*|verification_status.*|zip_code"
    "|addr_state",
    "credit profile": "(high_)?dti.*|fico_.*|delinq_2yrs|earliest_cr_line|credit_history.*|has_.*"
    "|inq_last_6mths|mths_since_last_.*|open_acc|open_account_share|total_acc|pub_rec.*|revol.*"
    "|high_utilisation",
}
_OTHER_THEME = "advanced credit metrics"


@dataclass(frozen=True)
class Prepared:
    """All the closed loans at each stage of the preparation. ``ranking`` is best first."""

    outcome: Array
    inputs: pl.DataFrame
    recipes: pl.DataFrame
    engineered: pl.DataFrame
    matrix: Floats
    ranking: pl.DataFrame

    @property
    def chosen(self) -> pl.DataFrame:
        return self.ranking.head(IMAGE_SIDE)


def prepared(setup: Setup) -> Prepared:
    """Take all the closed loans through the paper's steps."""
    rows, steps = setup.closed.rows(), dict(preparation(setup))
    engineered = steps["engineer"].fit_transform(rows.inputs)
    matrix = steps["prepare"].fit_transform(engineered)
    ranking = ranking_table(
        matrix, rows.outcomes, steps["prepare"].get_feature_names_out(), setup.seed
    )
    sources = pl.Series(steps["prepare"].source_columns_).gather(ranking["position"])
    ranking = ranking.with_columns(column=sources)
    return Prepared(
        rows.outcomes, rows.inputs, steps["engineer"].table_, engineered, matrix, ranking
    )


def loans_section(setup: Setup, data: Prepared) -> Section:
    """Describe the tape, and what each step leaves of it."""
    stages, balances = _stages(setup, data), _balances(data.outcome)
    counts = descriptive.class_counts(setup.closed)
    images = balances.group_by("condition", maintain_order=True).agg(images=pl.sum("loans"))
    complete = setup.tape.roles.profile and data.recipes["made"].all()
    images_note = "Images are made in memory, and none is written to disk."
    recipes_note = "Source says whether the formula is the paper's or ours."
    return Section(
        "The loans",
        [
            *([] if complete else [_NOT_LENDINGCLUB]),
            counts,
            Table("stages", "Rows and columns at each stage", stages),
            Table("balancing", "Loans of each class in each condition", balances),
            Table("image_counts", "Images in each condition", images, images_note),
            Table("engineered", "Engineered features", data.recipes, recipes_note),
            *_overview(setup, data),
            Chart("class_counts", "Outcomes", "donut", counts.frame, x="outcome", y="loans"),
            Chart("stages", "Columns at each stage", "barh", stages, x="stage", y="columns"),
            Chart(
                "balancing",
                "Classes before and after balancing",
                "bar",
                balances,
                x="condition",
                y="loans",
                series="outcome",
            ),
            _missing_rates(data.inputs),
            *_themes(setup, data),
        ],
    )


def _stages(setup: Setup, data: Prepared) -> pl.DataFrame:
    tape, loans = setup.tape, len(data.outcome)
    stages = [
        ("read", tape.rows_read, tape.table.width),
        ("closed loans in the study", loans, tape.table.width),
        ("leaks and unusable columns out", loans, data.inputs.width),
        ("features engineered", loans, data.engineered.width),
        ("encoded and filtered", loans, data.ranking.height),
        ("ranked", loans, data.chosen.height),
    ]
    return pl.DataFrame(stages, schema=["stage", "rows", "columns"], orient="row")


def _balances(outcome: Array) -> pl.DataFrame:
    counts = np.bincount(outcome).tolist()
    sizes = {"original": counts, "smote": [max(counts)] * 2, "undersampled": [min(counts)] * 2}
    return pl.DataFrame(
        {"condition": condition, "outcome": label, "loans": count}
        for condition, both in sizes.items()
        for label, count in zip(descriptive.CLASSES, both, strict=True)
    )


def _overview(setup: Setup, data: Prepared) -> list[Chart]:
    loans = setup.closed.loans
    statuses = setup.tape.table.get_column(loans.outcome.target).cast(str).alias("status")
    counts = statuses.value_counts(name="loans").sort("loans", "status", descending=True).head(12)
    charts = [Chart("statuses", "Statuses on the tape", "barh", counts, x="status", y="loans")]
    if (amount := setup.tape.roles.amount) is not None:
        title, lent = "Loan amount by class", loans.inputs([amount])
        charts.append(descriptive.histograms("amount_by_class", title, lent, data.outcome))
    if (bands := risk_bands(data.inputs)) is not None:
        by_band = pl.DataFrame(
            {
                "band": band,
                "outcome": label,
                "loans": (bands == band).filter(data.outcome == code).sum(),
            }
            for band in BANDS
            for code, label in enumerate(descriptive.CLASSES)
        )
        charts.append(
            Chart("risk_bands", "Risk bands", "bar", by_band, x="band", y="loans", series="outcome")
        )
    return charts


def _missing_rates(inputs: pl.DataFrame) -> Chart:
    shares = np.array(inputs.null_count().row(0)) / inputs.height
    frame = pl.DataFrame({"column": inputs.columns, "missing": shares}).filter(shares > 0)
    top = frame.sort("missing", descending=True, maintain_order=True).head(_MAX_MISSING_BARS)
    title, formats = "Missing before imputation", {"missing": ".0%"}
    return Chart("missing_rates", title, "barh", top, x="column", y="missing", formats=formats)


def _themes(setup: Setup, data: Prepared) -> list[Exhibit]:
    def theme(column: str) -> str:
        return theme_of(column) if setup.tape.roles.profile else "all columns"

    raw = pl.DataFrame({"column": name, "theme": theme(name)} for name in setup.tape.table.columns)
    chosen = pl.DataFrame(
        {"feature": f"{rank}. {feature}", "theme": theme(column)}
        for rank, feature, column in data.chosen.select("rank", "feature", "column").iter_rows()
    )
    counts = raw.group_by("theme", maintain_order=True).len("on_the_tape")
    counts = counts.join(
        chosen.group_by("theme").len("chosen"), "theme", "left", maintain_order="left"
    )
    return [
        Table("themes", "Columns by theme", counts.fill_null(0)),
        Chart("raw_columns", "The tape's columns", "tiles", raw, x="column", series="theme"),
        Chart(
            "chosen_columns", "The chosen features", "tiles", chosen, x="feature", series="theme"
        ),
    ]


def ranking_section(data: Prepared) -> Section:
    """Show the composite ranking, and how the best-known features differ between the classes."""
    scores = data.ranking.select("rank", "feature", "composite", *WEIGHTS, "significant_tests")
    by_test = pl.DataFrame(
        {"feature": row["feature"], "test": test, "scaled_score": row[f"{test}_scaled"]}
        for row in data.ranking.head(_TOP_TESTS).iter_rows(named=True)
        for test in WEIGHTS
    )
    named = lendingclub.holding(_SHOWN, data.engineered.columns)
    pool = data.engineered[list(named)] if len(named) >= _BOXES else data.engineered
    shown = descriptive.numbers(pool, data.outcome, len(_SHOWN))
    return Section(
        "The features",
        [
            Table("ranking", "The composite ranking", scores, _ALL_LOANS),
            Chart(
                "ranking",
                "Composite score against rank",
                "line",
                scores,
                x="rank",
                y="composite",
                marks={"the cut": data.chosen.height},
            ),
            _score_densities(data),
            Chart(
                "scores_by_test",
                "Each test's scaled score for the top features",
                "heatmap",
                by_test,
                x="test",
                y="feature",
                value="scaled_score",
                formats={"scaled_score": ".2f"},
            ),
            descriptive.box_plots(descriptive.numbers(shown, data.outcome, _BOXES), data.outcome),
            descriptive.correlations(shown, of_ranks=True),
            _univariate(shown, data.outcome),
        ],
    )


def _score_densities(data: Prepared) -> Chart:
    edges = np.linspace(0, 1, _SCORE_BINS + 1)
    kept, rejected = np.split(data.ranking["composite"].to_numpy().clip(0, 1), [IMAGE_SIDE])
    frame = stacked(
        pl.DataFrame(
            {"columns": label, "composite": (edges[1:] + edges[:-1]) / 2}
            | {"density": np.histogram(scores, edges, density=True)[0]}
        )
        for label, scores in (("kept", kept), ("rejected", rejected))
        if len(scores)
    )
    title = "Scores of kept and rejected columns"
    return Chart(
        "score_densities", title, "line", frame, x="composite", y="density", series="columns"
    )


def _univariate(shown: pl.DataFrame, outcome: Array) -> Table:
    title = "Features one at a time"
    if not shown.width:
        return Table("univariate", title, shown)
    filled = np.column_stack([descriptive.filled(column) for column in columns_of(shown).values()])
    tests = ranking_table(filled, outcome, shown.columns).select(
        "mann_whitney_u", "mann_whitney_p", "point_biserial", column="feature"
    )
    means = number_tests(shown, outcome).select(
        "column",
        *(f"{label}_{figure}" for label in ("good", "bad") for figure in ("mean", "sd")),
        difference=pl.col("bad_mean") - pl.col("good_mean"),
    )
    return Table("univariate", title, means.join(tests, "column", maintain_order="left"))


def encoding_section(data: Prepared) -> Section:
    """Show two good loans and two defaults as features, and as images."""
    features = data.chosen["feature"]
    examples = {
        f"{label} {number}": data.matrix[row, data.chosen["position"]]
        for code, label in enumerate(descriptive.CLASSES)
        for number, row in enumerate(np.flatnonzero(data.outcome == code)[:2], 1)
    }
    values = stacked(
        pl.DataFrame({"loan": loan, "rank": data.chosen["rank"], "feature": features, "value": row})
        for loan, row in examples.items()
    )
    largest = values.filter(
        pl.col("value").rank("ordinal", descending=True).over("loan") <= _TOP_VALUES
    )
    down, across = np.divmod(np.arange(IMAGE_SIDE**2), IMAGE_SIDE)
    pixels = stacked(
        pl.DataFrame(
            {"loan": loan, "row": down, "column": across, "pixel": encode_images(row[None]).ravel()}
        )
        for loan, row in examples.items()
    )
    return Section(
        "From a loan to an image",
        [
            Chart(
                "example_features", "Scaled features", "bar", values, "rank", "value", panel="loan"
            ),
            Chart(
                "example_images",
                "The images",
                "heatmap",
                pixels,
                x="column",
                y="row",
                value="pixel",
                panel="loan",
                note="The best-ranked feature fills the top row, and so on down.",
            ),
            Chart(
                "example_largest",
                "The ten largest features",
                "barh",
                largest.sort("loan", "value", descending=True, maintain_order=True),
                x="feature",
                y="value",
                panel="loan",
            ),
        ],
    )


def theme_of(column: str) -> str:
    """Return the theme of one of LendingClub's columns, or of a feature made from them.

    The paper names five of the eight themes; the assignment of columns is ours.

    >>> theme_of("fico_range_low"), theme_of("bc_util")
    ('credit profile', 'advanced credit metrics')
    """
    field = lendingclub.field_of(column)
    themes = (theme for theme, names in _THEMES.items() if re.fullmatch(names, field))
    return next(themes, _OTHER_THEME)
