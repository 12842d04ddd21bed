"""The real service, in a process of its own on loopback."""

import hashlib

import httpx
import pytest

import obligor
from obligor.scoring.service.app import MAX_BODY_BYTES, MAX_LOANS


@pytest.fixture(scope="module")
def client(serving, blend_run):
    with serving(blend_run[1] / "model.obligor") as (client, _):
        yield client


@pytest.fixture
def loan(applications):
    return applications.sort("debt/income [%]").row(-200, named=True)


def test_one_loan_and_many_score_as_in_python(client, blend_run, applications):
    loans = applications.head(60)
    expected = blend_run[0].model.predict(loans, reasons=True).to_dicts()
    assert client.post("/score?reasons=true", json=loans.to_dicts()).json() == expected
    assert client.post("/score?reasons=true", json=loans.row(5, named=True)).json() == expected[5]
    assert "reason_1" not in client.post("/score", json=loans.row(5, named=True)).json()


@pytest.mark.parametrize("value", ["lots", [1], {"a": 1}, ...])
def test_a_bad_field_gets_a_422_that_names_it(client, loan, value):
    bad = {name: cell for name, cell in (loan | {"a,b": value}).items() if cell is not ...}
    for body, place in ((bad, ["body", "a,b"]), ([loan, bad], ["body", 1, "a,b"])):
        response = client.post("/score", json=body)
        assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, place)


@pytest.mark.parametrize(
    "body",
    [b"{", b"3", b"[[]]", b"[" * 100_000, b"\xff", rb'{"\ud800": 1}'],
    ids=lambda body: repr(body[:9]),
)
def test_a_body_that_is_no_loan_gets_a_422(client, body):
    assert client.post("/score", content=body).status_code == 422


@pytest.mark.parametrize(
    "value", ["NaN", "Infinity", "1e999", "9" * 400, r'"\ud800"'], ids=lambda value: value[:9]
)
def test_values_at_the_edge_of_json_never_fail_the_server(client, loan, value):
    for column in ("a,b", "order", "loan_id"):
        body = httpx.Request("POST", "/", json=loan | {column: "HERE"}).content
        assert client.post(
            "/score", content=body.replace(b'"HERE"', value.encode())
        ).status_code in (200, 422)


def test_too_large_a_request_is_refused(client):
    assert client.post("/score", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert client.post("/score", json=[{}] * (MAX_LOANS + 1)).status_code == 413


def test_the_service_describes_its_model(client, blend_run):
    result, out = blend_run
    assert client.get("/health").json() == {"status": "ok"}
    assert (
        client.get("/model").json()["hash"]
        == hashlib.sha256((out / "model.obligor").read_bytes()).hexdigest()
    )
    body = client.get("/openapi.json").json()["paths"]["/score"]["post"]["requestBody"]
    assert set(body["content"]["application/json"]["schema"]["oneOf"][0]["required"]) == set(
        result.model.columns
    )


def test_without_a_token_it_answers_only_to_loopbacks_names(client):
    assert client.get("/model", headers={"Host": "lender.example"}).status_code == 400


def test_another_host_is_refused_without_a_token(blend_run, monkeypatch):
    monkeypatch.delenv("OBLIGOR_TOKEN", raising=False)
    with pytest.raises(obligor.InputError, match="OBLIGOR_TOKEN"):
        obligor.serve(blend_run[1] / "model.obligor", host="0.0.0.0")


def test_a_token_is_needed_and_nothing_is_logged(serving, blend_run, loan):
    with serving(blend_run[1] / "model.obligor", token="open-sesame") as (client, log):
        for route in ("/score", "/read"):
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                assert client.post(route, json=loan, headers=headers).status_code == 401
        client.headers["Authorization"] = "Bearer open-sesame"
        assert client.post("/score", json=loan).status_code == 200
        assert client.post("/score", json=loan | {"a,b": "lots"}).status_code == 422
        assert client.post("/read", json=loan | {"a,b": "lots"}).json()["a,b"]["status"] == "error"
        assert client.post("/read", json=[loan]).status_code == 422
    assert str(loan["a,b"]) not in log[0] and "lots" not in log[0] and "Traceback" not in log[0]
