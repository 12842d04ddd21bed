import polars as pl
import pytest

import obligor


@pytest.fixture(scope="module")
def lendingclub(data):
    return obligor.train(data / "lendingclub/loans-2007-2011.csv.gz", effort="quick")


def test_lendingclub_needs_no_option_and_beats_the_sub_grade_out_of_time(lendingclub):
    assert lendingclub.split.kind == "out-of-time"
    assert not set(lendingclub.model.columns) & set(lendingclub.loans.tape.roles.post_origination)
    assert 0.69 < lendingclub.test.metrics["auc"] < 0.73
    assert lendingclub.test.baseline.auc.value == pytest.approx(0.67, abs=0.015)
    assert lendingclub.test.baseline.gain.low > 0


def test_rates_reach_the_model_on_one_scale_however_they_are_written(lendingclub, data):
    tape = pl.read_csv(data / "lendingclub/raw/percent-strings.csv", infer_schema=False)
    bare = pl.col("int_rate", "revol_util").str.strip_chars(" %").cast(pl.Float64)
    written, *others = (
        lendingclub.model.predict(each)["default_probability"].to_numpy()
        for each in (tape, tape.with_columns(bare), tape.with_columns((bare / 100).round(6)))
    )
    assert 0.1 < written.mean() < 0.25
    for other in others:
        assert other == pytest.approx(written)


@pytest.mark.parametrize(
    ("file", "target", "least_auc"),
    [
        ("german/credit.csv", "default", 0.70),
        ("taiwan/taiwan.csv", "default_payment_next_month", 0.76),
    ],
)
def test_other_tapes_train_with_the_target_alone(data, file, target, least_auc):
    result = obligor.train(data / file, target=target, effort="quick")
    assert least_auc < result.test.metrics["auc"] < 0.85
    assert not {"age", "AGE", "SEX"} & set(result.model.columns)


def test_a_tape_with_no_defaults_is_refused(data):
    with pytest.raises(obligor.InputError, match=r"(?i)default"):
        obligor.train(data / "lendingclub/raw/no-defaults-excel-dates.csv")
