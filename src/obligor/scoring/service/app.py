"""The scoring service: a thin HTTP layer over ``Model``. It logs nothing about an applicant."""

import json
import secrets
from importlib.resources import files
from typing import Annotated, Any

import polars as pl
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import Field
from pydantic_core import from_json

from obligor.base.errors import InputError
from obligor.base.interface import used_through
from obligor.base.settings.tape import MAX_MONTHS, ReadingSettings
from obligor.base.version import __version__
from obligor.reading.ages import model_inputs
from obligor.reading.columns import match_names
from obligor.scoring.input_checks import unreadable_advice
from obligor.scoring.model import Model
from obligor.scoring.panel import HISTORY
from obligor.scoring.service.fields import field_descriptions, read_fields
from obligor.scoring.service.schema import score_operation

MAX_BODY_BYTES = 16 * 2**20
_Month = Annotated[int, Field(ge=1, le=MAX_MONTHS)]
MAX_LOANS = 10_000
MAX_PROBLEMS = 50
# A request this small is scored in less time than it takes to hand it to a thread.
_FEW_LOANS = 20

# Each is a place in the body, and what is wrong there.
_Problems = list[tuple[tuple[Any, ...], str]]

_FORM_POLICY = (
    "default-src 'self'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)


def create_app(model: Model, sha256: str, token: str | None = None) -> FastAPI:
    """Build the service. With a ``token``, all but the empty form and ``/health`` need it."""
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(
        title="obligor", version=__version__, docs_url=None, redoc_url=None, openapi_url=None
    )

    async def authorise(
        given: Annotated[
            HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
        ],
    ) -> None:
        # Clients send a token as UTF-8, and a header's bytes are decoded as Latin-1.
        expected = str(token).encode().decode("latin-1")
        sent = given.credentials if given else ""
        if not secrets.compare_digest(sent.strip().encode(), expected.strip().encode()):
            advice = "Send the service's token as 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    @app.exception_handler(InputError)
    async def refuse(request: Request, error: InputError) -> Response:
        return await http_exception_handler(request, _unprocessable([((), str(error))]))

    guard = [Depends(authorise)] if token else []
    page, script = (
        files("obligor.scoring.service").joinpath("form", name).read_text(encoding="utf-8")
        for name in ("index.html", "form.js")
    )

    @app.post("/score", dependencies=guard, openapi_extra=score_operation(model, MAX_LOANS))
    async def score(
        request: Request,
        reasons: bool = False,
        months: Annotated[tuple[_Month, ...], Query(max_length=MAX_MONTHS)] = (),
    ) -> Response:
        """Score one loan, or a list of loans, with values as they stand on the tape."""
        body = await _json_body(request)
        loans = body if isinstance(body, list) else [body]
        if len(loans) > MAX_LOANS:
            raise HTTPException(413, f"Send at most {MAX_LOANS:,} loans at a time.")
        arguments = (model.with_months(months), loans, isinstance(body, list), reasons)
        few = len(loans) <= _FEW_LOANS
        answer = _answer(*arguments) if few else await run_in_threadpool(_answer, *arguments)
        return Response(answer, media_type="application/json")

    @app.post("/read", dependencies=guard)
    async def read(request: Request) -> dict[str, Any]:
        """Say how each field of one loan is read, and what is wrong with it."""
        loan = await _json_body(request)
        if problems := _shape_problems(model, [loan]):
            raise _unprocessable([(place[1:], text) for place, text in problems])
        with used_through("service"):
            return read_fields(model, loan)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Tell whether the service is up."""
        return {"status": "ok"}

    @app.get("/model", dependencies=guard)
    async def describe() -> dict[str, Any]:
        """Describe the model, with the SHA-256 hash of its file."""
        return {
            "name": model.name,
            "hash": sha256,
            "outcome": model.outcome.description,
            "simulated": model.simulated,
            "cutoff": model.policy.cutoff,
            "test": model.test,
            "columns": field_descriptions(model),
        }

    @app.get("/openapi.json", dependencies=guard, include_in_schema=False)
    async def schema() -> dict[str, Any]:
        return app.openapi()

    @app.get("/", include_in_schema=False)
    async def form() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _FORM_POLICY})

    @app.get("/form.js", include_in_schema=False)
    async def form_script() -> Response:
        return Response(script, media_type="text/javascript")

    return app


async def _json_body(request: Request) -> Any:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(
                413, f"The body is over {MAX_BODY_BYTES // 2**20} MB. Send fewer loans."
            )
    try:
        return from_json(body)
    except ValueError:
        raise InputError("The body is not valid JSON.") from None


def _answer(model: Model, loans: list[Any], as_list: bool, reasons: bool) -> str:
    if not loans:
        return "[]"

    def refuse(problems: _Problems) -> None:
        if problems:
            raise _unprocessable([(place[not as_list :], text) for place, text in problems])

    refuse(_shape_problems(model, loans))
    check, frames, start = model.file_check(), [], 0
    with used_through("service"):
        for batch in model.batches(loans, ReadingSettings()):
            refuse(
                [
                    ((start + row, column), _unreadable(model, column, cells[row]))
                    for column, cells in batch.unreadable.items()
                    for row in cells.is_not_null().arg_true()[:MAX_PROBLEMS]
                ]
            )
            inputs = model_inputs(batch.table, model.rules, model.columns)
            check.count(batch, inputs)
            frames.append(model.score_batch(batch, inputs, with_reasons=reasons))
            start += inputs.height
        check.conclude()
    rows = pl.concat(frames).to_dicts() if len(frames) > 1 else frames[0].to_dicts()
    return json.dumps(rows if as_list else rows[0], allow_nan=False)


def _unreadable(model: Model, column: str, cell: str) -> str:
    sources = (model.panel or model.related).rules
    rule = (sources.columns | model.optional_rules.columns | model.rules.columns)[column]
    return f"{column!r} cannot be read: {unreadable_advice(cell, rule)}."


def _shape_problems(model: Model, loans: list[Any]) -> _Problems:
    """Find loans that are not objects, and fields that are absent or are not single values."""
    problems: _Problems = []
    columns = [*model.rules.columns, *model.optional_rules.columns]
    for position, loan in enumerate(loans):
        if not isinstance(loan, dict):
            problems.append(((position,), "A loan is an object of column names and values."))
            continue
        given = {column: loan[key] for column, key in match_names(columns, loan).items()}
        for column in columns:
            if isinstance(given.get(column), dict | list):
                problems.append(((position, column), f"{column!r} must be a number, text or null."))
            elif model.panel is not None and column in model.derived and column not in given:
                if HISTORY not in loan:
                    advice = f"Send it, or the loan's earlier rows as a list in {HISTORY!r}."
                    problems.append(((position, column), f"{column!r} is missing. {advice}"))
            elif column in model.rules.columns and column not in (*given, *model.related.summaries):
                problems.append(
                    ((position, column), f"{column!r} is missing. Send null for a blank.")
                )
    return problems


def _unprocessable(problems: _Problems) -> HTTPException:
    """Word a 422 as FastAPI does, but without echoing what was sent."""
    details = [
        {"loc": ["body", *place], "msg": text, "type": "value_error"}
        for place, text in problems[:MAX_PROBLEMS]
    ]
    return HTTPException(422, details)
