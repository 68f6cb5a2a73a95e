"""Errors, and their form as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from itertools import pairwise
from typing import Any, ClassVar

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import InterfaceError, OperationalError, TimeoutError
from starlette.exceptions import HTTPException

from models.errors import ModelError

_UNION_TAGS = {
    "field",
    "placement",
    "plate",
    "deck",
    "one number",
    "by stations",
    "plane_stress",
    "traffic",
    "uniform",
    "earthquake",
    "springs",
    "list",
}
"""Pydantic puts these into an error's location, but they are not fields that users wrote."""
_BY_NAME = {
    *("checks", "limits", "materials", "sensor_history", "terms", "virtual_sensors", "zones"),
    *("channels", "readings", "temperatures"),
}
"""What follows one of these is a name that a user chose, even if it is also a tag."""
# By judgement: enough to mend a body by, in an answer of bounded size.
_MAX_ERRORS = 20
_MAX_TEXT = 1000  # Characters of one error, which may quote what was sent.
UNAVAILABLE = (OperationalError, InterfaceError, TimeoutError)


class Problem(HTTPException):
    status = HTTPStatus.BAD_REQUEST
    advice: ClassVar[dict[str, str] | None] = None
    """Headers of its answer."""

    def __init__(self, detail: str) -> None:
        super().__init__(self.status, detail, self.advice)


class Unauthorized(Problem):
    status = HTTPStatus.UNAUTHORIZED
    advice: ClassVar = {"WWW-Authenticate": "Bearer"}


class NotFound(Problem):
    status = HTTPStatus.NOT_FOUND


class Conflict(Problem):
    status = HTTPStatus.CONFLICT


class TooLarge(Problem):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class Unsupported(Problem):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


class Invalid(Problem):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class Unavailable(Problem):
    status = HTTPStatus.SERVICE_UNAVAILABLE
    advice: ClassVar = {"Retry-After": "5"}

    def __init__(self, cause: Exception) -> None:
        logging.getLogger(__name__).error("the database failed: %s", getattr(cause, "orig", cause))
        super().__init__("the database is unavailable or full; try again")


def listed(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def reason(error: Problem | ModelError) -> str:
    return error.detail if isinstance(error, Problem) else str(error)


def document(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **members: object
) -> JSONResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    printable = detail[: _MAX_ERRORS * _MAX_TEXT].encode(errors="replace").decode()
    return JSONResponse(
        body | {"detail": printable} | members, status, headers, "application/problem+json"
    )


def answer(error: HTTPException) -> JSONResponse:
    return document(error.status_code, error.detail, error.headers)


def unavailable(error: Exception) -> JSONResponse:
    return answer(Unavailable(error))


def _explain(error: dict[str, Any]) -> dict[str, str]:
    where, *path = error["loc"]
    if error["type"] == "json_invalid":
        place = f" at character {path[0]}" if path else ""
        return {"field": where, "message": f"not JSON{place}: {error['ctx']['error']}"}
    message = error["msg"].removeprefix("Value error, ")
    if isinstance(error.get("input"), bytes):
        message = "send JSON, with Content-Type: application/json"
    path = [p for held, p in pairwise([where, *path]) if held in _BY_NAME or p not in _UNION_TAGS]
    steps = [f"[{p}]" if isinstance(p, int) else f".{p}" for p in path]
    return {
        "field": "".join(steps).lstrip(".") or where,
        "message": message[:_MAX_TEXT].encode(errors="replace").decode(),
    }


def _causes(errors: list[dict[str, Any]]) -> list[dict[str, str]]:
    """Leave out the "too short" that pydantic adds to a list whose items were refused."""
    parents = {error["loc"][:n] for error in errors for n in range(len(error["loc"]))}
    causes = [e for e in errors if not (e["type"] == "too_short" and e["loc"] in parents)]
    return [_explain(error) for error in causes[:_MAX_ERRORS]]


def install(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return answer(error)

    @app.exception_handler(ModelError)
    async def unanswerable(_: Request, error: ModelError) -> JSONResponse:
        return document(422, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        errors = _causes(list(error.errors())[: 10 * _MAX_ERRORS])
        detail = "; ".join(f"{each['field']}: {each['message']}" for each in errors)
        too_many = any(
            each["type"] == "too_long" and each["loc"][-1] == "points" for each in error.errors()
        )
        return document(413 if too_many else 422, detail, errors=errors)

    for kind in UNAVAILABLE:
        app.add_exception_handler(kind, lambda _, error: unavailable(error))

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> JSONResponse:
        return document(500, "an internal error; the service's log has the cause")
