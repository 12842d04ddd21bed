import datetime
import re
import sqlite3
from contextlib import closing

import lightgbm
import numpy as np
import polars as pl
import pytest
import sqlglot

from obligor.base.errors import InputError
from obligor.features.values import Lookup, Number, Ratio, Words
from obligor.predictors.log_odds_sum import LogOddsSum, Term, Trees
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.scoring.export.dialects import DIALECTS
from obligor.scoring.export.sql import to_sql

REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]


def assert_same_scores(found, expected):
    np.testing.assert_allclose(
        found["default_probability"], expected["default_probability"], rtol=0, atol=1e-9
    )
    assert (
        found["points", "grade", "decision"].rows()
        == expected["points", "grade", "decision"].rows()
    )


def scored(engine, model, loans):
    engine.load(loans.with_columns(id=pl.int_range(pl.len())))
    return engine.query(to_sql(model, engine.dialect)).sort("id")


def line(value, knots=(-1, 1), heights=(-1, 1)):
    return Term(value=value, shape="lines", knots=knots, heights=heights, blank=0.5)


def rules_of(kind, *names, **rule):
    return TapeRules(columns=dict.fromkeys(names, ColumnRule(kind=kind, **rule)))


def test_sql_agrees_with_python_on_every_edge(case, engine):
    model, loans, expected = case
    assert_same_scores(scored(engine, model, loans), expected)


def test_a_scorecards_reasons_are_pythons(kit, engine):
    model = kit.fitted("scorecard")
    loans = kit.edge_loans(model)
    found, expected = scored(engine, model, loans), kit.python_scores(model, loans)
    assert expected["reason_4"].null_count() not in (0, len(loans))
    for reason in REASONS:
        labels = [text and re.sub(r"\((.*): .*", r"(\1)", text) for text in expected[reason]]
        assert found[reason].to_list() == labels
        for name in (f"{reason}_code", f"{reason}_wording"):
            assert found[name].to_list() == expected[name].to_list()
    assert found["reasons_sendable"].to_list() == expected["reasons_sendable"].to_list()


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("kind", ["scorecard", "by-hand"])
def test_each_dialect_parses_as_one_select_over_the_table(kit, kind, dialect):
    model = kit.fitted(kind)
    sql = to_sql(model, dialect, "risk.new loans")
    (query,) = sqlglot.parse(sql, DIALECTS[dialect].glot_name)
    tables = [table for table in query.find_all(sqlglot.exp.Table) if table.db]
    columns = {column.name for column in query.find_all(sqlglot.exp.Column) if column.table}
    assert query.key == "select"
    assert query.named_selects[:5] == ["id", "default_probability", "points", "grade", "decision"]
    assert [(table.db, table.name) for table in tables] == [("risk", "new loans")]
    assert columns == {"id", *model.rules.columns}


def test_the_header_lists_types_and_units(kit):
    header = to_sql(kit.fitted("scorecard")).partition("\nWITH")[0]
    assert '"debt/income [%]" DOUBLE: a fraction, so 0.135 for 13.5%' in header
    assert "\"opened\" DATE: a date, used as its age in months at 'issued'" in header
    assert '"grade" TEXT: a category' in header


def test_no_name_or_level_can_end_the_header(kit, engine):
    name, table = "a\nSELECT 1 */ \r\\", "stage_1"
    value = Lookup(column=name, levels={"x'); --": 1}, blank=0, unseen=-1)
    rules = rules_of("category", name, levels=tuple(value.levels))
    model = kit.saved(LogOddsSum(intercept=0, terms=[line(value)]), rules, name="\n1", id=None)
    engine.load(pl.DataFrame({name: ["x'); --"]}), table)
    found = engine.query(to_sql(model, engine.dialect, table))
    assert found["default_probability"].to_list() == pytest.approx([1 / (1 + np.exp(-1))])


def test_without_an_id_the_models_columns_identify_the_rows(kit, engine):
    model = kit.fitted("logistic").model_copy(update={"id": None})
    loans = kit.simulated()[0].head(5)
    engine.load(loans, "order")
    found = engine.query(to_sql(model, engine.dialect, "order"))
    assert found["loan_grade", kit.INCOME].rows() == loans["grade", kit.INCOME].rows()
    assert_same_scores(found, kit.python_scores(model, loans))


def test_carried_columns_replace_the_id(kit, engine):
    engine.load(kit.simulated()[0].head(2).with_columns(Key=pl.Series(["a", "b"])))
    found = engine.query(to_sql(kit.fitted("logistic"), engine.dialect, carry=["Key"]))
    assert found.columns == ["Key", "default_probability", "points", "grade", "decision"]
    assert found["Key"].to_list() == ["a", "b"]


def test_a_missing_column_is_an_error_in_every_engine(kit, engine):
    with pytest.raises(Exception, match="order"):
        scored(engine, kit.fitted("logistic"), kit.simulated()[0].head(2).drop(kit.ARREARS))


def test_gaps_in_a_level_count_as_one_space(kit, engine):
    model = kit.fitted("logistic")
    gaps = [" ", "  ", "\t", "\xa0", "\r\n", *(" " * count for count in range(3, 31))]
    levels = pl.Series([f"{gap}Builder's{gap}loan{gap}" for gap in gaps])
    loans = kit.simulated()[0].head(len(gaps)).with_columns(levels.alias(kit.PURPOSE))
    assert_same_scores(scored(engine, model, loans), kit.python_scores(model, loans))


def test_integer_columns_divide_as_doubles_and_halves_round_up(kit, engine):
    ratio = Ratio(numerator=Number(column="a"), denominator=Number(column="b"))
    predictor = LogOddsSum(intercept=0, terms=[line(ratio, (0, 4), (0, 4))])
    scale = kit.POLICY.scale.model_copy(update={"base_points": 612.5, "base_odds": 1})
    policy = kit.POLICY.model_copy(update={"scale": scale, "cutoff": None})
    model = kit.saved(predictor, rules_of("number", "a", "b"), policy=policy)
    found = scored(engine, model, pl.DataFrame({"a": [7, 0], "b": [2, 1]}))
    assert found["default_probability"][0] == pytest.approx(1 / (1 + np.exp(-3.5)), abs=1e-15)
    assert found["points"][1] == 613
    assert "decision" not in found.columns


def test_extreme_log_odds_raise_no_error(kit, engine):
    predictor = LogOddsSum(intercept=0, terms=[line(Number(column="x"), heights=(-2000, 2000))])
    found = scored(
        engine, kit.saved(predictor, rules_of("number", "x")), pl.DataFrame({"x": [-1, 1]})
    )
    assert found["default_probability"].to_list() == pytest.approx([0, 1])


def test_without_a_decision_date_ages_count_to_the_fixed_day(kit, engine):
    predictor = LogOddsSum(intercept=0, terms=[line(Number(column="day"), (0, 1000), (0, 1))])
    loans = pl.DataFrame({"day": [datetime.date(1965, 3, 1)]})
    found = scored(engine, kit.saved(predictor, rules_of("date", "day")), loans)
    assert found["default_probability"][0] == pytest.approx(1 / (1 + np.exp(-0.778)))


def test_every_double_is_read_back_exactly(engine):
    random = np.random.default_rng(0)
    numbers = random.normal(size=1000) * 10.0 ** random.integers(-36, 12, 1000)
    numbers[:500] = random.integers(10**6, size=500) / 10**6
    literals = ", ".join(map(DIALECTS[engine.dialect].literal, numbers))
    assert engine.connection.execute(f"SELECT {literals}").fetchone() == tuple(numbers)


def test_thousands_of_levels_are_looked_up(kit, engine):
    levels = {f"{'Éa Z_-'[k % 6]}shop {k}".strip(): k / 3000 for k in range(3000)}
    value = Lookup(column="shop", levels=levels, blank=-0.3, unseen=-0.7)
    rules = rules_of("category", "shop", levels=tuple(levels))
    model = kit.saved(LogOddsSum(intercept=0, terms=[line(value)]), rules)
    loans = pl.DataFrame({"shop": [*levels, "shop", "zzz", "!", None]})
    assert_same_scores(scored(engine, model, loans), kit.python_scores(model, loans))


def wide(kit, count):
    names = [f"x{number}" for number in range(count)]
    terms = [line(Number(column=name), heights=(-0.02, 0.02)) for name in names]
    return kit.saved(LogOddsSum(intercept=0, terms=terms), rules_of("number", *names), id=None)


def test_over_a_thousand_terms_fit_every_engine(kit, engine):
    model = wide(kit, 1100)
    # Blanks keep a row within one of PostgreSQL's pages.
    cells = np.random.default_rng(0).choice([-0.3, 0.1, 2, np.nan], (3, 1100))
    loans = pl.from_numpy(cells, list(model.columns)).fill_nan(None)
    engine.load(loans)
    found = engine.query(to_sql(model, engine.dialect))
    assert_same_scores(found, kit.python_scores(model, loans))


def test_a_tree_far_deeper_than_sqlites_parser_runs(kit, engine):
    values = np.arange(60.0)[:, None]
    settings = {"num_leaves": 60, "min_data_in_leaf": 1, "min_data_in_bin": 1, "verbosity": -1}
    target = lightgbm.Dataset(values, (-2) ** values[:, 0])
    booster = lightgbm.train(settings | {"num_threads": 1}, target, 1)
    assert booster.trees_to_dataframe()["node_depth"].max() > 30
    text = booster.model_to_string().encode()
    trees = Trees(values=[Number(column="x")], model_text=text, weight=1e-16)
    model = kit.saved(LogOddsSum(intercept=0, trees=[trees]), rules_of("number", "x"))
    loans = pl.DataFrame({"x": [*values[:, 0], None]})
    assert_same_scores(scored(engine, model, loans), kit.python_scores(model, loans))


@pytest.mark.parametrize("engine", ["postgresql"], indirect=True)
def test_postgresql_starts_no_jit_compiler_on_a_large_table(kit, engine):
    engine.load(kit.edge_loans(kit.fitted("lightgbm")))
    engine.connection.execute("ANALYZE loans")
    engine.connection.execute(
        "INSERT INTO loans SELECT loans.* FROM loans, generate_series(1, 100)"
    )
    plan = engine.query("EXPLAIN (FORMAT JSON) " + to_sql(kit.fitted("blend"), "postgresql"))
    # The compiler starts at a cost of 100,000.
    assert plan.item()[0]["Plan"]["Total Cost"] < 100


def test_empty_text_from_an_imported_csv_is_blank_in_sqlite(kit):
    model = kit.saved(
        LogOddsSum(intercept=0, terms=[line(Number(column="x"))]), rules_of("number", "x")
    )
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE loans AS SELECT 1 AS id, '' AS x UNION SELECT 2, '0.5'")
        blank, half = (row[1] for row in database.execute(to_sql(model, "sqlite")))
    assert blank == half == pytest.approx(1 / (1 + np.exp(-0.5)))


@pytest.mark.parametrize(
    ("count", "dialect", "message"),
    [(1700, "postgresql", "1,800 columns at once"), (5000, "bigquery", "BigQuery takes 1,024,000")],
)
def test_a_model_past_an_engines_limit_is_refused(kit, count, dialect, message):
    with pytest.raises(InputError, match=message):
        to_sql(wide(kit, count), dialect)


def test_bigquery_tells_of_a_query_that_no_view_can_hold(kit, caplog):
    to_sql(wide(kit, 5), "bigquery", "risk.loans")
    assert not caplog.text
    to_sql(wide(kit, 1500), "bigquery")
    assert "a view in BigQuery holds 256,000" in caplog.text and "DATASET.loans" in caplog.text


def test_levels_that_differ_only_in_their_gaps_stay_apart(kit, engine):
    levels = {"< 5": 0.1, "< -5": 0.2, "a_b": 0.3, "a b": 0.4, "c_d-e": 0.5}
    value = Lookup(column="kind", levels=levels, blank=0, unseen=-1)
    model = kit.saved(
        LogOddsSum(intercept=0, terms=[line(value)]),
        rules_of("category", "kind", levels=tuple(levels)),
    )
    loans = pl.DataFrame({"kind": [*levels, "a-b", "C-D E", "<_5"]})
    assert_same_scores(scored(engine, model, loans), kit.python_scores(model, loans))


def test_words_are_refused(kit):
    predictor = LogOddsSum(intercept=0, terms=[line(Words(column="title", weights={"vet": 1}))])
    with pytest.raises(InputError, match="reads the words of 'title'"):
        to_sql(kit.saved(predictor, rules_of("text", "title")))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dialect": "postgres"}, "Did you mean 'postgresql'"), ({"table": "risk."}, "--table")],
)
def test_bad_options_are_refused(kit, options, message):
    with pytest.raises(InputError, match=message):
        to_sql(kit.fitted("logistic"), **options)
