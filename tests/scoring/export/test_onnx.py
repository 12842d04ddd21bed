import lightgbm
import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest

from obligor.features.values import Number
from obligor.predictors.log_odds_sum import LogOddsSum, Term, Trees
from obligor.reading.rules import ColumnRule, TapeRules
from obligor.scoring.export.onnx import to_onnx


def run(model, loans):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(model), options)
    feed = {}
    for source in session.get_inputs():
        column = loans.get_column(source.name)
        if source.type == "tensor(string)":
            feed[source.name] = column.cast(pl.String).fill_null("").to_numpy()
        else:
            feed[source.name] = column.to_physical().cast(pl.Float64).to_numpy()
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def test_onnx_agrees_with_python_on_every_edge(case):
    model, loans, expected = case
    probability, *others = run(model, loans).values()
    np.testing.assert_allclose(probability, expected["default_probability"], rtol=0, atol=1e-12)
    assert list(zip(*others, strict=True)) == expected["points", "grade", "decision"].rows()


def test_the_graph_is_valid(case):
    onnx.checker.check_model(to_onnx(case[0]), full_check=True)


@pytest.mark.parametrize("purpose", ["car", " CAR ", "", "  ", None])
def test_one_loan_scores_as_in_a_batch(kit, purpose):
    model = kit.fitted("blend")
    loan = kit.simulated()[0].head(1).with_columns(pl.Series(kit.PURPOSE, [purpose], pl.String))
    expected = kit.python_scores(model, loan)["default_probability"].to_list()
    assert run(model, loan)["default_probability"] == pytest.approx(expected, abs=1e-12)


def test_a_threshold_that_single_precision_would_move_stays_put(kit):
    settings = {"objective": "binary", "verbosity": -1, "num_threads": 1, "learning_rate": 1}
    loans = lightgbm.Dataset(np.repeat([[7.2], [7.4]], 50, axis=0), np.repeat([0, 1], 50))
    text = lightgbm.train(settings, loans, 1).model_to_string().encode()
    predictor = LogOddsSum(intercept=0, trees=[Trees(values=[Number(column="x")], model_text=text)])
    model = kit.saved(predictor, TapeRules(columns={"x": ColumnRule(kind="number")}))
    on, above = run(model, pl.DataFrame({"x": [7.3, 7.3000001]}))["default_probability"]
    assert on < 0.5 < above


def test_inputs_keep_their_names_and_outputs_give_way(kit):
    names = ["points", "_Add_3_0", "_constant_0"]
    terms = [
        Term(value=Number(column=name), shape="steps", knots=[1], heights=[0, 1], blank=0)
        for name in names
    ]
    rules = TapeRules(columns=dict.fromkeys(names, ColumnRule(kind="number")))
    found = run(
        kit.saved(LogOddsSum(intercept=-3, terms=terms), rules),
        pl.DataFrame(dict.fromkeys(names, 1)),
    )
    assert list(found) == ["default_probability", "model_points", "grade", "decision"]
    assert found["default_probability"] == 0.5
