"""Respelling a field gives the same score or ``refer``, through every interface."""

import asyncio
import datetime

import httpx
import numpy as np
import polars as pl
import pytest

import obligor
from obligor import InputError
from obligor.scoring.model_file import save_model
from obligor.scoring.service.app import create_app

COUNT = 2000


@pytest.fixture(scope="module")
def tape():
    random = np.random.default_rng(5)
    debt, rate = random.normal(34, 7, COUNT).clip(9).round(2), random.uniform(5, 25, COUNT).round(2)
    income, term = random.lognormal(10.8, 0.4, COUNT).round(), random.choice([36, 60], COUNT)
    purpose = random.choice(["small_business", "home improvement", "used-car"], COUNT)
    issued = random.integers(16_000, 17_000, COUNT)
    opened = issued - random.integers(400, 9000, COUNT)
    risk = (debt - 34) / 9 + (rate - 15) / 9 - np.log(income / 5e4) + (term == 60) / 2 - 1.5
    risk += (purpose == "small_business") - (issued - opened) / 6000
    return pl.DataFrame(
        {
            "debt": np.where(random.random(COUNT) < 0.2, np.nan, debt),
            "rate": [f"{value}%" for value in rate],
            "income": income,
            "term": [f"{months} months" for months in term],
            "purpose": purpose,
            "opened": opened.astype("datetime64[D]").astype(str),
            "issue_date": issued.astype("datetime64[D]").astype(str),
            "default": (random.random(COUNT) < 1 / (1 + np.exp(-risk))).astype(int),
        },
        nan_to_null=True,
    )


@pytest.fixture(scope="module")
def model(tape):
    return obligor.train(
        tape, target="default", models="logistic", effort="quick", cutoff=0.2
    ).model


@pytest.fixture(scope="module")
def version_1(model):
    """The model without the fields that files of format version 1 lack."""
    saved = model.model_dump()
    del saved["profile"]["referral"]
    for rule in saved["rules"]["columns"].values():
        del rule["size"]
    return type(model).model_validate(saved)


@pytest.fixture(scope="module")
def loans(tape):
    return tape.drop("default").drop_nulls().head(40).to_dicts()


def post(app, body):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    return asyncio.run(client.post("/score", json=body))


def respellings(loan):
    """Return other ways to write each of a loan's fields."""

    def with_commas(text):
        return text.translate(str.maketrans(".,", ",."))

    def dates(text):
        date = datetime.date.fromisoformat(text)
        layouts = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y%m%d")
        return [date, *map(date.strftime, layouts)]

    debt, rate, income = loan["debt"], float(loan["rate"][:-1]), loan["income"]
    months, words = int(loan["term"][:2]), loan["purpose"].replace("_", " ").replace("-", " ")
    amounts = [f"{income:,.0f}", f"{income:,.2f}", f"${income:,.0f}", f"{income:,.0f} €"]
    return {
        "debt": [f"{debt}%", with_commas(str(debt)), with_commas(f"{debt:.3f}"), debt / 100],
        "rate": [rate, round(rate / 100, 4), with_commas(f"{rate} %"), with_commas(f"{rate:.3f}%")],
        "income": [*amounts, *map(with_commas, amounts), f"{income:e}", income / 1000],
        "term": [months, months / 12, f"{months // 12} years"],
        "purpose": [words.upper(), words.replace(" ", "_"), words.replace(" ", " - ")],
        "opened": dates(loan["opened"]),
        "issue_date": dates(loan["issue_date"]),
    }


def respelt(loans, seed):
    """Respell one, two or three fields of each loan."""
    random = np.random.default_rng(seed)
    for loan in loans:
        choices = respellings(loan)
        names = random.choice(list(choices), random.integers(1, 4), replace=False)
        yield loan | {name: choices[name][random.integers(len(choices[name]))] for name in names}


def assert_same_or_referred(found, expected):
    same = np.isclose(found["default_probability"], expected["default_probability"], 0, 1e-12)
    referred = (found["decision"] == "refer").to_numpy()
    assert found.filter(~(same | referred)).rows() == []
    assert found.filter(referred)["warnings"].str.contains("write|check").all()
    assert not found["warnings"].str.contains("--|=").any()
    assert np.mean(same & ~referred) > 0.3


@pytest.mark.parametrize("saved", ["model", "version_1"])
def test_a_respelt_loan_scores_the_same_or_is_referred_in_python(saved, loans, request):
    model = request.getfixturevalue(saved)
    changed = list(respelt(loans * 5, 0))
    assert_same_or_referred(pl.concat(map(model.predict, changed)), model.predict(loans * 5))


def test_a_respelt_loan_scores_the_same_or_is_referred_by_score(model, loans, command, tmp_path):
    save_model(model, tmp_path / "model.obligor")
    paths, found = (tmp_path / "model.obligor", tmp_path / "new.csv", tmp_path / "out.parquet"), []
    for position, loan in enumerate(respelt(loans, 1)):
        # Alone, or as the one odd loan of a file.
        rows = [loan, *loans[: 39 * (position % 2)]]
        pl.DataFrame([{name: str(row[name]) for name in row} for row in rows]).write_csv(paths[1])
        assert command("score", *paths[:2], "--out", paths[2])[0] == 0
        found.append(pl.read_parquet(paths[2]).head(1))
    assert_same_or_referred(pl.concat(found), model.predict(loans))


def test_a_respelt_loan_scores_the_same_or_is_referred_or_refused_by_the_service(model, loans):
    app, found, expected = create_app(model, ""), [], []
    for loan, changed in zip(loans * 2, respelt(loans * 2, 2), strict=True):
        dates = {name: str(changed[name]) for name in ("opened", "issue_date")}
        response = post(app, changed | dates)
        if response.status_code == 422:
            (problem, *_) = response.json()["detail"]
            assert problem["loc"][1] in dates and "YYYY-MM-DD" in problem["msg"]
        else:
            found.append(response.json())
            expected.append(loan)
    assert_same_or_referred(pl.DataFrame(found, infer_schema_length=None), model.predict(expected))


def test_the_training_tapes_own_loans_are_hardly_ever_referred(model, version_1, tape):
    for saved in (model, version_1):
        assert (saved.predict(tape)["decision"] == "refer").mean() < 0.005


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"debt": 0.452}, "if it is a fraction, write the percentage 45.2"),
        ({"rate": 13.5}, "rate is 1350%, far outside"),
        ({"rate": 13.5}, "if it is a percentage, write 13.5%"),
        ({"income": 55}, "if it is in thousands, write 55000"),
        ({"income": "55.000"}, "write 55000 or 55.0000"),
        ({"income": "lots"}, "write a number"),
        ({"term": 3}, "if it is in years, write 36 months"),
        ({"opened": "03/04/2001"}, "write it as YYYY-MM-DD"),
        ({"income": None}, "income is blank, as it never was in training: fill it in"),
        ({"purpose": "n/a", "term": None}, "term is blank, as it never was in training"),
        ({"issue_date": None}, "the other dates count as blank: fill it in"),
        ({"term": 84}, "term is 84 months, outside the training range of 36 months to 60"),
        ({"term": 24}, "outside the training range"),
        (dict.fromkeys(["debt", "rate", "income", "term", "purpose"]), "hardly any data"),
    ],
)
def test_a_referred_loan_keeps_its_probability_and_is_told_what_to_write(
    model, loans, change, advice
):
    alone = model.predict(loans[0] | change).row(0, named=True)
    assert alone["decision"] == "refer" and 0 < alone["default_probability"] < 1
    assert advice in alone["warnings"]
    assert model.predict([loans[0] | change, *loans]).row(0, named=True) == alone


def test_a_few_blanks_in_training_do_not_let_a_blank_be_decided(tape, loans):
    few = tape.with_columns(tape["income"].clone().scatter([5, 50, 500], None))
    model = obligor.train(few, target="default", models="logistic", effort="quick").model
    scored = model.predict([loans[0] | {"income": None}] * 25)
    assert set(scored.select("decision", "warnings").rows()) == {
        ("refer", "income is blank, as it seldom was in training: fill it in")
    }


def test_blanks_that_only_the_refitted_model_saw_are_decided(tape, loans):
    latest = (pl.col("issue_date") > "2016-03") & (pl.int_range(pl.len()) % 2 == 0)
    later_blanks = tape.with_columns(income=pl.when(~latest).then("income"))
    options = {"target": "default", "models": "logistic", "effort": "quick", "cutoff": 0.2}
    for refit in (False, True):
        model = obligor.train(later_blanks, refit=refit, **options).model
        assert (model.predict(loans[0] | {"income": None})["decision"][0] == "refer") != refit


def test_a_new_level_is_only_warned_of_and_a_usual_blank_not_even_that(model, loans):
    scored = model.predict(loans[0] | {"purpose": "boat", "debt": None})
    assert scored["decision"][0] != "refer"
    assert scored["warnings"][0] == "purpose is 'boat', which training never saw"


def test_a_usually_filled_column_that_is_all_blank_is_refused(model, loans):
    with pytest.raises(
        InputError, match=r"'debt' is blank for 40 of 40 loans, and was \d\d% filled"
    ):
        model.predict([loan | {"debt": None} for loan in loans])


def test_a_file_of_respelt_levels_is_refused(model, loans):
    respelt = [loan | {"purpose": f"purpose: {loan['purpose']}"} for loan in loans]
    with pytest.raises(InputError, match=r"40 of 40 values of 'purpose'.* never saw"):
        model.predict(respelt)
    assert model.predict(respelt[:20] + loans[20:]).height == 40


def test_a_refusal_names_only_the_options_of_its_interface(model, loans, command, tmp_path):
    bare = [loan | {"rate": loan["rate"][:-1]} for loan in loans]
    with pytest.raises(InputError, match=r"or pass unit={'rate': 'percent'}"):
        model.predict(bare)
    save_model(model, tmp_path / "model.obligor")
    pl.DataFrame(bare).write_csv(tmp_path / "new.csv")
    paths = tmp_path / "model.obligor", tmp_path / "new.csv", "--out", tmp_path / "out.csv"
    assert "or pass --unit rate=percent" in command("score", *paths)[2]
    (problem,) = post(create_app(model, ""), bare).json()["detail"]
    assert problem["msg"].endswith("Write them as the training tape did.")


def test_a_file_of_dates_in_an_unknown_order_is_refused(model, loans):
    with pytest.raises(InputError, match="date_order='dmy' or date_order='mdy'"):
        model.predict([loan | {"opened": "03/04/2001"} for loan in loans])


def test_a_dictionary_of_lists_is_a_table(model, loans):
    frame = pl.DataFrame(loans[:5]).to_pandas()
    assert model.predict(frame.to_dict("list")).equals(model.predict(loans[:5]))
    for wrong in (frame.to_dict(), loans[0] | {"debt": [30, 31]}):
        with pytest.raises(InputError, match="lists of one length"):
            model.predict(wrong)
