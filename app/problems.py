"""Errors as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from skillratchet.archive import ArchiveUnavailableError, RaceError
from skillratchet.errors import BadInputError, ConflictError, NotFoundError, describe_invalid

STATUS_OF = {BadInputError: 422, NotFoundError: 404, ConflictError: 409}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def install(app: FastAPI) -> None:
    known = (*STATUS_OF, HTTPException, RequestValidationError, RaceError, ArchiveUnavailableError)
    for kind in (*known, Exception):
        app.add_exception_handler(kind, _respond)


def explain(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, describe_invalid(error.errors(), skip=1)
        case RaceError():
            return 409, "Another request changed the same thing just now. Try again."
        case ArchiveUnavailableError():
            return 503, f"The archive cannot be reached or written: {error.orig}"
    status = next((status for kind, status in STATUS_OF.items() if isinstance(error, kind)), None)
    return (status, str(error)) if status else (500, "The server failed. Its log has the cause.")


def _respond(_: Request, error: Exception) -> JSONResponse:
    status, detail = explain(error)
    headers: Mapping[str, str] | None = getattr(error, "headers", None)
    printable = detail.encode(errors="replace").decode()
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable)
    return JSONResponse(problem.model_dump(), status, headers, "application/problem+json")
