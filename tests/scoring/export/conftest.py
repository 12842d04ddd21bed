"""Small models of each kind, loans that sit on all their edges, and the engines that run SQL."""

import datetime
import sqlite3
from contextlib import closing, contextmanager
from functools import cache
from types import SimpleNamespace

import duckdb
import lightgbm
import numpy as np
import polars as pl
import psycopg
import pytest

from obligor.base.settings.tape import ReadingSettings
from obligor.features.values import Lookup, Number, Ratio
from obligor.lending.policy import Grades, Policy
from obligor.lending.wording import Phrase, Wording
from obligor.loans.outcome import Outcome
from obligor.models.additive.blend import BlendClassifier
from obligor.models.additive.boosting import LightGBMClassifier
from obligor.models.additive.logistic import LogisticClassifier
from obligor.models.additive.scorecard.classifier import ScorecardClassifier
from obligor.predictors.log_odds_sum import LogOddsSum, Term, Trees
from obligor.reading.ages import model_inputs
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.scoring.model import Model
from obligor.scoring.profile import fit_profile

DTI, INCOME, ARREARS = "debt/income [%]", 'the "income"; --', "order"
PURPOSE = "it's for `*`"
PURPOSES = ("=1+1", "Builder's loan", "Été", "NA", "back\\slash", "car", "36", "${x}")
RULES = TapeRules(
    columns={
        DTI: ColumnRule(kind="number", unit="%"),
        INCOME: ColumnRule(kind="number"),
        ARREARS: ColumnRule(kind="number"),
        PURPOSE: ColumnRule(kind="category", levels=PURPOSES),
        "grade": ColumnRule(kind="category", levels=tuple("ABC"), ordered=True),
        "opened": ColumnRule(kind="date"),
        "issued": ColumnRule(kind="date"),
    },
    date="issued",
)
FEATURES = [name for name in RULES.columns if name != "issued"]
POLICY = Policy(
    grades=Grades(names=("safe", "fair", "risky"), edges=(0.1, 0.3), shares=(0.5, 0.3, 0.2)),
    cutoff=0.25,
    wording=Wording(
        phrases={
            DTI: Phrase(label="Debt", typical=0.25, high_is_risky=True),
            INCOME: Phrase(label="Pay's worth", typical=15e3, low_is_risky=True),
            ARREARS: Phrase(label="Arrears", typical=2.0, high_is_risky=True, codes=[-999]),
            PURPOSE: Phrase(label="Purpose", typical="car", good_levels=["${x}"]),
            "opened": Phrase(label="Age", typical=90.0, low_is_risky=True, high_is_risky=True),
        },
        groups=[(DTI, INCOME)],
        lender_view=["grade"],
    ),
)


@cache
def simulated():
    random, count = np.random.default_rng(0), 3000
    dti, income = random.beta(2, 5, count), random.lognormal(10, 0.5, count).round()
    arrears = random.choice([-999, -1, 0, 0, 0, 1, 2, 3], count)
    purpose, grade = random.integers(8, size=count), random.integers(3, size=count)
    days, issued = random.integers(30, 9000, count), random.integers(15_000, 16_000, count)
    risk = 3 * dti - np.log(income / 2e4) + arrears.clip(-2) ** 2 / 5 + purpose / 4 + grade / 2
    risk += 2 * (dti > 0.3) * (days < 3000) - days / 5000 - 4
    table = pl.DataFrame(
        {
            DTI: np.where(random.random(count) < 0.1, np.nan, dti),
            INCOME: income,
            ARREARS: arrears.astype(float),
            PURPOSE: pl.Series(PURPOSES, dtype=pl.Categorical)[purpose],
            "grade": pl.Series(list("ABC"), dtype=pl.Enum(list("ABC")))[grade],
            "opened": (issued - days).astype("datetime64[D]"),
            "issued": issued.astype("datetime64[D]"),
        },
        nan_to_null=True,
    )
    outcome = random.random(count) < 1 / (1 + np.exp(-risk))
    return table, model_inputs(table, RULES, FEATURES), outcome.astype(int)


def saved(predictor, rules=RULES, **changes):
    fields = {
        "name": "test",
        "predictor": predictor,
        "rules": rules.select(predictor.columns),
        "optional_rules": TapeRules(columns={}),
        "id": "id",
        "outcome": Outcome(target="status", bad=("bad",), good=("good",)),
        "policy": POLICY,
        "profile": fit_profile(pl.DataFrame(), np.array([0.1, 0.2])),
        "test": {},
    }
    return Model(**fields | changes)


def by_hand(inputs, outcome):
    """What the classifiers seldom make: every kind of missing, deep trees, ratios and lines."""
    ratio = Ratio(numerator=Number(column=DTI), denominator=Number(column=ARREARS))
    values = (
        Number(column=DTI),
        Number(column=ARREARS),
        Number(column=ARREARS, blank_codes=(-999,), fill=1),
        Number(column=INCOME),
        ratio,
        Lookup(column="grade", levels={"A": -1, "B": 0, "C": 1}, blank=5, unseen=-5),
    )
    matrix = np.array([value.values(inputs) for value in values]).T
    # Blanks that go with default make splits at infinity, of blanks against all numbers.
    target = outcome | np.isnan(matrix[:, 0]) & (matrix[:, 5] > 0)
    common = {"objective": "binary", "verbosity": -1, "num_threads": 1, "max_bin": 31}
    variants = [
        {"zero_as_missing": True},
        {"use_missing": False},
        {"num_leaves": 400, "min_data_in_leaf": 1},
        {"min_data_in_leaf": 5000},
    ]
    boosters = [
        lightgbm.train(common | own, lightgbm.Dataset(matrix, target), 3) for own in variants
    ]
    trees = [
        Trees(values=values, model_text=booster.model_to_string().encode(), weight=0.7)
        for booster in boosters
    ]
    line = {"shape": "lines", "knots": (-1, 0, 0.4), "heights": (0.3, 0, 0.01), "blank": 0.2}
    terms = [
        Term(value=ratio, **line),
        Term(value=Number(column=ARREARS), special_codes=(0,), special_heights=(-0.5,), **line),
    ]
    return LogOddsSum(intercept=1, terms=terms, trees=trees)


@cache
def fitted(kind):
    _, inputs, outcome = simulated()
    if kind == "by-hand":
        return with_profile(by_hand(inputs, outcome), inputs, kind)
    classifier = {
        "scorecard": ScorecardClassifier(),
        "logistic": LogisticClassifier(),
        "lightgbm": LightGBMClassifier(n_estimators=40),
        "blend": BlendClassifier(effort="quick"),
    }[kind].set_params(special_codes={ARREARS: (-999,)})
    return with_profile(classifier.fit(inputs, outcome).sum_.calibrated(0.1, 0.9), inputs, kind)


def with_profile(total, inputs, name):
    profile = fit_profile(inputs[list(total.columns)], np.array([0.1, 0.2]), {ARREARS: (-999,)})
    return saved(total, name=name, profile=profile)


def splits(node):
    if "threshold" in node:
        yield node["split_feature"], node["threshold"]
        yield from splits(node["left_child"])
        yield from splits(node["right_child"])


def edges(predictor):
    """Yield each value that a model reads, with a number at which its result changes."""
    for term in predictor.terms:
        yield from ((term.value, knot) for knot in (*term.knots, *term.special_codes))
    for trees in predictor.trees:
        for tree in trees.booster.dump_model()["tree_info"]:
            yield from ((trees.values[at], edge) for at, edge in splits(tree["tree_structure"]))


def edge_loans(model):
    """Ordinary loans, each with one thing changed: to an edge, next to one, or to an oddity."""
    table = simulated()[0]
    changes = []
    numbers = {(value, edge) for value, edge in edges(model.predictor) if value.kind != "lookup"}
    numbers |= {(Number(column=name), 0) for name in (DTI, INCOME, ARREARS)}
    for value, edge in sorted(numbers, key=repr):
        if value.columns == ("opened",):
            days = round((np.clip(edge, 0, 999) // 1 + 0.5) * 30.4375)
            dates = [
                datetime.date(2015, 1, 1) - datetime.timedelta(days + k) for k in (-31, -1, 0, 1)
            ]
            changes += [{"issued": datetime.date(2015, 1, 1), "opened": date} for date in dates]
        elif "opened" not in value.columns:
            above, *below = value.columns
            near = (np.nextafter(edge, -np.inf), edge, np.nextafter(edge, np.inf))
            changes += [{above: float(x)} | dict.fromkeys(below, 1.0) for x in near]
    changes += [{name: None} for name in table.columns] + [dict.fromkeys(table.columns)]
    for name, limits in model.profile.referral_limits.limits.items():
        bounds = [
            limits.low,
            limits.high,
            *(x for own in limits.wrong_units for x in (own.low, own.high)),
        ]
        if name != "opened":
            changes += [
                {name: np.nextafter(x, to).item()} for x in bounds for to in (-np.inf, x, np.inf)
            ]
    changes += [dict.fromkeys(FEATURES[:count]) | {PURPOSE: "n/a"} for count in range(6)]
    changes += [{DTI: number} for number in (np.nan, np.inf, -np.inf, 1e308, -1e308)]
    changes += [
        {DTI: 1e300, ARREARS: 1e-300},
        {DTI: 1e-300, ARREARS: 1e300},
        {DTI: 0.0, ARREARS: 0.0},
    ]
    levels = [
        *PURPOSES,
        "boat",
        "",
        "  ",
        " CAR ",
        "ÉTÉ",
        "été",
        "na",
        "n/a",
        "NULL",
        "36.0",
        "036",
        "builder's_LOAN",
        "Builder's - loan",
        "car-",
        "Car.",
        "builder's_loan.",
        "n/a.",
        "--",
    ]
    changes += [{PURPOSE: level} for level in levels] + [{"grade": "c"}, {"grade": "Z"}]
    # Each change is made to several loans, so that it reaches many branches of the trees.
    ordinary = table.to_dicts()
    loans = [ordinary[k % 3000] | change for k, change in enumerate([{}] * 20 + changes * 3)]
    frame = pl.DataFrame(loans, infer_schema_length=None)
    return frame.with_columns(id=pl.int_range(pl.len()))


@pytest.fixture(scope="session")
def kit():
    """The helpers above, for tests that build a model of their own."""
    names = "ARREARS INCOME POLICY PURPOSE edge_loans fitted python_scores saved simulated"
    return SimpleNamespace(**{name: globals()[name] for name in names.split()})


@pytest.fixture(scope="session", params=["scorecard", "logistic", "lightgbm", "blend", "by-hand"])
def case(request):
    """A model, its edge loans, and what Python gives them."""
    model = fitted(request.param)
    loans = edge_loans(model)
    return model, loans, python_scores(model, loans)


def python_scores(model, loans):
    """Score without the screen that would refuse a file of such odd loans."""
    return pl.concat(
        model.score_batch(
            batch, model_inputs(batch.table, model.rules, model.columns), with_reasons=True
        )
        for batch in model.batches(loans, ReadingSettings())
    )


@contextmanager
def connection_to(dialect, request):
    if dialect == "postgresql":
        with psycopg.connect(request.getfixturevalue("postgres_url")) as connection:
            # A query that the JIT compiler takes up would run for minutes.
            connection.execute("SET statement_timeout = '60s'")
            yield connection
    else:
        connect = duckdb.connect if dialect == "duckdb" else sqlite3.connect
        with closing(connect(":memory:")) as connection:
            yield connection


class Engine:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, loans, table="loans"):
        def quoted(name):
            return '"' + name.replace('"', '""') + '"'

        kinds = {pl.Float64: "DOUBLE PRECISION", pl.Int64: "BIGINT", pl.Date: "DATE"}
        columns = ", ".join(f"{quoted(c.name)} {kinds.get(c.dtype, 'TEXT')}" for c in loans)
        run, table = self.connection.execute, quoted(table)
        run(f"CREATE TEMPORARY TABLE {table} ({columns})")
        if self.dialect == "duckdb":
            self.connection.register(
                "frame", loans.to_arrow().rename_columns([f"c{k}" for k in range(loans.width)])
            )
            run(f"INSERT INTO {table} SELECT * FROM frame")
        elif self.dialect == "sqlite":
            rows = loans.cast({pl.Date: pl.String}).rows()
            self.connection.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * loans.width)})", rows
            )
        else:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in loans.rows():
                    copy.write_row(row)

    def query(self, sql):
        cursor = self.connection.execute(sql)
        names = [column[0] for column in cursor.description]
        return pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None)


@pytest.fixture(params=["duckdb", "sqlite", "postgresql"])
def engine(request):
    with connection_to(request.param, request) as connection:
        yield Engine(request.param, connection)
