"""Each group of settings as the keywords of a function. Written by ``make docs``: do not edit."""

# fmt: off
# ruff: noqa: E501

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict


class RelatedOptions(TypedDict, total=False):
    related: Any | None
    """A further table about the same loans or borrowers."""


class JoinOptions(RelatedOptions, total=False):
    on: str | Sequence[str] | None
    """The column that joins a related table, or TAPE_COL=TABLE_COL."""


class ReadingOptions(TypedDict, total=False):
    encoding: str | None
    """The file's text encoding."""
    unit: Mapping[str, Literal['percent', 'fraction']] | None
    """What a column's bare numbers are in."""
    date_order: Literal['dmy', 'mdy', 'ymd'] | None
    """How to read a date such as 01/02/2024."""
    decimal: Literal['point', 'comma'] | None
    """The decimal mark, for a number such as 1.234 or 1,234."""
    sheet: str | None
    """The workbook's sheet, if not its largest."""


class OutcomeOptions(ReadingOptions, total=False):
    target: str | None
    """The outcome column."""
    bad: str | float | Sequence[str | float] | None
    """A target value that means default."""
    good: str | float | Sequence[str | float] | None
    """A target value that means repaid."""
    date: str | None
    """The lending decision's date."""
    id: str | None
    """The loan's identifier."""
    borrower: str | None
    """The borrower's identifier, to keep their loans together."""
    default_date: str | None
    """The date on which a loan defaulted."""
    end_date: str | None
    """The date on which a loan closed, for whatever reason."""
    period: str | None
    """The period, on a tape with a row per loan and period."""
    default_when: str | None
    """With --period, the SQL condition that marks a row as in default."""
    horizon: int | None
    """Count defaults within this many months, or periods."""
    as_of: datetime.date | str | None
    """When the tape was extracted, if not its latest event."""
    closed_only: bool | None
    """Go on with closed loans alone, and mark the results as biased."""
    where: str | Sequence[str] | None
    """Use only the rows that meet this SQL condition."""
    weight: str | None
    """Sample weights."""
    moment: Literal['origination', 'application', 'hardship'] | None
    """When the model is to be used, which sets what it may know."""
    lender_view: str | Sequence[str] | None
    """The lender's own grade or price: the baseline to beat."""
    text: str | Sequence[str] | None
    """A free-text column to use."""
    amount: str | None
    """The amount lent."""
    rate: str | None
    """The interest rate. Units: fraction, percent, basis-points, monthly-fraction, monthly-percent."""
    term: str | None
    """The term. Units: months, years, weeks, days."""


class AuditOptions(OutcomeOptions, total=False):
    keep: str | Sequence[str] | None
    """Use a column that the audit would leave out. Takes patterns: 'PMT*'."""
    drop: str | Sequence[str] | None
    """Leave a column out. Takes patterns."""
    protected: str | Sequence[str] | None
    """A protected trait that its name does not give away."""
    earlier: Any | None
    """An older extract of the same loans, to see what changed."""
    special_codes: Mapping[str, Sequence[float]] | None
    """For each column, numbers that are codes and not amounts."""


class RelatedAuditOptions(JoinOptions, AuditOptions, total=False):
    pass


class ExportOptions(TypedDict, total=False):
    format: Literal['sql', 'onnx', 'xlsx'] | None
    """What to write; by the file's extension if not given."""
    dialect: Literal['duckdb', 'sqlite', 'postgresql', 'spark', 'bigquery', 'snowflake'] | None
    """The engine that will run the SQL."""
    table: str | None
    """The table that the SQL reads, as NAME or SCHEMA.NAME."""
    months: int | Sequence[int] | None
    """Add the probability of default within N months."""
    carry: str | Sequence[str] | None
    """A column of the table for the SQL to repeat beside the scores, in place of the id."""


class ProfitOptions(TypedDict, total=False):
    received: str | None
    """All cash received, recoveries included."""
    loss: str | None
    """A default's loss, net of recoveries: money, or a share of exposure."""
    economy: Any | None
    """Dated economic series, for 'obligor provision'."""
    lgd: float | None
    """Share of the balance lost in a default; measured if the tape can show it."""
    balance_at_default: float | None
    """Share of the amount still owed at default; measured if the tape can show it."""
    prepayment: float | None
    """Share of a good loan's interest lost to early repayment, if there is no curve of it."""
    funding_cost: float | None
    """Yearly cost of the money lent."""
    assumed_rate: float | None
    """Yearly interest where the tape has none."""
    assumed_term: int | None
    """Term where the tape has none."""


class LendingOptions(ProfitOptions, total=False):
    anchor_rate: float | None
    """Calibrate to this long-run default rate."""
    segment: str | Sequence[str] | None
    """Split every metric by a column."""
    cutoff: float | None
    """Approve below this probability; the most profitable if not given."""
    target_approval: float | None
    """Set the cut-off to approve this share."""
    target_default_rate: float | None
    """Set the cut-off so that approved loans default at this rate."""
    grade_count: int | None
    """Most grades to fit."""
    grades: Mapping[str, float] | None
    """Your own master scale: each grade's upper probability, 1 for the last."""
    wording: Mapping[str, str] | None
    """A column's words in a reason. Columns with the same words merge."""


class BinOptions(TypedDict, total=False):
    cuts: Sequence[float] | None
    groups: Sequence[Sequence[str]] | None
    trend: Literal['auto', 'ascending', 'descending', 'peak', 'valley'] | None
    fitted: str | None


class ScorecardOptions(TypedDict, total=False):
    base_points: float | None
    """Points at the base odds."""
    base_odds: float | None
    """Good loans for each bad one at the base points."""
    pdo: float | None
    """Points that double the odds."""
    max_columns: int | None
    """The most columns in the scorecard."""
    min_bin_share: float | None
    """The least share of the loans in a scorecard's bin, but for rare adverse events."""
    bins: Mapping[str, BinOptions] | None
    """For each scorecard column, its cuts or groups, and its trend."""


class MachineOptions(TypedDict, total=False):
    jobs: int | None
    """Cores to use; all of them if not given."""
    cluster: str | None
    """The address of a Dask scheduler to run on."""


class RunningOptions(MachineOptions, total=False):
    effort: Literal['quick', 'normal', 'best'] | None
    """How much time to trade for accuracy."""
    seed: int | None
    """Fixes every random choice."""


class PreparationOptions(TypedDict, total=False):
    engineer: bool | None
    """Add ratios and flags of LendingClub's columns."""
    risk_band: bool | None
    """Add a risk band from LendingClub's columns."""
    ratios: Mapping[str, Sequence[str]] | None
    """New columns, each from a numerator and a denominator."""
    flags: Mapping[str, Sequence[str | float]] | None
    """New columns, each 1 where a column is above a threshold."""
    columns: str | Sequence[str] | None
    """Use only these columns, in this order."""
    screen: float | None
    """Keep columns whose chi-square or t-test has p below this."""
    t_test: Literal['pooled', 'welch'] | None
    """The t-test that screening uses."""
    most_vif: float | None
    """Drop numeric columns until no VIF is above this."""
    centred_vif: bool | None
    """Give the VIF's regressions an intercept."""
    impute: Literal['median', 'mean', 'mode'] | None
    """What fills a blank number."""
    impute_categories: Literal['missing', 'mode'] | None
    """Whether a blank category is a level, or the commonest one."""
    blank_indicators: bool | None
    """Add a 0/1 column for a number's blanks."""
    scale: Literal['robust', 'standard', 'min-max', 'max', 'none'] | None
    """How numbers are scaled."""
    encode: Literal['one-hot', 'codes'] | None
    """How categories become numbers."""
    ordered_as_ranks: bool | None
    """Give ordered categories their rank."""
    most_levels: int | None
    """Keep this many of a category's levels."""
    most_missing: float | None
    """Drop columns with a larger share of blanks."""
    select: Literal['none', 'composite', 'importance', 'elimination', 'pca'] | None
    """How the matrix is narrowed."""
    select_count: int | None
    """Columns or components to narrow it to."""


class ModelOptions(ScorecardOptions, RunningOptions, total=False):
    models: str | Sequence[str] | None
    """Models to compare; see 'obligor models'."""
    champion: str | None
    """Save this model, whichever compares best."""
    resample: Literal['none', 'class-weights', 'undersample', 'oversample', 'smote', 'adasyn', 'borderline-smote', 'kmeans-smote', 'smote-tomek'] | None
    """Balance the training rows; probabilities are corrected."""
    tune: Literal['none', 'grid', 'bayes'] | None
    """Search each model's parameters inside each fold."""
    tune_budget: int | None
    """Settings to try for each model."""
    monotone: Mapping[str, Literal['ascending', 'descending', 'free']] | None
    """Make risk only rise or only fall with a column, or free it to do either."""
    unconstrained: bool | None
    """Do not hold effects to their expected directions."""
    refit: bool | None
    """After the test, fit the champion again on all rows."""
    parameters: Mapping[str, Mapping[str, Any]] | None
    """For each model, parameters of its classifier."""
    prepare: PreparationOptions | None
    """Imputing, scaling, encoding and selection."""
    test: Any | None
    """Test on this tape."""
    test_from: datetime.date | str | None
    """Test on the loans from this date on."""
    test_share: float | None
    """Otherwise, the share of loans to test on."""
    validation: Literal['stratified', 'rolling', 'holdout'] | None
    """How the training loans are split to compare models."""
    folds: int | None
    """Number of folds; set by effort and size if not given."""
    repeats: int | None
    """Times to repeat the folds."""


class TrainingOptions(LendingOptions, ModelOptions, RelatedAuditOptions, total=False):
    pass


class LaterTapeOptions(RelatedOptions, ReadingOptions, total=False):
    target: str | None
    """The outcome column."""
    bad: str | float | Sequence[str | float] | None
    """A target value that means default."""
    good: str | float | Sequence[str | float] | None
    """A target value that means repaid."""
    date: str | None
    """The lending decision's date."""
    default_date: str | None
    """The date on which a loan defaulted."""
    end_date: str | None
    """The date on which a loan closed, for whatever reason."""
    as_of: datetime.date | str | None
    """When the tape was extracted, if not its latest event."""
    where: str | Sequence[str] | None
    """Use only the rows that meet this SQL condition."""


class MonitorOptions(LaterTapeOptions, total=False):
    weight: str | None
    """Sample weights."""
    fail_on: Literal['drift', 'score-drift', 'recent-drift', 'calibration', 'auc', 'any'] | Sequence[Literal['drift', 'score-drift', 'recent-drift', 'calibration', 'auc', 'any']] | None
    """Exit with status 1 on: drift, score-drift, recent-drift, calibration, auc or any."""


class ValidateOptions(OutcomeOptions, total=False):
    scores: str | Sequence[str] | None
    """A column of probabilities, points or grades."""
    higher_is: Literal['riskier', 'safer'] | Sequence[Literal['riskier', 'safer']] | None
    """What a higher score means: once for all scores, or once for each."""
    score_kind: Mapping[str, Literal['probability', 'points', 'grade']] | None
    """A score's kind: probability, points or grade. Numbers from 0 to 1 count as probabilities."""
    grade_order: str | Sequence[str] | None
    """Grades from the lowest to the highest."""
    reference: Any | None
    """An earlier tape, against which to measure drift."""
    segment: str | Sequence[str] | None
    """Split every metric by a column."""
    protected: str | Sequence[str] | None
    """A protected trait that its name does not give away."""
    target_approval: float | None
    """The share that the fairness screen approves."""


class ProvisionOptions(LaterTapeOptions, total=False):
    standard: Literal['ifrs9', 'cecl'] | None
    """Staged and discounted, or every loan's lifetime loss."""
    balance: str | None
    """The principal that each loan owes today."""
    days_past_due: str | None
    """How far behind each loan is today."""
    stage: str | None
    """Your own stage, 1 to 3, which overrides the rules."""
    stage_ratio: float | None
    """The rise in remaining risk since origination that means stage 2."""
    scenario: Mapping[str, float] | None
    """A future path of the series given to 'train --economy', and its probability."""
    id: str | None
    """The column to copy as the id, if not the model's."""


class ScoreOptions(MachineOptions, RelatedOptions, ReadingOptions, total=False):
    reasons: bool | None
    """Give up to four reasons for each loan's risk."""
    summaries: bool | None
    """Add the inputs that were worked out, as SQL and ONNX take them."""
    months: int | Sequence[int] | None
    """Add the probability of default within N months."""
    cutoff: float | None
    """Approve below this probability, in place of the saved cut-off."""
    id: str | None
    """The column to copy as the id, if not the model's own."""


class ServiceOptions(TypedDict, total=False):
    host: str | None
    """Any but loopback needs a token in OBLIGOR_TOKEN."""
    port: int | None
    """The port."""


class SimulationOptions(TypedDict, total=False):
    rows: int | None
    """Number of loans."""
    kind: Literal['book', 'related', 'panel'] | None
    """LendingClub's layout, a tape with related tables, or a row per loan and month."""
    seed: int | None
    """The same seed gives the same book."""


class StudyOptions(RunningOptions, AuditOptions, total=False):
    protocol: Literal['published', 'sound', 'both'] | None
    """Which protocol to run; both also measures each flaw."""
    sample: int | None
    """Study at most this many loans: 200,000 if not given, and fewer at quick effort."""
